//! Which rate prices a request. `tests/data/pricing` has more cases.

use serde_json::{Value as Json, json};

use super::{span, totals};
use crate::support::Folder;
use crate::support::spans::{Span, lines};

/// The start of 2027, when the table has rates for every tier.
const START: u64 = 1_798_761_600_000_000_000;

/// Of 100,000 tokens in and 10,000 out.
fn request(model: &str, attributes: Json) -> Span {
    span("chat", attributes)
        .with("gen_ai.request.model", model)
        .with("start_time", START)
        .with("end_time", START + 1_000_000)
        .tokens(100_000, 10_000)
}

fn cost(model: &str, attributes: Json) -> f64 {
    totals(&[request(model, attributes)])["cost_usd"]
        .as_f64()
        .unwrap()
}

fn cost_by_file(prices: &str, request: Span) -> Json {
    let folder = Folder::new();
    folder.write("prices", prices);
    folder.write("spans.jsonl", lines(&[request]));
    let ran = folder.run(&["report", "--json", "--prices", "prices", "spans.jsonl"]);
    ran.json()["totals"]["cost_usd"].take()
}

#[test]
fn a_model_is_found_under_a_prefix() {
    for model in [
        "openai/gpt-4o",
        "openai:gpt-4o",
        "litellm_proxy/openai/gpt-4o",
    ] {
        assert_eq!(cost(model, json!({})), 0.35, "{model}");
    }
}

#[test]
fn a_framework_that_names_itself_as_the_provider_is_passed_over() {
    assert_eq!(cost("gpt-4o", json!({"gen_ai.system": "langchain"})), 0.35);
}

#[test]
fn anthropics_fast_mode_costs_more() {
    let usage = r#"{"usage": {"input_tokens": 100000, "output_tokens": 10000, "speed": "fast"}}"#;
    let fast = cost("claude-opus-5", json!({"acme.response": usage}));
    assert_eq!(fast, 2.0 * cost("claude-opus-5", json!({})));
}

#[test]
fn the_tier_that_served_wins_over_the_one_asked_for() {
    let tiers = json!({"openai.request.service_tier": "priority", "openai.response.service_tier": "default"});
    assert_eq!(cost("gpt-5", tiers), cost("gpt-5", json!({})));
}

#[test]
fn the_table_wins_over_the_emitters_figure() {
    assert_eq!(cost("gpt-4o", json!({"gen_ai.usage.cost": 9.0})), 0.35);
}

#[test]
fn a_gateways_bill_wins_over_the_table() {
    let usage = r#"{"usage": {"prompt_tokens": 100000, "completion_tokens": 10000, "cost": 0.5}}"#;
    assert_eq!(cost("openai/gpt-4o", json!({"acme.response": usage})), 0.5);
}

#[test]
fn a_proxy_on_this_machine_is_not_a_local_model() {
    assert_eq!(cost("gpt-4o", json!({"server.address": "localhost"})), 0.35);
}

#[test]
fn a_local_model_is_free_and_not_unpriced() {
    let totals = totals(&[request("qwen3:8b", json!({"server.address": "localhost"}))]);
    assert_eq!(totals["cost_usd"], 0.0);
    assert_eq!(totals["unpriced"], 0);
}

#[test]
fn a_stated_cost_of_nothing_leaves_an_unknown_model_unpriced() {
    let totals = totals(&[request("acme-1", json!({"gen_ai.usage.cost": 0}))]);
    assert_eq!(totals["unpriced"], 1);
}

#[test]
fn the_users_prices_win_over_every_other_figure() {
    let request = request("gpt-4o-2024-08-06", json!({"gen_ai.usage.cost": 9.0}));
    assert_eq!(
        cost_by_file("[gpt-4o]\ninput = 1\noutput = 10", request),
        0.2
    );
}

#[test]
fn the_users_prices_may_have_a_rate_for_an_hours_cache() {
    let writes = json!({"gen_ai.usage.cache_creation.ephemeral_1h_input_tokens": 100_000});
    let prices = "[acme-1]\ninput = 1\ncache_write = 2\ncache_write_1h = 3";
    assert_eq!(cost_by_file(prices, request("acme-1", writes)), 0.3);
}

#[test]
fn a_model_that_only_the_response_names_is_priced() {
    let response =
        r#"{"model": "gpt-4o", "usage": {"prompt_tokens": 100000, "completion_tokens": 10000}}"#;
    assert_eq!(
        totals(&[span("chat", json!({"acme.response": response}))])["cost_usd"],
        0.35
    );
}
