//! Files as people really save them, and files that are damaged.

use std::io::Write;

use serde_json::json;

use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_has, data, load, report};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let folder = Folder::new();
    for name in [
        "otlp.jsonl",
        "flat.jsonl",
        "python-console.txt",
        "jaeger.json",
    ] {
        let text = std::fs::read_to_string(data("formats").to_owned() + "/" + name).unwrap();
        let clean = report(&load(&[folder.write("clean", &text)]));
        let crlf = text.replace('\n', "\r\n");
        let variants = [
            format!("\u{feff}{text}").into_bytes(),
            format!("\n\n{}", text.replace("}\n{", "}\n\n \n{")).into_bytes(),
            text.trim_end().into(),
            utf16(&crlf),
            gzip(&utf16(&text)),
            crlf.into_bytes(),
        ];
        for (at, bytes) in variants.into_iter().enumerate() {
            assert!(
                report(&load(&[folder.write("données 東京.json", bytes)])) == clean,
                "variant {at} of {name}"
            );
        }
    }
}

#[test]
fn a_large_document_gives_what_its_lines_give() {
    let folder = Folder::new();
    let spans: Vec<_> = (1..3000)
        .flat_map(|at| turn("c1", at, at, "Next?"))
        .collect();
    let document = json!({"spans": spans.iter().map(|span| &span.0).collect::<Vec<_>>()});
    let expected = load(&[folder.write("lines", lines(&spans))]).tally;
    for text in [document.to_string(), format!("{:#}", document["spans"])] {
        assert!(text.len() > 2 << 20);
        assert_eq!(load(&[folder.write("document", text)]).tally, expected);
    }
}

#[test]
fn a_bad_line_is_counted_and_placed_and_the_rest_loads() {
    let (folder, text) = (Folder::new(), lines(&turn("c1", 1, 0, "Hello?")));
    folder.write("spans.jsonl", format!("{}\n{text}oops\n", &text[..90]));
    let ran = folder.run(&["report", "--json", "spans.jsonl"]);
    assert_eq!(
        (
            ran.status,
            &ran.json()["input"]["skipped"],
            &ran.json()["totals"]["spans"]
        ),
        (0, &json!(2), &json!(3))
    );
    assert_has(&ran.stderr, &["spans.jsonl:1: ", "spans.jsonl:5: "]);
    assert_eq!(
        [
            &["check", "spans.jsonl"][..],
            &["check", "spans.jsonl", "--allow-skipped"]
        ]
        .map(|args| folder.run(args).status),
        [1, 0]
    );
}

#[test]
fn a_programs_own_prints_between_console_spans_are_no_fault() {
    let text = std::fs::read_to_string(data("formats/python-console.txt"))
        .unwrap()
        .replace("\n}\n", "\n}\nthinking {hard}...\n{'a': 1}\n");
    let report = Folder::new()
        .pipe(
            &["report", "--json", "-"],
            format!("starting\n{text}").as_bytes(),
        )
        .json();
    assert_eq!(
        [&report["input"]["skipped"], &report["totals"]["spans"]],
        [0, 41]
    );
}

#[test]
fn what_is_no_trace_is_refused_with_the_reason() {
    let folder = Folder::new();
    folder.write("table.csv", "a,b\n1,2\n");
    folder.write("empty.jsonl", "");
    let node = data("formats/js-console.txt");
    for (path, reason) in [
        ("table.csv", "no span in any known format"),
        ("empty.jsonl", "no span"),
        ("absent", "cannot read absent"),
        (&node, "exporter-trace-otlp-http"),
    ] {
        let ran = folder.run(&["check", path]);
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{path}");
        assert_has(&ran.stderr, &[reason]);
    }
}

#[test]
fn token_counts_that_are_no_counts_never_reach_a_sum() {
    let counts = [
        json!(-5),
        json!(1e300),
        json!("many"),
        json!(u64::MAX),
        json!([1]),
        json!(u32::MAX),
        json!(u32::MAX),
        json!("7"),
    ];
    let spans: Vec<_> = (1..)
        .zip(counts)
        .map(|(id, count)| {
            Span::new(id, 1, 0, "chat", [5, 0]).with("gen_ai.usage.input_tokens", count)
        })
        .collect();
    let tally = load(&[Folder::new().write("spans.jsonl", lines(&spans))]).tally;
    assert_eq!(
        (tally.llm_calls, tally.input_tokens, tally.is_lower_bound()),
        (8, 2 * u64::from(u32::MAX) + 7, true)
    );
}

#[test]
fn a_deep_chain_and_deep_json_need_no_stack() {
    let mut spans: Vec<_> = (1..=20_000)
        .map(|id| {
            Span::new(
                1,
                id,
                id - 1,
                if id % 2 == 1 {
                    "invoke_agent"
                } else {
                    "execute_tool"
                },
                [id, 99_999 - id],
            )
        })
        .collect();
    spans.push(
        Span::new(1, 20_001, 20_000, "chat", [30_000, 30_001])
            .with("gen_ai.input.messages", "[{\"a\":".repeat(50_000))
            .with("deep", "DEEP"),
    );
    let folder = Folder::new();
    folder.write(
        "spans.jsonl",
        lines(&spans).replace("\"DEEP\"", &("[".repeat(100_000) + &"]".repeat(100_000))),
    );
    assert_eq!(
        folder
            .run(&["report", "--json", "--totals", "spans.jsonl"])
            .json()["totals"]["spans"],
        20_001
    );
    assert_eq!(folder.run(&["show", "latest", "spans.jsonl"]).status, 0);
}

#[test]
fn a_length_that_claims_gigabytes_is_refused_and_what_came_before_loads() {
    let folder = Folder::new();
    folder.write(
        "spans.bin",
        [
            std::fs::read(data("formats/collector-proto.bin")).unwrap(),
            vec![0xff; 64],
        ]
        .concat(),
    );
    let ran = folder.run(&["report", "--json", "spans.bin"]);
    assert_eq!(ran.json()["totals"]["spans"], 41);
    assert_has(&ran.stderr, &["over the limit of 256 MiB"]);
}

#[test]
fn a_backup_that_is_compressed_in_another_way_fails_the_check() {
    let folder = Folder::new();
    let spans = turn("c1", 1, 0, "Hello?");
    folder.write("traces/run.jsonl", lines(&spans));
    folder.write(
        "traces/run.jsonl.1.xz",
        b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4\x46\x02\0\x21\x01",
    );
    let ran = folder.run(&["check", "traces"]);
    assert_eq!(ran.status, 1);
    assert_has(&ran.stdout, &["run.jsonl.1.xz", "xz"]);
}
