//! Tools that fail, loop, are slow or return too much.

use serde_json::{Value as Json, json};

use super::{assert_quiet, only, problems, turns};
use crate::support::spans::Span;
use crate::support::{assert_has, assert_lacks};

/// Every fourth call fails.
fn failing(arguments: impl Fn(bool, u64) -> Json) -> String {
    let spans = turns(24, |agent, number| {
        let fails = number % 4 == 0;
        agent.call("lookup", arguments(fails, number), "ok");
        if fails {
            agent.with("error.type", "KeyError");
        }
    });
    let (problem, words) = only(&spans, "tool-failure");
    assert_eq!(
        problem["conversations"],
        json!(["c4", "c8", "c12", "c16", "c20", "c24"])
    );
    words
}

#[test]
fn a_prefix_separates_failures() {
    let words = failing(
        |fails, number| json!({"id": format!("{}-{number}", if fails { "EU" } else { "US" })}),
    );
    assert_has(
        &words,
        &[
            "lookup fails in 6 of 24 calls",
            "id starts with EU- in all 6 failures, and in none of the 18",
        ],
    );
}

#[test]
fn a_nested_value_separates_failures() {
    let words = failing(
        |fails, number| json!({"n": number, "pay": {"currency": if fails { "JPY" } else { "USD" }}}),
    );
    assert_has(&words, &["pay.currency is JPY"]);
}

#[test]
fn a_size_separates_failures() {
    let words =
        failing(|fails, number| json!({"limit": if fails { 500 + number } else { number }}));
    assert_has(&words, &["limit is 504 or more"]);
}

#[test]
fn a_form_separates_failures() {
    let words = failing(|fails, number| match fails {
        true => json!({"date": format!("{number:02}/{:02}/2027", number / 2)}),
        false => json!({"date": format!("2027-01-{number:02}")}),
    });
    assert_has(&words, &["date has the form ##/##/#### in all 6"]);
}

#[test]
fn an_element_of_a_list_separates_failures() {
    let words = failing(
        |fails, number| json!({"fields": [format!("f{number}"), if fails { "ssn" } else { "name" }]}),
    );
    assert_has(&words, &["fields contains ssn in all 6"]);
}

#[test]
fn a_value_that_fails_three_times_in_four_is_evidence() {
    let words = failing(|fails, number| {
        let region = if fails || number % 12 == 1 {
            "eu"
        } else {
            "us"
        };
        json!({"region": region})
    });
    assert_has(
        &words,
        &["region is eu in all 6 failures, and in 2 of the 18"],
    );
}

/// `error_of` gives a call's argument, and its error if it fails.
fn lookups(size: u64, error_of: impl Fn(u64) -> (Json, Option<&'static str>)) -> Vec<Span> {
    turns(size, |agent, number| {
        let (key, error) = error_of(number);
        agent.call("lookup", json!({"key": key}), "");
        if let Some(error) = error {
            agent.with("error.type", error);
        }
    })
}

#[test]
fn bad_values_with_one_error_are_one_problem() {
    let with_errors = |errors: [&'static str; 4]| {
        lookups(64, |number| {
            let at = number as usize % 8;
            let currency = ["CLP", "USD", "ISK", "EUR", "JPY", "GBP", "KRW", "CHF"][at];
            (
                currency.into(),
                at.is_multiple_of(2).then(|| errors[at / 2]),
            )
        })
    };
    assert_has(
        &only(&with_errors(["Units"; 4]), "tool-failure").1,
        &["key is CLP or ISK or JPY or KRW in all 32 failures"],
    );
    let two_errors = with_errors(["Units", "Units", "Units", "Embargo"]);
    assert_eq!(problems(&two_errors).len(), 2);
}

#[test]
fn an_outage_is_not_blamed_on_rising_ids() {
    let spans = lookups(40, |number| {
        (number.into(), (number > 30).then_some("Refused"))
    });
    let words = only(&spans, "tool-failure").1;
    assert_has(&words, &["when 10 of 10 calls failed"]);
    assert_lacks(&words, &["or more"]);
}

#[test]
fn an_outage_counts_however_rare_failures_are_in_all() {
    let spans = lookups(130, |number| {
        (1.into(), (60..66).contains(&number).then_some("503"))
    });
    assert_has(
        &only(&spans, "tool-failure").1,
        &["when 6 of 6 calls failed"],
    );
}

#[test]
fn a_batch_with_one_bad_value_is_no_outage() {
    let spans = lookups(40, |number| match number {
        11..=20 => ("JPY".into(), Some("Units")),
        _ => ("USD".into(), None),
    });
    assert_has(&only(&spans, "tool-failure").1, &["key is JPY in all 10"]);
}

#[test]
fn failures_at_random_have_no_separator() {
    let words = failing(|_, number| json!({"id": format!("US-{number}")}));
    assert!(!words.contains("failures, and in"), "{words}");
}

#[test]
fn an_exit_code_is_a_failure() {
    let spans = turns(8, |agent, number| {
        let result = json!({"exit_code": number % 2, "stdout": format!("ran\nTypeError: bad {number}\n1 failed")});
        agent.call("bash", json!({"command": "pytest"}), result);
    });
    assert_has(
        &only(&spans, "tool-failure").1,
        &["4× exit 1", "4× TypeError: bad 1"],
    );
}

#[test]
fn a_few_failures_that_a_retry_mends_are_blips() {
    assert_quiet(&turns(12, |agent, number| {
        if number % 4 == 0 {
            agent
                .call("mail", json!({}), "busy")
                .with("error.type", "timeout");
        }
        agent.call("mail", json!({}), "sent");
    }));
}

#[test]
fn a_loop_of_two_tools_is_one_problem_with_its_full_length() {
    let spans = turns(1, |agent, _| {
        for round in 0..7 {
            agent.call(
                "lookup",
                json!({"id": 1}),
                format!("pending at 08:00:0{round}"),
            );
            agent.call("track", json!({"id": 1}), "unknown");
        }
    });
    let (problem, words) = only(&spans, "loop");
    assert_eq!(problem["subject"], json!(["lookup", "track"]));
    assert_has(&words, &["the longest of 14 calls", "7 rounds"]);
}

#[test]
fn a_loop_is_found_with_no_tool_spans() {
    let spans = turns(1, |agent, _| {
        agent.has_tool_spans = false;
        for _ in 0..5 {
            agent.call("track", json!({"id": 1}), "unknown");
        }
    });
    assert_has(&only(&spans, "loop").1, &["the longest of 5 calls"]);
}

#[test]
fn a_repeat_after_a_change_is_no_loop() {
    assert_quiet(&turns(1, |agent, _| {
        for round in 0..6 {
            agent.call("edit", json!({"line": round}), "ok");
            agent.call("bash", json!({"command": "pytest"}), "passed");
        }
        for round in 0..6 {
            agent.call("status", json!({}), format!("{round}0% done"));
        }
        for state in ["pending", "pending", "pending", "done"] {
            agent.call("poll", json!({}), state);
        }
    }));
}

#[test]
fn a_large_result_costs_each_request_that_carries_it() {
    let carried_through = |steps: u64, has_content| {
        let spans = turns(1, |agent, _| {
            agent.has_content = has_content;
            agent.call("list", json!({}), "row ".repeat(10_000));
            for step in 0..steps {
                agent.call("lookup", json!({"id": step}), "ok");
            }
        });
        only(&spans, "large-result")
    };
    let (once, often) = (carried_through(0, true), carried_through(4, true));
    assert_has(&often.1, &["list returns about 40 kB", "sent 5 times"]);
    // Ten thousand tokens at $2 a million, and then four times from the cache at $0.50.
    for (found, dollars) in [
        (once, 0.02),
        (often, 0.04),
        (carried_through(4, false), 0.04),
    ] {
        assert!(
            (found.0["cost_usd"].as_f64().unwrap() - dollars).abs() < 0.001,
            "{found:?}"
        );
    }
}

#[test]
fn a_slow_tool_is_found_and_a_waiting_one_is_not() {
    let spans = turns(4, |agent, _| {
        agent
            .call_for(12_000, "inventory", json!({}), "3")
            .call_for(9000, "ask_user", json!({}), "yes");
    });
    let (problem, words) = only(&spans, "slow-tool");
    assert_eq!(problem["seconds"], 48.0);
    assert_has(&words, &["inventory takes about 12.0s in 4 of 4 calls"]);
}

#[test]
fn only_whole_words_make_a_tool_a_waiting_one() {
    let calling = |tool| {
        turns(4, |agent, _| {
            agent.call_for(45_000, tool, json!({}), "3");
        })
    };
    only(&calling("get_waitlist"), "slow-tool");
    assert_quiet(&calling("AskUserQuestion"));
    assert_quiet(&calling("wait_for_job"));
}

#[test]
fn one_slow_call_is_a_blip_unless_it_is_very_slow() {
    let taking = |millis| {
        turns(1, |agent, _| {
            agent.call_for(millis, "build", json!({}), "ok");
        })
    };
    assert_quiet(&taking(6000));
    only(&taking(120_000), "slow-tool");
}

#[test]
fn the_costlier_problem_comes_first() {
    let spans = turns(8, |agent, number| {
        agent
            .call("list", json!({}), "row ".repeat(10_000))
            .call("mail", json!({}), "");
        if number < 4 {
            agent.with("error.type", "timeout");
        }
    });
    let kinds: Vec<_> = problems(&spans)
        .iter()
        .map(|problem| problem.kind.to_string())
        .collect();
    assert_eq!(kinds, ["large-result", "tool-failure"]);
}
