//! The kind keys of tracers that have no dialect.

use serde_json::json;

use super::{span, totals};
use crate::support::spans::Span;

#[test]
fn a_key_that_is_named_as_a_spans_kind_declares_it() {
    let below =
        |id, kind| Span::new(1, id, 1, "POST", [id * 10, id * 10 + 5]).with("acme.span_type", kind);
    let totals = totals(&[
        span(
            "POST",
            json!({"acme.span_type": "Agent", "acme.session_id": "s1"}),
        ),
        below(2, "LLM").tokens(50, 5),
        below(3, "tool"),
    ]);
    let figures = [
        "turns",
        "llm_calls",
        "tool_calls",
        "input_tokens",
        "quarantined",
    ];
    assert_eq!(figures.map(|figure| &totals[figure]), [1, 1, 1, 50, 0]);
}

#[test]
fn the_kind_of_an_http_span_declares_nothing() {
    let request = span("POST", json!({"acme.span.kind": "client"})).tokens(50, 5);
    assert_eq!(totals(&[request])["quarantined"], 1);
}
