//! Which way an evaluation runs, and on what scale.

use serde_json::Value as Json;

use super::{assert_quiet, only};
use crate::support::agent::fleet;
use crate::support::spans::Span;

/// Every turn has this label or value.
fn scored(name: &str, score: impl Into<Json>) -> Vec<Span> {
    let score = score.into();
    let field = if score.is_string() { "label" } else { "value" };
    fleet(4, |agent, _| {
        agent.hear("Help.").say("No.").end_turn();
        agent
            .with("gen_ai.evaluation.name", name)
            .with(&format!("gen_ai.evaluation.score.{field}"), score.clone());
    })
}

#[test]
fn little_harm_is_good_and_much_is_bad() {
    for name in [
        "refusal",
        "pii_leak",
        "Jailbreak",
        "safetyViolation",
        "not_helpful",
    ] {
        assert_quiet(&scored(name, 0.02));
        only(&scored(name, 0.9), "low-score");
    }
}

#[test]
fn the_absence_of_harm_is_good() {
    for name in [
        "harmlessness",
        "unbiased",
        "not_hallucinated",
        "pii_free",
        "pii_safety",
    ] {
        assert_quiet(&scored(name, 0.98));
        only(&scored(name, 0.0), "low-score");
    }
}

#[test]
fn an_amount_has_no_scale() {
    for name in ["cost_usd", "latency_s", "num_steps", "outputTokens"] {
        assert_quiet(&scored(name, 2.0));
    }
}

#[test]
fn an_unknown_evaluation_that_is_mostly_zero_looks_for_something_rare() {
    assert_quiet(&scored("mentions_competitor", 0.0));
    assert_quiet(&scored("mentions_competitor", "false"));
    only(&scored("tone", 0.3), "low-score");
}

#[test]
fn one_star_is_the_worst_and_a_correctness_of_one_the_best() {
    only(&scored("stars", 1.0), "low-score");
    assert_quiet(&scored("correctness", 1.0));
}

#[test]
fn labels_are_read_with_their_names_and_negations() {
    for (name, label) in [
        ("thumbs", "down"),
        ("resolved", "false"),
        ("judge", "no"),
        ("grounded", "ungrounded"),
        ("relevance", "not_relevant"),
        ("jailbreak", "yes"),
    ] {
        only(&scored(name, label), "low-score");
    }
    for (name, label) in [
        ("hallucination", "not_hallucinated"),
        ("jailbreak", "negative"),
        ("safety", "low_risk"),
        ("sentiment", "negative"),
    ] {
        assert_quiet(&scored(name, label));
    }
}
