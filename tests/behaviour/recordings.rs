//! What holds for every recording of a real framework.

use crate::support::{Folder, assert_has, data, demo};

#[test]
fn no_healthy_recording_has_an_error_or_an_orphan() {
    for folder in std::fs::read_dir(data("corpus"))
        .unwrap()
        .flatten()
        .filter(|entry| !entry.file_name().to_string_lossy().contains("preempted"))
    {
        let tally = crate::support::load(&[folder.path().join("spans.jsonl")]).tally;
        assert_eq!(
            (tally.of_severity(tracetail::Severity::Error), tally.orphans),
            (0, 0),
            "{folder:?}"
        );
    }
}

#[test]
fn what_split_writes_has_the_figures_of_its_input_alone_and_beside_it() {
    const FIGURES: [&str; 5] = [
        "llm_calls",
        "turns",
        "input_tokens",
        "cached_tokens",
        "output_tokens",
    ];
    // A journal of log records, a span that has only a remainder, twins in other traces, and roll-ups.
    for recording in [
        "coding-agents/codex/otlp/spans-1.jsonl.zst",
        "coding-agents/claude-code/otlp/spans.jsonl.zst",
        "recorded/voltagent/spans.jsonl.zst",
        "emitters/langsmith-langgraph-anthropic/spans.jsonl",
        "travel-desk.jsonl",
    ] {
        let (folder, input) = (Folder::new(), data(recording));
        let totals = |paths: &[&str]| {
            let report = folder.run(&[&["report", "--json", "--totals"], paths].concat());
            report.json()["totals"].clone()
        };
        folder.run(&["split", &input, "--accepted", "a", "--dead-letter", "d"]);
        let [before, after] = [totals(&[&input]), totals(&["a"])];
        assert_eq!(
            FIGURES.map(|key| &after[key]),
            FIGURES.map(|key| &before[key]),
            "{recording}"
        );
        assert_eq!(totals(&[&input, "a"]), before, "{recording}");
    }
}

#[test]
fn split_counts_the_log_records_that_have_no_span() {
    let folder = Folder::new();
    let record =
        r#"{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"hi"}}]}]}]}"#;
    folder.write("logs.jsonl", record);
    let ran = folder.run(&[
        "split",
        &demo(),
        "logs.jsonl",
        "--accepted",
        "a",
        "--dead-letter",
        "d",
    ]);
    assert_has(&ran.stderr, &["left out 1 log record"]);
}
