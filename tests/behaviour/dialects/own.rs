//! A user's own dialects, named in `tracetail.toml`.

use serde_json::json;

use super::span;
use crate::support::spans::lines;
use crate::support::{Folder, Ran, assert_has, repository};

/// The manual's example: its spans, its dialect and its settings.
fn worked_example() -> Folder {
    let manual = std::fs::read_to_string(repository("docs/dialects.md")).unwrap();
    let blocks = manual.split("```").skip(1).step_by(2);
    let folder = Folder::new();
    for (name, block) in ["spans.jsonl", "acme.toml", "tracetail.toml"]
        .iter()
        .zip(blocks)
    {
        let (_language, text) = block.split_once('\n').unwrap();
        folder.write(name, text);
    }
    folder
}

fn report_with(dialect: &str) -> Ran {
    let folder = worked_example();
    folder.write("acme.toml", dialect);
    folder.run(&["report", "--json", "spans.jsonl"])
}

#[track_caller]
fn assert_refused(dialect: &str, parts: &[&str]) {
    let ran = report_with(dialect);
    assert_eq!(ran.status, 2, "{}", ran.stderr);
    assert_has(&ran.stderr, parts);
}

#[test]
fn the_worked_example_gives_what_the_manual_says() {
    let folder = worked_example();
    let report = folder.run(&["report", "--json", "spans.jsonl"]).json();
    let totals = &report["totals"];
    assert_eq!(report["conversations"][0]["id"], "T-17");
    assert_eq!(
        [&totals["input_tokens"], &totals["output_tokens"]],
        [1200, 30]
    );
    assert_eq!(totals["cost_usd"], 0.0033);
    assert_eq!(totals["is_lower_bound"], false);
    let shown = folder.run(&["show", "T-17", "spans.jsonl"]).stdout;
    assert_has(&shown, &["Where is my order?", "lookup_order", "✗"]);
}

#[test]
fn without_its_dialect_the_example_is_marked_and_its_keys_are_named() {
    let ran = report_with("");
    assert_eq!(ran.json()["totals"]["is_lower_bound"], true);
    assert_has(&ran.stdout, &["unrecognised-emitter", "acme.tokens_in"]);
}

#[test]
fn the_collector_configuration_has_the_users_kinds() {
    let config = worked_example().run(&["collector-config"]).stdout;
    assert_has(&config, &[r#"span.attributes["acme.kind"]"#, "action"]);
}

#[test]
fn the_strict_profile_reads_no_dialect() {
    let args = ["report", "--json", "--profile", "strict", "spans.jsonl"];
    assert_eq!(
        worked_example().run(&args).json()["totals"]["input_tokens"],
        0
    );
}

#[test]
fn a_file_with_a_bundled_name_replaces_that_dialect() {
    let folder = Folder::new();
    let attributes = json!({"ai.operationId": "ai.generateText.doGenerate"});
    folder.write("spans.jsonl", lines(&[span("POST", attributes)]));
    let calls =
        || folder.run(&["report", "--json", "spans.jsonl"]).json()["totals"]["llm_calls"].take();
    assert_eq!(calls(), 1);
    folder.write("tracetail.toml", r#"dialects = ["vercel.toml"]"#);
    folder.write("vercel.toml", "");
    assert_eq!(calls(), 0);
}

#[test]
fn a_hundred_dialects_are_all_read() {
    let folder = Folder::new();
    let mut names = Vec::new();
    for number in 0..100 {
        let name = format!("d{number}.toml");
        let dialect = format!("recognise.keys = 'kind{number}'\n[[rule]]\noperation = 'chat'");
        folder.write(&name, dialect);
        names.push(name);
    }
    folder.write("tracetail.toml", format!("dialects = {names:?}"));
    folder.write(
        "spans.jsonl",
        lines(&[span("POST", json!({"kind99": "x"}))]),
    );
    let report = folder.run(&["report", "--json", "spans.jsonl"]).json();
    assert_eq!(report["totals"]["llm_calls"], 1);
}

#[test]
fn a_missing_file_is_named() {
    let folder = worked_example();
    std::fs::remove_file(folder.path("acme.toml")).unwrap();
    assert_has(
        &folder.run(&["report", "spans.jsonl"]).stderr,
        &["acme.toml"],
    );
}

#[test]
fn broken_toml_has_its_line() {
    assert_refused("[keys]\nmodel = acme.model", &["acme.toml:2:", "quote"]);
}

#[test]
fn a_misspelled_fact_has_its_line_and_the_right_spelling() {
    assert_refused(
        "[keys]\n\ninput_token = 'x'",
        &["acme.toml:3:", "`input_token`", "input_tokens"],
    );
}

#[test]
fn a_misspelled_operation_has_its_line_and_the_right_spelling() {
    let dialect = "recognise.keys = 'k'\n[[rule]]\noperation = 'execute_tol'";
    assert_refused(dialect, &["acme.toml:3:", "`execute_tol`", "did you mean"]);
}

#[test]
fn a_dotted_key_without_quotes_is_explained() {
    let dialect = "recognise.keys = 'k'\n[[rule]]\nwhen.acme.kind = 'x'\nmark = 'failed'";
    assert_refused(dialect, &["acme.toml:3:", "needs quotes"]);
}

#[test]
fn a_rule_that_does_nothing_is_refused() {
    let dialect = "recognise.keys = 'k'\n[[rule]]\nmark = 'failed'\n\n[[rule]]\non = 'tool'";
    assert_refused(dialect, &["acme.toml:5:", "does nothing"]);
}

#[test]
fn rules_that_no_span_would_reach_are_refused() {
    assert_refused(
        "\n[[rule]]\nmark = 'failed'",
        &["acme.toml:2:", "[recognise]"],
    );
}
