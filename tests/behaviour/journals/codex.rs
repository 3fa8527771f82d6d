//! The traps in Codex's rollouts, above all in those that have only a running total.

use serde_json::{Value as Json, json};

use super::{assert_totals, at, report_on};

fn row(second: u32, kind: &str, payload: Json) -> Json {
    json!({"timestamp": at(second), "type": kind, "payload": payload})
}

fn header(second: u32, id: &str, origin: Option<&str>) -> Json {
    row(
        second,
        "session_meta",
        json!({"id": id, "forked_from_id": origin}),
    )
}

fn token_count(second: u32, last: u32, total: u32) -> Json {
    let usage = |input| json!({"input_tokens": input, "output_tokens": input / 10});
    let info = json!({"last_token_usage": usage(last), "total_token_usage": usage(total)});
    row(
        second,
        "event_msg",
        json!({"type": "token_count", "info": info}),
    )
}

/// One request for 100 tokens, which brings the running total to `total`.
fn turn(second: u32, id: &str, total: u32) -> Vec<Json> {
    let answer = json!({"type": "message", "role": "assistant", "content": [{"text": "Done"}]});
    vec![
        row(
            second,
            "event_msg",
            json!({"type": "task_started", "turn_id": id}),
        ),
        row(second, "turn_context", json!({"model": "gpt-5"})),
        row(
            second,
            "event_msg",
            json!({"type": "user_message", "message": "Look"}),
        ),
        row(second + 1, "response_item", answer),
        token_count(second + 1, 100, total),
        row(second + 2, "event_msg", json!({"type": "task_complete"})),
    ]
}

#[test]
fn a_total_that_is_written_again_counts_once() {
    let rows = [
        vec![header(0, "a", None)],
        turn(1, "t1", 100),
        vec![token_count(4, 100, 100)],
        turn(5, "t2", 200),
    ];
    let wanted =
        json!({"turns": 2, "llm_calls": 2, "input_tokens": 200, "naive_input_tokens": 300});
    assert_totals(&report_on(&[("a.jsonl", &rows.concat())])["totals"], wanted);
}

#[test]
fn forks_replay_their_origin_at_new_times_and_may_have_equal_counts() {
    let origin = [vec![header(0, "a", None)], turn(1, "t1", 100)].concat();
    let fork = |id, own_turn| {
        let headers = vec![header(50, id, Some("a")), header(50, "a", None)];
        [headers, turn(50, "t1", 100), turn(60, own_turn, 200)].concat()
    };
    let logs = [
        ("a.jsonl", origin),
        ("b.jsonl", fork("b", "t2")),
        ("c.jsonl", fork("c", "t3")),
    ];
    let report = report_on(&logs.each_ref().map(|(name, rows)| (*name, &rows[..])));
    assert_totals(
        &report["totals"],
        json!({"conversations": 3, "turns": 3, "input_tokens": 300}),
    );
}

#[test]
fn a_rollout_that_is_both_active_and_archived_counts_once() {
    let rows = [
        vec![header(0, "a", None)],
        turn(1, "t1", 100),
        turn(5, "t2", 200),
    ]
    .concat();
    let report = report_on(&[
        ("sessions/a.jsonl", &rows),
        ("archived_sessions/a.jsonl", &rows),
    ]);
    assert_totals(
        &report["totals"],
        json!({"turns": 2, "llm_calls": 2, "input_tokens": 200}),
    );
}

#[test]
fn a_command_that_exits_with_an_error_has_failed() {
    let mut rows = [vec![header(0, "a", None)], turn(1, "t1", 100)].concat();
    let call = json!({"type": "function_call", "name": "shell", "call_id": "c", "arguments": "{}"});
    let output = json!({"type": "function_call_output", "call_id": "c", "output": "Exit code: 2\nOutput:\nno"});
    rows.splice(
        5..5,
        [
            row(2, "response_item", call),
            row(3, "response_item", output),
        ],
    );
    assert_totals(
        &report_on(&[("a.jsonl", &rows)])["totals"],
        json!({"tool_calls": 1, "failures": 1}),
    );
}
