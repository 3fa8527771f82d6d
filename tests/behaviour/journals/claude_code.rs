//! The traps in Claude Code's transcripts.

use serde_json::{Value as Json, json};

use super::transcript::Transcript;
use super::{assert_totals, folder_with, report_on};
use crate::support::{assert_has, load};

fn totals(session: &Transcript) -> Json {
    report_on(&[("a.jsonl", &session.rows)])["totals"].take()
}

fn input_by_conversation(report: &Json) -> Json {
    let conversations = report["conversations"].as_array().unwrap().iter();
    conversations
        .map(|each| json!([each["id"], each["totals"]["input_tokens"]]))
        .collect()
}

#[test]
fn the_rows_of_one_response_are_one_request_and_one_set_of_calls() {
    let mut session = Transcript::new("a");
    session.prompt("Look");
    session.call("m1", [100, 10], "c1", "Bash");
    session.result("c1", "one");
    session.call("m1", [100, 10], "c2", "Read");
    session.result("c2", "two");
    session.answer("m2", [200, 20], "Done");
    let report = report_on(&[("a.jsonl", &session.rows)]);
    let wanted = json!({"llm_calls": 2, "input_tokens": 300, "naive_input_tokens": 400, "is_lower_bound": false});
    assert_totals(&report["totals"], wanted);
    let sets = &report["conversations"][0]["turns"][0]["sibling_sets"];
    assert_eq!(sets[0]["calls"].as_array().unwrap().len(), 2, "{sets}");
}

#[test]
fn the_last_output_count_of_a_response_wins() {
    let mut session = Transcript::new("a");
    session.prompt("Look");
    session.answer("m1", [100, 3], "Thinking")["message"]["stop_reason"] = Json::Null;
    session.answer("m1", [100, 250], "Done");
    assert_totals(
        &totals(&session),
        json!({"output_tokens": 250, "is_lower_bound": false}),
    );
}

#[test]
fn a_response_whose_last_count_was_never_written_is_a_lower_bound() {
    let mut session = Transcript::new("a");
    session.prompt("Look");
    session.answer("m1", [100, 3], "Done")["message"]["stop_reason"] = Json::Null;
    assert_totals(
        &totals(&session),
        json!({"output_tokens": 3, "is_lower_bound": true}),
    );
}

#[test]
fn a_gateway_may_give_two_responses_one_id() {
    let mut session = Transcript::new("a");
    for input in [100, 200] {
        session.prompt("Look");
        session.answer("same", [input, 10], "Done")["requestId"] = Json::Null;
    }
    assert_totals(
        &totals(&session),
        json!({"llm_calls": 2, "input_tokens": 300}),
    );
}

#[test]
fn copied_history_belongs_to_the_session_that_made_the_request() {
    let mut origin = Transcript::new("z-origin");
    origin.enqueue();
    origin.exchange("m1");
    let mut fork = origin.fork("a-fork");
    fork.enqueue();
    fork.prompt("Go on");
    fork.answer("m2", [300, 10], "Done");
    let report = report_on(&[("a.jsonl", &fork.rows), ("z.jsonl", &origin.rows)]);
    assert_eq!(
        input_by_conversation(&report),
        json!([["z-origin", 100], ["a-fork", 300]])
    );
    assert_totals(
        &report["totals"],
        json!({"turns": 2, "naive_input_tokens": 500}),
    );
}

#[test]
fn history_that_is_replayed_under_new_row_ids_is_no_new_turn() {
    let mut origin = Transcript::new("a");
    origin.exchange("m1");
    let mut replay = origin.fork("b");
    for row in &mut replay.rows {
        row["uuid"] = format!("new-{}", row["uuid"]).into();
    }
    replay.exchange("m2");
    let report = report_on(&[("a.jsonl", &origin.rows), ("b.jsonl", &replay.rows)]);
    assert_totals(&report["totals"], json!({"turns": 2, "input_tokens": 200}));
}

#[test]
fn history_that_is_replayed_in_its_own_file_is_no_new_turn() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    session.exchange("m2");
    session.rows.extend_from_within(..);
    for row in &mut session.rows[4..] {
        row["uuid"] = format!("new-{}", row["uuid"]).into();
    }
    session.exchange("m3");
    assert_totals(
        &totals(&session),
        json!({"turns": 3, "input_tokens": 300, "authoritative": 1}),
    );
}

#[test]
fn a_sub_agent_counts_once_in_its_parents_turn() {
    let mut session = Transcript::new("a");
    session.prompt("Delegate");
    session.call("m1", [100, 10], "c1", "Agent");
    let mut child = session.sub_agent("helper");
    child.exchange("m2");
    let repeated =
        json!({"agentId": "helper", "usage": {"input_tokens": 100, "output_tokens": 10}});
    session.result("c1", "Answer m2")["toolUseResult"] = repeated;
    session.answer("m3", [100, 10], "Done");
    let report = report_on(&[
        ("a.jsonl", &session.rows),
        ("a/subagents/agent-helper.jsonl", &child.rows),
    ]);
    let wanted = json!({"conversations": 1, "turns": 1, "llm_calls": 3, "input_tokens": 300});
    assert_totals(&report["totals"], wanted);
}

#[test]
fn an_advisor_is_a_request_of_its_own() {
    let mut session = Transcript::new("a");
    session.prompt("Look");
    session.answer("m1", [100, 10], "Done")["message"]["usage"]["iterations"] = json!([
        {"type": "message", "input_tokens": 100, "output_tokens": 10},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 70, "output_tokens": 7},
    ]);
    assert_totals(
        &totals(&session),
        json!({"llm_calls": 2, "input_tokens": 170}),
    );
}

#[test]
fn a_web_search_has_a_fee() {
    let cost = |searches: u32| {
        let mut session = Transcript::new("a");
        session.prompt("Look it up");
        session.call("m1", [100, 10], "c1", "WebSearch");
        session.result("c1", "Found")["toolUseResult"] = json!({"searchCount": searches});
        totals(&session)["cost_usd"].as_f64().unwrap()
    };
    assert!((cost(3) - cost(0) - 0.03).abs() < 1e-9, "{}", cost(3));
}

#[test]
fn a_rewound_turn_is_still_billed_and_says_that_it_was_rewound() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    let before = session.leaf.clone();
    session.exchange("m2");
    session.leaf = before;
    session.exchange("m3");
    assert_totals(&totals(&session), json!({"turns": 3, "input_tokens": 300}));
    let folder = folder_with(&[("a.jsonl", &session.rows)]);
    let spans = folder
        .run(&["show", "a", "logs", "--format", "otlp"])
        .stdout;
    assert_eq!(spans.matches("tracetail.rewound").count(), 1, "{spans}");
}

#[test]
fn a_running_total_beyond_the_logged_requests_marks_a_lower_bound() {
    for (stated, is_lower_bound) in [(100, false), (700, true)] {
        let mut session = Transcript::new("a");
        session.exchange("m1");
        let usage = json!({"claude-sonnet-4-5": {"inputTokens": stated, "outputTokens": 10}});
        session
            .rows
            .push(json!({"type": "cost-state", "sessionId": "a", "modelUsage": usage}));
        assert_totals(
            &totals(&session),
            json!({"input_tokens": 100, "is_lower_bound": is_lower_bound}),
        );
    }
}

#[test]
fn a_compaction_with_no_logged_request_marks_a_lower_bound() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    session.add("system", json!({"subtype": "compact_boundary"}));
    session.prompt("The summary")["isCompactSummary"] = true.into();
    assert_totals(
        &totals(&session),
        json!({"turns": 1, "is_lower_bound": true}),
    );
}

#[test]
fn a_failed_command_and_a_retried_request_show_as_failures() {
    let mut session = Transcript::new("a");
    session.prompt("Test it");
    session.add(
        "system",
        json!({"subtype": "api_error", "error": {"status": 529, "message": "Overloaded"}}),
    );
    session.call("m1", [100, 10], "pytest", "Bash");
    session.result("pytest", "Exit code 2\n1 failed");
    session.answer("m2", [200, 10], "One test fails.");
    let shown = folder_with(&[("a.jsonl", &session.rows)]).run(&["show", "a", "logs"]);
    assert_has(
        &shown.stdout,
        &[
            "Test it",
            "Overloaded",
            "pytest",
            "1 failed",
            "One test fails.",
        ],
    );
    assert_totals(&totals(&session), json!({"llm_calls": 3, "failures": 2}));
}

#[test]
fn a_killed_turn_is_incomplete() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    session.prompt("Go on");
    session.call("m2", [100, 10], "sleep", "Bash");
    let turns = &report_on(&[("a.jsonl", &session.rows)])["conversations"][0]["turns"];
    assert_eq!(
        [&turns[0]["complete"], &turns[1]["complete"]],
        [true, false]
    );
}

#[test]
fn rows_of_an_unknown_type_are_counted_and_passed_over() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    session.add("hologram", json!({}));
    session.exchange("m2");
    let snapshot = load(&[folder_with(&[("a.jsonl", &session.rows)]).path("logs")]);
    assert_has(
        &snapshot.input.notes.concat(),
        &["1 row", "Claude Code", "hologram"],
    );
    assert_eq!(snapshot.tally.tokens(), 220);
}

#[test]
fn a_log_that_yields_no_request_says_so() {
    let mut session = Transcript::new("a");
    session.prompt("Look");
    session.answer("m1", [100, 10], "Done")["message"]["usage"] = json!({"renamed": 100});
    let snapshot = load(&[folder_with(&[("a.jsonl", &session.rows)]).path("logs")]);
    assert_has(
        &snapshot.input.notes.concat(),
        &["no request with usage", "a.jsonl"],
    );
    assert!(snapshot.tally.is_lower_bound());
}

#[test]
fn a_damaged_row_costs_only_itself() {
    let mut session = Transcript::new("a");
    session.exchange("m1");
    let mut text = super::lines(&session.rows) + "{\"type\":\"user\",\"message\":{\"role\":\"us\n";
    session.exchange("m2");
    text += &super::lines(&session.rows[2..]);
    let folder = folder_with(&[]);
    let snapshot = load(&[folder.write("a.jsonl", text)]);
    assert_eq!(snapshot.tally.tokens(), 220);
    assert_eq!(
        (snapshot.input.skipped, snapshot.input.problems[0].line),
        (1, 3)
    );
}
