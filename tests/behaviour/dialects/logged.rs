//! Usage in log records.

use serde_json::{Value as Json, json};

use super::figures;
use crate::support::spans::Span;

const AGENT: u64 = 1;
const REQUEST: u64 = 2;
const LOST: u64 = 9;

fn log(span: u64, attributes: Json) -> Span {
    Span(json!({
        "trace_id": format!("{:032x}", 1), "span_id": format!("{span:016x}"), "severity_text": "INFO",
        "attributes": attributes,
    }))
}

fn usage(input: u32, output: u32) -> Json {
    json!({"gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": output})
}

fn cached(input: u32, cache: u32) -> Json {
    let mut counts = usage(input, 10);
    counts["gen_ai.usage.cache_read.input_tokens"] = cache.into();
    counts
}

fn request(id: u64) -> Span {
    Span::new(1, id, AGENT, "chat", [id * 100, id * 100 + 90])
}

/// Beside an agent whose two requests have 2,500 and 80 tokens.
fn is_marked(log: Span) -> bool {
    let (input, output, is_lower_bound) = figures(&[
        request(REQUEST)
            .tokens(1000, 50)
            .with("gen_ai.response.id", "r1"),
        request(3).tokens(1500, 30),
        Span::new(1, AGENT, 0, "invoke_agent", [0, 900]),
        log,
    ]);
    assert_eq!((input, output), (2500, 80));
    is_lower_bound
}

#[test]
fn usage_that_no_request_has_marks_the_total() {
    assert!(is_marked(log(LOST, usage(700, 9))));
    assert!(is_marked(log(AGENT, usage(700, 9))));
    assert!(is_marked(log(REQUEST, usage(1000, 90))));
}

#[test]
fn a_lost_sample_is_told_by_its_response_id() {
    let with_id = |id: &str| {
        let mut counts = usage(1000, 50);
        counts["gen_ai.response.id"] = id.into();
        is_marked(log(LOST, counts))
    };
    assert_eq!([with_id("r1"), with_id("r2")], [false, true]);
}

#[test]
fn a_copy_a_sum_a_chunk_and_the_size_of_a_text_mark_nothing() {
    assert!(!is_marked(log(LOST, usage(1500, 30))));
    assert!(!is_marked(log(AGENT, usage(1000, 50))));
    assert!(!is_marked(log(AGENT, usage(2500, 80))));
    assert!(!is_marked(log(REQUEST, usage(1000, 1))));
    assert!(!is_marked(log(AGENT, json!({"app.prompt_tokens": 1800}))));
}

#[test]
fn a_second_request_in_the_records_of_one_span_marks_the_total() {
    let records = [
        request(REQUEST),
        log(REQUEST, usage(700, 9)),
        log(REQUEST, usage(900, 20)),
    ];
    assert_eq!(figures(&records), (900, 20, true));
}

#[test]
fn a_record_is_counted_in_the_way_of_its_spans_dialect() {
    let scope = json!({"name": "opentelemetry.instrumentation.botocore.bedrock-runtime"});
    let bedrock = request(REQUEST).with("instrumentation_scope", scope);
    for span in [bedrock.clone(), bedrock.tokens(2000, 10)] {
        assert_eq!(
            figures(&[span, log(REQUEST, cached(2000, 1000))]),
            (3000, 10, false)
        );
    }
}

#[test]
fn one_record_shows_that_its_emitter_leaves_the_cache_out_of_all() {
    let claude = |id| request(id).with("gen_ai.request.model", "claude-haiku-4-5");
    let records = [
        claude(2),
        log(2, cached(5, 1000)),
        claude(3),
        log(3, cached(2000, 1000)),
    ];
    assert_eq!(figures(&records), (1005 + 3000, 20, false));
}
