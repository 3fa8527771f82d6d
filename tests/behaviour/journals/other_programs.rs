//! The traps in the logs of Gemini CLI and pi that the recordings do not have.

use serde_json::{Value as Json, json};

use super::{assert_totals, at, folder_with, report_on, totals_of};

fn gemini_exchange(second: u32) -> [Json; 2] {
    let tokens = json!({"input": 100, "output": 10, "thoughts": 5, "cached": 40});
    [
        json!({"id": format!("u{second}"), "timestamp": at(second), "type": "user", "content": "Look"}),
        json!({"id": format!("g{second}"), "timestamp": at(second + 1), "type": "gemini", "content": "Done",
               "model": "gemini-2.5-pro", "tokens": tokens}),
    ]
}

#[test]
fn what_gemini_cli_rewinds_was_billed() {
    let mut rows = vec![json!({"sessionId": "a", "projectHash": "h", "startTime": at(0)})];
    rows.extend(gemini_exchange(1));
    rows.push(json!({"$rewindTo": "u1"}));
    rows.extend(gemini_exchange(5));
    let wanted = json!({"turns": 2, "input_tokens": 200, "output_tokens": 30, "cached_tokens": 80});
    assert_totals(&report_on(&[("a.jsonl", &rows)])["totals"], wanted);
}

#[test]
fn an_old_gemini_chat_and_its_converted_copy_count_once() {
    let mut header = json!({"sessionId": "a", "projectHash": "h", "startTime": at(0)});
    let rows = [
        &[header.clone()][..],
        &gemini_exchange(1),
        &gemini_exchange(5),
    ]
    .concat();
    let folder = folder_with(&[("a.jsonl", &rows)]);
    header["messages"] = json!(gemini_exchange(1));
    folder.write("logs/a.json", format!("{header:#}"));
    assert_totals(
        &totals_of(&[folder.path("logs")]),
        json!({"turns": 2, "input_tokens": 200}),
    );
}

fn pi_session(id: &str, second: u32) -> Vec<Json> {
    let usage = json!({"input": 60, "cacheRead": 40, "output": 10});
    vec![
        json!({"type": "session", "id": id, "cwd": "/shop", "timestamp": at(second)}),
        json!({"type": "message", "id": "00000001", "timestamp": at(second + 1),
               "message": {"role": "user", "content": "Look"}}),
        json!({"type": "message", "id": "00000002", "timestamp": at(second + 2),
               "message": {"role": "assistant", "model": "gpt-5", "stopReason": "stop", "usage": usage}}),
    ]
}

#[test]
fn the_short_ids_of_pi_do_not_make_two_sessions_one() {
    let report = report_on(&[
        ("a.jsonl", &pi_session("a", 0)),
        ("b.jsonl", &pi_session("b", 10)),
    ]);
    assert_totals(
        &report["totals"],
        json!({"conversations": 2, "input_tokens": 200}),
    );
}
