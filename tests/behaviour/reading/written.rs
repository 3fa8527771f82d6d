//! What the product writes: OTLP that reads back to the same figures, and outputs that hold no private text.

use serde_json::{Value as Json, json};

use crate::support::spans::{Span, lines, turn};
use crate::support::{Folder, assert_lacks, data, load, report};

fn figures(paths: &[impl AsRef<std::path::Path>]) -> Json {
    let totals = &report(&load(paths))["totals"];
    let keys = [
        "llm_calls",
        "input_tokens",
        "output_tokens",
        "cost_usd",
        "is_lower_bound",
    ];
    json!(keys.map(|key| &totals[key]))
}

#[test]
fn otlp_without_content_keeps_what_the_price_depends_on() {
    let usage = json!({"input_tokens": 10, "output_tokens": 5, "cache_creation_input_tokens": 9000,
        "cache_creation": {"ephemeral_1h_input_tokens": 9000}});
    for members in [
        json!({"openai.response.service_tier": "flex", "gen_ai.request.model": "gpt-5"}),
        json!({"gen_ai.request.model": "home-made", "gen_ai.usage.cost": 0.25}),
        json!({"gen_ai.request.model": "llama-3.3-70b-versatile", "server.address": "https://api.groq.com/openai/v1?key=secret"}),
        json!({"gen_ai.request.model": "claude-sonnet-4-5", "langfuse.observation.usage_details": usage.to_string(),
            "gen_ai.usage.input_tokens": null, "gen_ai.usage.output_tokens": null}),
    ] {
        let folder = Folder::new();
        let mut spans = turn("c1", 1, 0, "Hello?");
        spans[0]
            .0
            .as_object_mut()
            .unwrap()
            .extend(members.as_object().unwrap().clone());
        let input = folder.write("spans", lines(&spans));
        folder.run(&["show", "c1", "spans", "--no-content", "--out", "bare"]);
        assert_eq!(
            figures(&[folder.path("bare")]),
            figures(&[input]),
            "{members}"
        );
        assert_lacks(&folder.read("bare"), &["secret"]);
    }
}

#[test]
fn a_coding_agents_spans_and_log_records_count_once_after_a_split() {
    let folder = Folder::new();
    let input = data("coding-agents/gemini-cli/telemetry-outfile");
    folder.run(&[
        "split",
        &input,
        "--accepted",
        "accepted",
        "--dead-letter",
        "dead",
    ]);
    assert_eq!(
        figures(&[folder.path("accepted"), folder.path("dead")]),
        figures(&[input])
    );
}

/// A sentence stands wherever an emitter has a name, an id or a key, and most rules are broken.
fn spans_with_private_text() -> String {
    const PRIVATE: &str = "tell me about the divorce of Jane";
    let private = |span: Span, keys: &[&str]| {
        let keys = keys.iter().chain(&["name", "traceState", "status_message"]);
        keys.fold(span, |span, key| span.with(key, PRIVATE))
    };
    let span = |id, parent, operation| Span::new(1, id, parent, operation, [id, 100]);
    let of_agent = [
        "gen_ai.conversation.id",
        "gen_ai.agent.name",
        "gen_ai.agent.id",
    ];
    let of_request = [
        "gen_ai.request.model",
        "gen_ai.provider.name",
        "gen_ai.response.id",
        "server.address",
    ];
    let of_call = [
        "gen_ai.tool.name",
        "gen_ai.tool.call.id",
        "gen_ai.tool.call.arguments",
        "error.type",
    ];
    let mut spans = vec![
        private(span(1, 0, "invoke_agent"), &of_agent).with("scope", PRIVATE),
        private(span(2, 1, "chat"), &of_request)
            .tokens(9, 9)
            .says(PRIVATE, PRIVATE),
        private(span(3, 1, PRIVATE), &["span_id"]),
        private(span(4, 99, "POST"), &of_call).with(&format!("gen_ai.tool.{PRIVATE}"), 1),
    ];
    spans.extend((5..13).map(|id| private(span(id, 1, "execute_tool"), &of_call)));
    lines(&spans)
}

#[test]
fn no_output_without_content_has_private_text() {
    let folder = Folder::new();
    folder.write("spans", spans_with_private_text());
    folder.write("other", lines(&turn("c1", 2, 0, "Hello?")));
    for command in [
        "report spans",
        "report spans --json --by model,tool,agent,error",
        "check spans --never failed",
        "check spans --json --profile strict",
        "check spans --junit -",
        "export spans --out -",
        "export spans --table calls --out -",
        "triage spans --no-content",
        "triage spans --no-content --json",
        "diff other spans --no-content",
        "diff other spans --no-content --json",
        "show latest spans --no-content",
        "show latest spans --no-content --json",
        "show latest spans --no-content --outline",
        "show latest spans --no-content --format html",
        "show latest spans --no-content --format otlp",
    ] {
        let ran = folder.run(&Vec::from_iter(command.split(' ')));
        assert!(
            ran.status < 2 && !ran.stdout.is_empty(),
            "{command}: {}",
            ran.stderr
        );
        assert!(!ran.stdout.contains("Jane"), "{command}: {}", ran.stdout);
    }
}
