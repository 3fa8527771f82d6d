//! Dialects, usage shapes and prices.

mod kinds;
mod logged;
mod own;
mod prices;
mod usage;

use serde_json::Value as Json;

use crate::support::spans::{Span, lines};
use crate::support::{Folder, load, report};

/// A span of this operation, alone in its trace, with the members of `attributes`.
fn span(operation: &str, attributes: Json) -> Span {
    let mut span = Span::new(1, 1, 0, operation, [0, 100]);
    for (key, value) in attributes.as_object().unwrap() {
        span = span.with(key, value.clone());
    }
    span
}

fn totals(spans: &[Span]) -> Json {
    let folder = Folder::new();
    let path = folder.write("spans.jsonl", lines(spans));
    report(&load(&[path]))["totals"].take()
}

/// Input and output, and whether they are a lower bound.
fn figures(spans: &[Span]) -> (u64, u64, bool) {
    let totals = totals(spans);
    let count = |field: &str| totals[field].as_u64().unwrap();
    (
        count("input_tokens"),
        count("output_tokens"),
        totals["is_lower_bound"] == true,
    )
}
