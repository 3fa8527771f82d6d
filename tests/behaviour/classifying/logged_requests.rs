//! Requests that a log record tells of, outside any trace that has spans.

use serde_json::{Value as Json, json};
use tracetail::base::{SECOND, now};
use tracetail::{Engine, Options};

use crate::support::spans::{Span, lines};
use crate::support::{Folder, wait_for};

fn traced() -> String {
    let request = Span::new(1, 2, 1, "chat", [10, 500]).tokens(100, 10);
    let request = request
        .with("gen_ai.request.model", "gpt-4o")
        .with("gen_ai.response.id", "r1");
    lines(&[request, Span::new(1, 1, 0, "invoke_agent", [0, 900])])
}

/// With no `trace`, it names no span.
fn record(response: &str, trace: Option<u64>, time: u64) -> String {
    let mut record = json!({
        "timeUnixNano": time.to_string(),
        "eventName": "gen_ai.client.inference.operation.details",
        "attributes": [
            {"key": "gen_ai.response.id", "value": {"stringValue": response}},
            {"key": "gen_ai.usage.input_tokens", "value": {"intValue": "100"}},
            {"key": "gen_ai.usage.output_tokens", "value": {"intValue": "10"}},
        ],
    });
    if let Some(trace) = trace {
        record["traceId"] = format!("{trace:032x}").into();
        record["spanId"] = format!("{:016x}", 2).into();
    }
    let export = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]});
    format!("{export}\n")
}

fn totals_with(record: String, options: &[&str]) -> Json {
    let folder = Folder::new();
    folder.write("spans.jsonl", record + &traced());
    let command = [&["report", "spans.jsonl", "--json", "--totals"], options].concat();
    folder.run(&command).json()["totals"].take()
}

#[test]
fn a_request_that_is_only_in_a_log_record_makes_the_total_a_lower_bound() {
    for trace in [None, Some(9)] {
        let totals = totals_with(record("r2", trace, now()), &[]);
        assert_eq!(totals["input_tokens"], 100, "{trace:?}");
        assert_eq!(
            totals["lower_bound_reasons"],
            json!(["only-logged"]),
            "{trace:?}"
        );
    }
}

#[test]
fn a_record_that_repeats_a_traced_request_marks_nothing() {
    for trace in [None, Some(1), Some(9)] {
        let totals = totals_with(record("r1", trace, now()), &[]);
        assert_eq!(totals["input_tokens"], 100, "{trace:?}");
        assert_eq!(totals["is_lower_bound"], false, "{trace:?}");
    }
}

#[test]
fn a_record_from_before_since_marks_nothing() {
    let totals = totals_with(record("r2", None, SECOND), &["--since", "2001-01-01"]);
    assert_eq!(totals["input_tokens"], 100);
    assert_eq!(totals["is_lower_bound"], false);
}

#[test]
fn a_long_request_has_the_usage_of_a_record_from_up_to_a_day_before_since() {
    const DAY: u64 = 24 * 3600 * SECOND;
    let began = 1_700_000_000 * SECOND;
    let spans = [
        Span::new(1, 2, 1, "chat", [0, 3 * DAY / 1_000_000]),
        Span::new(1, 1, 0, "invoke_agent", [0, 3 * DAY / 1_000_000]),
    ];
    let tally_with_record_at = |time| {
        let folder = Folder::new();
        folder.write("logs", record("r1", Some(1), time));
        folder.write("spans", lines(&spans));
        let options = Options {
            since: began + 2 * DAY,
            ..Options::new([folder.path("logs"), folder.path("spans")])
        };
        tracetail::load(&options, |_| {}).unwrap().tally
    };
    let recent = tally_with_record_at(began + DAY + SECOND);
    assert_eq!((recent.input_tokens, recent.is_lower_bound()), (100, false));
    let ancient = tally_with_record_at(began + DAY - SECOND);
    assert_eq!((ancient.input_tokens, ancient.is_lower_bound()), (0, true));
}

#[test]
fn while_following_a_record_waits_for_its_span_until_the_grace_is_over() {
    let folder = Folder::new();
    let text = traced() + &record("r2", Some(9), now());
    let follow = |grace| {
        Engine::follow(Options {
            grace,
            ..Options::new([folder.path("spans")])
        })
    };
    folder.write("spans", text);
    let patient = follow(3600 * SECOND);
    let snapshot = wait_for(&patient, "the spans", |snapshot| snapshot.tally.spans == 2);
    assert!(!snapshot.tally.is_lower_bound());
    wait_for(&follow(SECOND / 2), "the mark", |snapshot| {
        snapshot.tally.spans == 2 && snapshot.tally.is_lower_bound()
    });
}
