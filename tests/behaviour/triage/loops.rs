//! What is a loop, and what only looks like one.

use serde_json::json;

use super::{assert_quiet, only, turns};
use crate::support::assert_has;

#[test]
fn polling_that_gets_its_answer_is_no_loop() {
    assert_quiet(&turns(4, |agent, _| {
        for _ in 0..8 {
            agent.call("status", json!({"job": 1}), "running");
        }
        agent.call("status", json!({"job": 1}), "done");
    }));
}

#[test]
fn polling_with_a_longer_last_pause_is_no_loop() {
    assert_quiet(&turns(4, |agent, _| {
        for round in 0..7 {
            let (seconds, state) = if round < 6 {
                (5, "running")
            } else {
                (10, "done")
            };
            agent.call("sleep", json!({"seconds": seconds}), "ok");
            agent.call("status", json!({"job": 1}), state);
        }
    }));
}

#[test]
fn a_countdown_is_a_change() {
    assert_quiet(&turns(4, |agent, _| {
        for left in (1..8).rev() {
            agent.call(
                "job",
                json!({"id": 1}),
                format!("running, {left}0s remaining"),
            );
        }
    }));
}

#[test]
fn short_runs_are_loops_only_if_there_are_several() {
    let with_runs = |runs| {
        turns(20, |agent, number| {
            for _ in 0..if number <= runs { 3 } else { 1 } {
                agent.call("press_key", json!({"key": "Down"}), "ok");
            }
        })
    };
    assert_quiet(&with_runs(1));
    assert_has(&only(&with_runs(3), "loop").1, &["3 loops"]);
}

#[test]
fn timings_and_trace_ids_in_a_result_are_no_change() {
    let spans = turns(1, |agent, _| {
        for round in 0..6 {
            let result = json!({"hits": [], "took_ms": 7 * round, "traceId": format!("ab{round}")});
            agent.call("search", json!({"q": "refund"}), result);
        }
    });
    assert_has(&only(&spans, "loop").1, &["6 rounds"]);
}

#[test]
fn a_thought_between_calls_is_no_change() {
    let spans = turns(1, |agent, _| {
        for round in 0..6 {
            agent.call("think", json!({"thought": format!("idea {round}")}), "ok");
            agent.call("search", json!({"q": "refund"}), "no results");
        }
    });
    assert_eq!(only(&spans, "loop").0["subject"], json!(["search"]));
}

#[test]
fn a_count_of_attempts_is_no_change_and_a_page_number_is() {
    let counting = |key: &str| {
        turns(1, |agent, _| {
            for round in 0..6 {
                agent.call("search", json!({"q": "refund", key: round}), "no results");
            }
        })
    };
    assert_has(&only(&counting("attempt"), "loop").1, &["6 rounds"]);
    assert_quiet(&counting("page"));
}
