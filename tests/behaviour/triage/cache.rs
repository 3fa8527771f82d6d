//! Cache misses and their causes.

use serde_json::json;

use super::{assert_quiet, only};
use crate::support::agent::{Agent, fleet};
use crate::support::assert_has;
use crate::support::spans::Span;

/// Two turns in each of four conversations, with `change` between them.
fn changing(change: impl Fn(&mut Agent)) -> Vec<Span> {
    fleet(4, |agent, _| {
        agent
            .hear("Where is it?")
            .call("lookup", json!({"id": 1}), "shipped ".repeat(400));
        agent.say("On its way.").end_turn();
        change(agent);
        agent.hear("And then?").say("It arrives.").end_turn();
    })
}

#[track_caller]
fn assert_cause(spans: &[Span], cause: &str, evidence: &str) {
    let (problem, words) = only(spans, "cache-miss");
    assert_eq!(
        (&problem["cause"], &problem["count"]),
        (&json!(cause), &json!(4))
    );
    assert_has(&words, &[evidence]);
}

#[test]
fn a_prompt_that_only_grows_is_no_miss() {
    assert_quiet(&changing(|_| {}));
}

#[test]
fn a_changed_system_prompt_is_told_by_its_line_and_priced() {
    let spans =
        changing(|agent| agent.system = agent.system.replace("Ada.\n", "Ada.\nIt is 08:14.\n"));
    assert_cause(
        &spans,
        "system-prompt",
        "line 2 of the system prompt went from “Be kind and brief.” to “It is 08:14.”",
    );
    // The second request's whole prompt, at $2 a million tokens and not $0.50.
    let tokens = spans[2].0["gen_ai.usage.input_tokens"].as_f64().unwrap();
    let cost = only(&spans, "cache-miss").0["cost_usd"].as_f64().unwrap();
    assert!((cost - 4.0 * tokens * 1.5e-6).abs() < 1e-5, "{cost}");
}

#[test]
fn reordered_tools() {
    assert_cause(
        &changing(|agent| agent.tools.reverse()),
        "tools",
        "the tools reordered",
    );
}

#[test]
fn rewritten_history() {
    let spans = changing(|agent| agent.history[0]["parts"][0]["content"] = "Where?".into());
    assert_cause(
        &spans,
        "history",
        "message 1 of the history went from “Where is it?” to “Where?”",
    );
}

#[test]
fn another_model() {
    assert_cause(
        &changing(|agent| agent.model = "gpt-4o"),
        "model",
        "went to gpt-4.1",
    );
}

#[test]
fn a_long_pause() {
    assert_cause(&changing(|agent| agent.now += 600_000), "expired", "10m05s");
}

#[test]
fn after_a_long_pause_a_changed_prompt_is_not_to_blame() {
    let spans = changing(|agent| {
        agent.now += 86_400_000;
        agent.system.insert_str(0, "Today is Tuesday.\n");
    });
    assert_cause(&spans, "expired", "24h00m");
}

#[test]
fn a_prompt_that_was_written_for_an_hour_lasts_an_hour() {
    let pausing = |minutes: u64| {
        let mut spans = changing(|agent| agent.now += minutes * 60_000);
        for Span(span) in &mut spans {
            let count = |key: &str| span[format!("gen_ai.usage.{key}")].as_u64();
            if let Some((all, read)) = count("input_tokens").zip(count("cache_read.input_tokens")) {
                span["gen_ai.usage.cache_creation.input_tokens"] = (all - read).into();
                span["gen_ai.usage.cache_creation.ephemeral_1h_input_tokens"] = (all - read).into();
            }
        }
        spans
    };
    assert_cause(&pausing(10), "unknown", "10m05s earlier");
    assert_cause(&pausing(90), "expired", "lasts 1h00m");
}

#[test]
fn a_system_prompt_that_mostly_changes_is_known_by_its_history() {
    for (lead, old, new) in [
        (
            "Use these documents\n",
            "shipping takes days ",
            "refunds need receipts ",
        ),
        ("Memory: ", "likes tea ", "lives abroad "),
        ("現在時刻：", "あなたは親切です。", "今日は晴れです。"),
    ] {
        let spans = fleet(4, |agent, _| {
            for filling in [old, new] {
                agent.system = format!("{lead}{}", filling.repeat(600));
                agent.hear("Where is it?").say("On its way.").end_turn();
            }
        });
        assert_cause(&spans, "system-prompt", "of the system prompt went from");
    }
}

#[test]
fn another_prompt_altogether_is_no_miss() {
    assert_quiet(&changing(|agent| {
        agent.system = "Write a title for this talk.\n".repeat(400)
    }));
}

fn with_clock(prepare: impl Fn(&mut Agent)) -> Vec<Span> {
    fleet(4, |agent, _| {
        prepare(agent);
        agent
            .hear("Where is it?")
            .call("lookup", json!({}), "shipped");
        agent.system.insert_str(0, "08:14\n");
        agent.say("On its way.").end_turn();
    })
}

#[test]
fn with_no_content_the_counts_speak() {
    assert_cause(
        &with_clock(|agent| agent.has_content = false),
        "unknown",
        "nothing was cached",
    );
}

#[test]
fn a_prompt_under_the_minimum_is_no_miss() {
    assert_quiet(&with_clock(|agent| agent.system.truncate(2000)));
}

#[test]
fn an_emitter_with_no_cache_counts_has_no_misses() {
    let mut spans = with_clock(|_| {});
    for span in &mut spans {
        span.0
            .as_object_mut()
            .unwrap()
            .remove("gen_ai.usage.cache_read.input_tokens");
    }
    assert_quiet(&spans);
}
