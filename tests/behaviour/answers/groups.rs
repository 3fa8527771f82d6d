//! `report`: its groups, its order and what it keeps to itself.

use serde_json::{Value as Json, json};

use super::{run, scored};
use crate::support::spans::{Span, turn};
use crate::support::{Folder, assert_has, assert_lacks, data};

/// Each group's key, and one of its figures.
fn figures(spans: &[Span], by: &str, pointer: &str) -> Json {
    let report = run(spans, &["report", "--json", "--by", by]).json();
    let groups = report["groups"].as_array().unwrap().iter();
    groups
        .map(|group| json!([group["key"], group.pointer(pointer)]))
        .collect()
}

/// In `calm` a request is refused and then answered; in `rough` a call fails for good.
fn two_conversations() -> Vec<Span> {
    let [request, call, agent] = turn("calm", 1, 0, "One?");
    let refused = Span::new(1, 4, 1, "chat", [1000, 1000]).with("gen_ai.request.model", "gpt-4o");
    let mut spans = vec![
        refused.with("error.type", "429"),
        request
            .with("gen_ai.response.model", "gpt-4o-2024-08-06")
            .with("gen_ai.usage.cache_read.input_tokens", 80),
        call,
        scored(agent.with("user.id", "ada"), 1.0, "pass"),
    ];
    let [request, call, agent] = turn("rough", 2, 0, "Two?");
    spans.extend([
        request.with("gen_ai.request.model", "o3"),
        call.with("error.type", "Timeout"),
        agent,
    ]);
    spans
}

#[test]
fn a_failed_request_is_in_the_row_of_its_model() {
    let spans = two_conversations();
    let mut requests = figures(&spans, "model", "/totals/llm_calls");
    requests
        .as_array_mut()
        .unwrap()
        .sort_by_key(Json::to_string);
    assert_eq!(
        requests,
        json!([[["gpt-4o-2024-08-06"], 2], [["o3"], 1], [[null], 0]])
    );
}

#[test]
fn a_request_takes_the_value_of_its_nearest_ancestor() {
    let mut spans = two_conversations();
    let own = Span::new(1, 5, 1, "chat", [1810, 1820]).tokens(7, 1);
    spans.push(own.with("user.id", "bob"));
    assert_eq!(
        figures(&spans, "user.id", "/totals/input_tokens"),
        json!([[["ada"], 100], [["bob"], 7], [[null], 100]])
    );
}

#[test]
fn groups_have_cache_rate_failures_and_latency() {
    let spans = two_conversations();
    assert_eq!(
        figures(&spans, "user", "/cache_rate"),
        json!([[["ada"], 0.8], [[null], 0.0]])
    );
    assert_eq!(
        figures(&spans, "tool", "/call_ms/p95"),
        json!([[["lookup"], 390.0], [[null], null]])
    );
    assert_eq!(
        figures(&spans, "error", "/totals/failures"),
        json!([[["Timeout"], 1], [["429"], 1], [[null], 0]])
    );
}

#[test]
fn keys_combine() {
    assert_eq!(
        figures(&two_conversations(), "agent,score", "/totals/turns"),
        json!([[["planner", null], 1], [["planner", "correctness=pass"], 1]])
    );
}

#[test]
fn a_key_that_no_span_has_gets_a_warning() {
    let ran = run(&two_conversations(), &["report", "--by", "usr.id"]);
    assert_has(&ran.stderr, &["no span has a value for `usr.id`"]);
    assert_has(&ran.stdout, &["(none)"]);
}

#[test]
fn failures_are_marked_and_lasting_ones_sort_first() {
    let text = run(&two_conversations(), &["report", "--sort", "failures"]).stdout;
    let rows: Vec<_> = text.lines().skip(1).take(2).collect();
    assert_has(rows[0], &["rough", "✗ 1"]);
    assert_has(rows[1], &["calm", "↻ 1"]);
}

#[test]
fn a_coding_agent_has_a_project_and_costs_what_the_api_would_charge() {
    let logs = data("coding-agents/claude-code/own-logs/projects");
    let text = Folder::new()
        .run(&["report", &logs, "--by", "project"])
        .stdout;
    assert_has(&text, &["what the API would charge"]);
    assert_lacks(&text, &["(none)", "hidden-"]);
    assert_lacks(
        &run(&two_conversations(), &["report"]).stdout,
        &["would charge"],
    );
}

#[test]
fn a_lower_bound_is_marked_with_its_reason() {
    let mut spans = two_conversations();
    spans.push(Span::new(2, 4, 1, "chat", [2810, 2820]).with("gen_ai.request.model", "o3"));
    let text = run(&spans, &["report", "--by", "model"]).stdout;
    let row = |model| text.lines().find(|line| line.starts_with(model)).unwrap();
    assert_has(row("o3"), &["≥100"]);
    assert_lacks(row("gpt-4o"), &["≥"]);
    assert_has(&text, &["≥200 in", "at least, because"]);
    let totals = &run(&spans, &["report", "--json"]).json()["totals"];
    assert_eq!(totals["lower_bound_reasons"], json!(["usage-missing"]));
}

#[test]
fn no_output_without_content_repeats_a_sentence_from_a_name() {
    let secret = "Tell Jane Doe that she is dismissed";
    let [request, call, agent] = turn(secret, 1, 0, "Hello?");
    let spans = [
        request
            .with("gen_ai.request.model", secret)
            .with("error.type", secret)
            .with("name", secret),
        call.call(secret, secret).with("name", secret).tokens(5, 5),
        scored(agent, 0.0, secret)
            .with("gen_ai.agent.name", secret)
            .with("note", secret),
    ];
    for command in [
        "report",
        "report --json",
        "report --json --by model,tool,agent,error,score,note",
        "export --out - --column note,score",
        "export --out - --table calls",
        "export --out - --table turns",
        "export --out - --table scores",
    ] {
        let ran = run(&spans, &command.split(' ').collect::<Vec<_>>());
        assert_has(&ran.stdout, &["hidden-"]);
        assert!(!ran.stdout.contains("Jane"), "{command}: {}", ran.stdout);
    }
}
