//! Damage costs the record that it is in, is counted, and costs nothing else.

use serde_json::{Value as Json, json};
use tracetail::Snapshot;

use crate::support::{Folder, assert_has, load};

/// Each spoils the text `"chat"` of a span.
const FAULTS: [&str; 6] = [
    r#""ch"at""#,
    "\"ch\tat\"",
    r#""C:\data""#,
    "undefined",
    r#""[{"role":"user"}]}""#,
    r#"{"a":["#,
];

fn flat(id: usize) -> String {
    json!({"trace_id": "t", "span_id": format!("s{id}"), "name": "chat", "gen_ai.operation.name": "chat",
        "gen_ai.usage.input_tokens": 1})
    .to_string()
}

/// With links, which look much like spans.
fn otlp(id: usize) -> String {
    let link = json!({"traceId": format!("{:032x}", 9), "spanId": format!("{:016x}", 9)});
    json!({"traceId": format!("{:032x}", 1), "spanId": format!("{:016x}", id + 100), "name": "chat",
        "startTimeUnixNano": "1799000000000000000", "links": [link, link]})
    .to_string()
}

fn spoiled(span: fn(usize) -> String, count: usize, bad: &[usize], fault: &str) -> Vec<String> {
    let spoil = |id| match bad.contains(&id) {
        true => span(id).replacen(r#""chat""#, fault, 1),
        false => span(id),
    };
    (0..count).map(spoil).collect()
}

fn load_text(text: &str) -> Snapshot {
    load(&[Folder::new().write("spans", text)])
}

fn read_and_skipped(text: &str) -> (usize, u64) {
    let snapshot = load_text(text);
    (snapshot.tally.spans as usize, snapshot.input.skipped)
}

fn request(resources: &[&[String]]) -> String {
    let resource = |(number, spans): (usize, &&[String])| {
        let scope = format!(
            r#"{{"scope":{{"name":"scope{number}"}},"spans":[{}]}}"#,
            spans.join(",")
        );
        format!(r#"{{"resource":{{}},"scopeSpans":[{scope}]}}"#)
    };
    let resources: Vec<_> = resources.iter().enumerate().map(resource).collect();
    format!(r#"{{"resourceSpans":[{}]}}"#, resources.join(","))
}

#[test]
fn a_bad_element_of_an_array_costs_only_itself() {
    for fault in FAULTS {
        for bad in [&[0][..], &[4], &[9], &[3, 4, 8]] {
            let spans = spoiled(flat, 10, bad, fault);
            for text in [
                format!("[{}]", spans.join(", ")),
                format!("[\n{}\n]\n", spans.join(",\n")),
                format!("{{\"spans\": [{}]}}\n", spans.join(",\n")),
                format!("{{\"spans\": [{}], \"count\": 10}}\n", spans.join(",")),
                format!(
                    "{{\n  \"data\": {{\n    \"spans\": [\n      {}\n]}}}}",
                    spans.join(",\n      ")
                ),
            ] {
                assert_eq!(
                    read_and_skipped(&text),
                    (10 - bad.len(), bad.len() as u64),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn a_bad_element_of_a_large_document_costs_only_itself() {
    let spans = spoiled(flat, 22_000, &[10, 15_000, 21_999], FAULTS[0]).join(",");
    assert!(spans.len() > 2 << 20);
    for text in [
        format!("[{spans}]"),
        format!("{{\"result\":{{\"spans\":[{spans}]}}}}\n"),
    ] {
        assert_eq!(read_and_skipped(&text), (21_997, 3));
    }
}

#[test]
fn the_spans_after_a_bad_one_keep_their_own_scope() {
    let spans = spoiled(otlp, 6, &[2], FAULTS[0]);
    let folder = Folder::new();
    folder.write(
        "spans",
        request(&[&spans[..3], &spans[3..]]) + "\n" + &request(&[&[otlp(6)]]),
    );
    let ran = folder.run(&["export", "spans", "--out", "-"]);
    let emitter = |row| serde_json::from_str::<Json>(row).unwrap()["emitter"].to_string();
    let mut emitters: Vec<_> = ran.stdout.lines().map(emitter).collect();
    emitters.sort();
    assert_eq!(emitters, [[r#""scope0""#; 3], [r#""scope1""#; 3]].concat());
    assert_has(&ran.stderr, &["spans:1: not valid JSON"]);
}

#[test]
fn a_request_that_is_damaged_is_not_taken_for_a_torn_one() {
    for fault in ["\"ch\nat\"", r#""chat\""#] {
        for bad in [2, 5] {
            let text = request(&[&spoiled(otlp, 6, &[bad], fault)]) + "\n";
            assert_eq!(read_and_skipped(&text), (5, 1), "{text}");
        }
    }
    let on_many_lines = request(&[&spoiled(otlp, 6, &[3], FAULTS[0])]).replace("]},{", "]},\n{");
    assert_eq!(read_and_skipped(&on_many_lines), (5, 1));
}

#[test]
fn a_download_that_broke_off_keeps_its_whole_spans() {
    let text = format!(r#"{{"data":[{},{},{}"#, flat(0), flat(1), &flat(2)[..30]);
    assert_eq!(read_and_skipped(&text), (2, 1));
}

#[test]
fn a_missing_comma_costs_no_span() {
    let text = format!("[{}, {} {}, {}]", flat(0), flat(1), flat(2), flat(3));
    assert_eq!(read_and_skipped(&text), (4, 1));
}

#[test]
fn every_record_on_a_line_is_read_whatever_stands_between() {
    let spans: Vec<_> = (0..100).map(flat).collect();
    for (between, skipped) in [("\\n", 0), ("\r", 0), ("; ", 99), (" INFO {worker 1} ", 99)] {
        assert_eq!(
            read_and_skipped(&spans.join(between)),
            (100, skipped),
            "{between}"
        );
    }
}

#[test]
fn a_bad_record_costs_none_of_the_others_on_its_line() {
    let text = spoiled(flat, 100, &[0, 1, 50], FAULTS[2]).join(" ");
    assert_eq!(read_and_skipped(&text), (97, 3));
}

#[test]
fn a_record_that_is_appended_to_a_stump_is_read() {
    let whole = request(&[&[otlp(1)]]);
    let stump = request(&[&[otlp(0)]]);
    for length in 1..stump.find("links").unwrap() {
        let text = format!("{}{whole}\n", &stump[..length]);
        assert_eq!(read_and_skipped(&text).0, 1, "{text}");
    }
}
