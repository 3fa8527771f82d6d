//! What the headless commands print.

mod agreement;
mod commands;
mod diff;
mod export;
mod groups;
mod query;

use serde_json::Value as Json;

use crate::support::spans::{Span, lines};
use crate::support::{Folder, Ran};

/// Runs a command on some spans.
fn run(spans: &[Span], args: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write("spans.jsonl", lines(spans));
    folder.run(&[args, &["spans.jsonl"]].concat())
}

fn json_lines(text: &str) -> Vec<Json> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

/// The same span, with a verdict of the evaluation `correctness`.
fn scored(span: Span, value: f64, label: &str) -> Span {
    span.with("gen_ai.evaluation.name", "correctness")
        .with("gen_ai.evaluation.score.value", value)
        .with("gen_ai.evaluation.score.label", label)
}
