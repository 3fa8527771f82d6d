//! What the fuzzers, the variants of ordinary files and the trials of the limits have found.

use serde_json::{Value as Json, json};
use tracetail::Snapshot;
use tracetail::render::text::{Page, style::PLAIN};

use crate::support::{Folder, PATIENCE, assert_has, load};

const GOOD: &str = r#"{"trace_id":"t","span_id":"good","gen_ai.operation.name":"chat"}"#;

fn load_bytes(bytes: impl AsRef<[u8]>) -> Snapshot {
    load(&[Folder::new().write("spans", bytes)])
}

/// The exported row of a model request with these members.
fn row(members: &str) -> Json {
    let text = GOOD.replace('}', &format!(",{members}}}"));
    Folder::new()
        .pipe(
            &["export", "-", "--out", "-", "--format", "jsonl"],
            text.as_bytes(),
        )
        .json()
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&(message.len() as u32).to_be_bytes(), message].concat()
}

#[test]
fn the_spelling_of_a_number_changes_nothing() {
    let plain = row(r#""start_time":1799055000.5,"duration_ms":0.05,"status":2"#);
    assert_eq!(
        row(r#""start_time":1.7990550005E9,"duration_ms":5e-02,"status":2.0"#),
        plain
    );
    assert_eq!(
        row(r#""start_ns":"2027-01-04T09:30:00.5Z","duration_ms":0.05,"status":2"#),
        plain
    );
}

#[test]
fn a_broken_array_on_one_line_keeps_its_whole_spans() {
    let snapshot = load_bytes(format!("[{GOOD},]"));
    assert_eq!((snapshot.tally.spans, snapshot.input.skipped), (1, 1));
    assert_has(
        &snapshot.input.problems[0].cause,
        &["trailing comma at column"],
    );
}

#[test]
fn a_binary_file_keeps_the_doubles_that_json_has_no_number_for() {
    use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value::Value};
    use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, ScopeSpans, Span, TracesData};
    let score = KeyValue {
        key: "score".into(),
        value: Some(AnyValue {
            value: Some(Value::DoubleValue(f64::NAN)),
        }),
        ..KeyValue::default()
    };
    let spans = vec![Span {
        trace_id: vec![1; 16],
        span_id: vec![2; 8],
        attributes: vec![score],
        ..Span::default()
    }];
    let scope_spans = vec![ScopeSpans {
        spans,
        ..ScopeSpans::default()
    }];
    let request = TracesData {
        resource_spans: vec![ResourceSpans {
            scope_spans,
            ..ResourceSpans::default()
        }],
    };
    let file = framed(&prost::Message::encode_to_vec(&request));
    let written = Folder::new()
        .pipe(
            &["split", "-", "--accepted", "-", "--dead-letter", "dead"],
            &file,
        )
        .stdout;
    assert_has(
        &written,
        &[r#"{"key":"score","value":{"doubleValue":"NaN"}}"#],
    );
}

#[test]
fn a_duration_that_is_no_number_is_none() {
    assert_eq!(
        row(r#""start_time":1799055000,"duration_ms":NaN"#),
        row(r#""start_time":1799055000"#)
    );
}

#[test]
fn a_lone_surrogate_in_a_key_costs_no_span() {
    assert_eq!(
        row(r#""attributes":{"a\ud83d" :1,"b\ud83d":2,"gen_ai.usage.input_tokens":7}"#)["input_tokens"],
        7
    );
}

#[test]
fn a_record_with_an_empty_id_is_called_that() {
    let snapshot = load_bytes(format!("{GOOD}\n{}", GOOD.replace("good", "")));
    assert_eq!(snapshot.input.problems[0].cause, "a span with no id");
}

#[test]
fn a_key_that_is_no_string_is_written_as_valid_json() {
    let folder = Folder::new();
    folder.write(
        "spans",
        GOOD.replace('}', r#","attributes":[{"key":["a"],"value":1}]}"#),
    );
    assert_eq!(
        folder
            .run(&["show", "latest", "spans", "--out", "again.jsonl"])
            .status,
        0
    );
    serde_json::from_str::<Json>(&folder.read("again.jsonl")).unwrap();
}

#[test]
fn broken_records_are_not_searched_again_and_again() {
    for (broken, count) in [
        ("[1,\n", 100_000),
        (r#"{"a":x{"a":1}"#, 80_000),
        ("{", 3 << 20),
    ] {
        // Searching from each of them anew would take hours.
        let (sender, loaded) = std::sync::mpsc::channel();
        let text = format!("{}x\n{GOOD}\n", broken.repeat(count));
        std::thread::spawn(move || sender.send(load_bytes(text).tally.spans));
        assert_eq!(loaded.recv_timeout(PATIENCE), Ok(1), "{broken}");
    }
}

#[test]
fn records_need_no_line_break_between_them() {
    let text: String = (0..60_000)
        .map(|at| GOOD.replace("good", &format!("s{at}")))
        .collect();
    assert_eq!(load_bytes(text).tally.spans, 60_000);
}

#[test]
fn a_langfuse_trace_may_repeat_its_observations() {
    let observation = |at| json!({"id": format!("o{at}"), "traceId": "t", "type": "GENERATION", "usageDetails": {}});
    let list: Json = (0..20_000).map(observation).collect();
    let snapshot = load_bytes(format!(
        r#"{{"trace":{{"observations":{list},"sessionId":"s"}},"observations":{list}}}"#
    ));
    assert_eq!(
        (
            snapshot.tally.spans,
            snapshot.oldest_first()[0].key.to_string()
        ),
        (20_000, "s".into())
    );
}

#[test]
fn a_small_message_of_millions_of_empty_spans_is_refused() {
    let field = |tag: u8, bytes: Vec<u8>| {
        let mut field = vec![tag];
        prost::encode_length_delimiter(bytes.len(), &mut field).unwrap();
        [field, bytes].concat()
    };
    let request = field(0x0a, field(0x12, [0x12, 0].repeat(8 << 20)));
    let snapshot = load_bytes(
        [
            framed(&zstd::encode_all(&*request, 1).unwrap()),
            framed(GOOD.as_bytes()),
        ]
        .concat(),
    );
    assert_eq!(snapshot.tally.spans, 1);
    assert_has(&snapshot.input.problems[0].cause, &["too many spans"]);
}

#[test]
fn a_table_does_not_multiply_its_headings() {
    let (mut page, text) = (
        Page::new(80),
        format!("|{}|\n|-|\n{}", "h".repeat(5000), "|a|\n".repeat(1000)),
    );
    page.markdown(&text, PLAIN);
    assert!(page.to_text().len() < 20 * text.len());
}
