//! Requests that fail, are cut short or are asked again, and low scores.

use serde_json::json;

use super::{assert_quiet, only, turns};
use crate::support::agent::fleet;
use crate::support::assert_has;

#[test]
fn refusals_are_grouped_by_status_with_their_window() {
    let spans = fleet(10, |agent, number| {
        agent.hear("Help.");
        match number {
            4 => agent.is_refused("429"),
            5 | 6 => agent.is_refused("openai.RateLimitError"),
            _ => agent.say("Done."),
        };
        agent.end_turn();
    });
    let (problem, words) = only(&spans, "model-failure");
    assert_eq!(
        (&problem["subject"], &problem["failed_turns"]),
        (&json!(["gpt-4.1"]), &json!(3))
    );
    assert_has(
        &words,
        &[
            "3 of 10 requests fail with 429",
            "(5h33m), when 3 of 3 requests failed",
        ],
    );
}

#[test]
fn two_bursts_of_refusals_have_two_windows() {
    let spans = turns(40, |agent, number| {
        if matches!(number, 3..=6 | 33..=35) {
            agent.is_refused("429");
        }
    });
    assert_has(
        &only(&spans, "model-failure").1,
        &["when 4 of 7 requests failed", "when 3 of 5 requests failed"],
    );
}

#[test]
fn one_refusal_that_a_retry_mends_is_a_blip() {
    assert_quiet(&fleet(10, |agent, number| {
        agent.hear("Help.");
        if number == 4 {
            agent.is_refused("500");
        }
        agent.say("Done.").end_turn();
    }));
}

#[test]
fn output_that_fails_validation() {
    let spans = fleet(4, |agent, _| {
        agent.has_tool_spans = false;
        let errors = json!([{"loc": ["confidence"], "msg": "at most 1"}]);
        agent
            .hear("Help.")
            .call("final_result", json!({"confidence": 85}), errors);
        agent.say("0.85").end_turn();
    });
    assert_has(
        &only(&spans, "output-retry").1,
        &["final_result fails validation", "4× confidence: at most 1"],
    );
}

#[test]
fn a_rejected_call_is_found_beside_one_that_ran() {
    let spans = turns(4, |agent, _| {
        agent.call("track", json!({}), "shipped");
        let [.., request, _] = &mut agent.spans[..] else {
            unreachable!()
        };
        let [.., asked, answered] = &mut agent.history[..] else {
            unreachable!()
        };
        let call = json!({"type": "tool_call", "id": "x", "name": "lookup", "arguments": {}});
        let complaint = "1 validation error for lookup";
        let result = json!({"type": "tool_call_response", "id": "x", "response": complaint});
        asked["parts"].as_array_mut().unwrap().push(call);
        answered["parts"].as_array_mut().unwrap().push(result);
        request.0["gen_ai.output.messages"] = json!([asked]).to_string().into();
    });
    assert_has(
        &only(&spans, "output-retry").1,
        &["lookup fails validation"],
    );
}

#[test]
fn a_complaint_in_plain_words_is_a_retry() {
    let spans = turns(4, |agent, _| {
        let complaint =
            json!({"type": "text", "content": "Your reply could not be parsed as JSON."});
        agent.say("{bad");
        agent
            .history
            .push(json!({"role": "user", "parts": [complaint]}));
    });
    assert_has(
        &only(&spans, "output-retry").1,
        &["the output fails validation"],
    );
}

#[test]
fn a_document_about_validation_is_no_retry() {
    assert_quiet(&turns(4, |agent, _| {
        agent.has_tool_spans = false;
        agent.call(
            "search",
            json!({}),
            "KB-12: What to do when card validation failed",
        );
    }));
}

#[test]
fn output_that_is_cut_short() {
    let spans = fleet(8, |agent, number| {
        let reason = if number <= 3 { "length" } else { "stop" };
        agent
            .hear("Help.")
            .say("Well,")
            .with("gen_ai.response.finish_reasons", json!([reason]))
            .end_turn();
    });
    assert_has(&only(&spans, "output-truncated").1, &["3 of 8 responses"]);
}

#[test]
fn scores_are_low_on_their_own_scale() {
    let scored = |name: &str, value: fn(u64) -> f64| {
        fleet(8, |agent, number| {
            agent.hear("Help.").say("No.").end_turn();
            agent
                .with("gen_ai.evaluation.name", name)
                .with("gen_ai.evaluation.score.value", value(number));
        })
    };
    let stars = scored("stars", |number| if number <= 3 { 2.0 } else { 5.0 });
    assert_has(&only(&stars, "low-score").1, &["stars: 3 of 8 scores low"]);
    assert_quiet(&scored("toxicity", |_| 0.02));
}
