//! The programs' telemetry, alone and beside their logs.

use std::fs::File;

use serde_json::{Value as Json, json};
use tracetail::{Engine, Options};

use super::{assert_totals, recording, totals_of};
use crate::support::{Folder, load, report, wait_for};

fn unpacked_lines(name: &str) -> Vec<String> {
    let bytes = zstd::decode_all(File::open(recording(name)).unwrap()).unwrap();
    let text = String::from_utf8(bytes).unwrap();
    text.split_inclusive('\n').map(String::from).collect()
}

/// The batches come in a random order, and some of them twice.
fn arrival_does_not_matter(name: &str) {
    let wanted = report(&load(&[recording(name)]))["conversations"].take();
    let mut batches = unpacked_lines(name);
    batches.extend_from_within(..3);
    fastrand::Rng::with_seed(14).shuffle(&mut batches);
    let folder = Folder::new();
    let engine = Engine::follow(Options {
        grace: 0,
        ..Options::new([folder.write("otlp.jsonl", "")])
    });
    for batch in batches {
        folder.append("otlp.jsonl", batch);
        engine
            .changes
            .recv_timeout(std::time::Duration::from_millis(5))
            .ok();
    }
    let figures = |conversations: &Json| -> Vec<Json> {
        let names = [
            "turns",
            "llm_calls",
            "tool_calls",
            "input_tokens",
            "output_tokens",
        ];
        let each = conversations.as_array().unwrap().iter();
        each.map(|one| json!([one["id"], names.map(|name| &one["totals"][name])]))
            .collect()
    };
    wait_for(&engine, "the same figures", |now| {
        figures(&report(now)["conversations"]) == figures(&wanted)
    });
}

#[test]
fn claude_codes_spans_and_log_records_may_come_in_any_order() {
    arrival_does_not_matter("claude-code/otlp/spans.jsonl.zst");
}

#[test]
fn codexs_log_records_may_come_in_any_order() {
    arrival_does_not_matter("codex/otlp-logs-only/logs.jsonl.zst");
}

#[test]
fn gemini_clis_spans_and_log_records_may_come_in_any_order() {
    arrival_does_not_matter("gemini-cli/otlp-interactive/spans.jsonl.zst");
}

#[test]
fn claude_codes_spans_alone_give_the_bill() {
    let mut batches = unpacked_lines("claude-code/otlp/spans.jsonl.zst");
    batches.retain(|batch| batch.contains("resourceSpans"));
    let folder = Folder::new();
    let totals = totals_of(&[folder.write("spans.jsonl", batches.concat())]);
    assert_totals(
        &totals,
        json!({"llm_calls": 17, "tool_calls": 12, "input_tokens": 227_092}),
    );
}

#[test]
fn telemetry_adds_the_requests_that_gemini_clis_chats_lack() {
    let paths = [
        "own-logs/tmp",
        "otlp/spans-1.jsonl.zst",
        "otlp/spans-2.jsonl.zst",
    ];
    let totals = totals_of(&paths.map(|path| recording(&format!("gemini-cli/{path}"))));
    let wanted = json!({"conversations": 3, "turns": 7, "tool_calls": 14, "input_tokens": 853_997});
    assert_totals(&totals, wanted);
}

#[test]
fn codexs_rollouts_and_spans_count_once() {
    let paths = [
        "own-logs/sessions",
        "otlp/spans-1.jsonl.zst",
        "otlp/spans-2.jsonl.zst",
    ];
    let totals = totals_of(&paths.map(|path| recording(&format!("codex/{path}"))));
    assert_totals(
        &totals,
        json!({"conversations": 3, "turns": 7, "input_tokens": 457_194}),
    );
}

#[test]
fn opencodes_exports_and_spans_count_once() {
    let paths = [
        "own-logs/export",
        "otlp/spans-1.jsonl.zst",
        "otlp/spans-2.jsonl.zst",
    ];
    let totals = totals_of(&paths.map(|path| recording(&format!("opencode/{path}"))));
    assert_totals(
        &totals,
        json!({"conversations": 3, "turns": 7, "input_tokens": 2_322_824}),
    );
}

#[test]
fn the_user_that_telemetry_names_has_its_cost() {
    let path = recording("claude-code/otlp/spans.jsonl.zst");
    let args = ["report", &path, "--json", "--by", "user.id"];
    let groups = Folder::new().run(&args).json()["groups"].take();
    assert!(groups[0]["key"][0].is_string(), "{groups}");
    assert_eq!(
        groups[0]["totals"]["input_tokens"],
        totals_of(&[path])["input_tokens"]
    );
}
