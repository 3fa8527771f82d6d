//! Tables of spans and their verdicts, under both profiles. The expected values are model-labelled.

use serde_json::{Value as Json, json};
use tracetail::Options;
use tracetail::dialect::Vocabulary;

use crate::support::spans::{Span, lines};
use crate::support::{Folder, report};

/// The finding codes, with `Q` if a span is quarantined and `A` if a conversation is advisory.
fn verdict(spans: &[Span], strict: bool) -> String {
    let folder = Folder::new();
    let options = Options {
        vocabulary: Vocabulary {
            strict,
            ..Vocabulary::default()
        },
        ..Options::new([folder.write("spans", lines(spans))])
    };
    let snapshot = tracetail::load(&options, |_| {}).unwrap();
    let mut words: Vec<_> = report(&snapshot)["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect();
    // Most rows have calls and no request, which is not their subject.
    words.retain(|code| code != "request-missing");
    words.sort();
    words.dedup();
    words.extend(
        [("Q", snapshot.tally.quarantined), ("A", snapshot.advisory)]
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(word, _)| word.into()),
    );
    words.join(" ")
}

fn agent(trace: u64, ordinal: u64) -> Span {
    Span::new(trace, 1, 0, "invoke_agent", [100 * trace, 100 * trace + 90])
        .with("gen_ai.conversation.id", "c1")
        .with("gen_ai.turn.index", ordinal)
}

fn child(id: u64, parent: u64, operation: &str, attributes: Json) -> Span {
    let span = Span::new(1, id, parent, operation, [100 + id, 150 - id]);
    attributes
        .as_object()
        .unwrap()
        .iter()
        .fold(span, |span, (key, value)| span.with(key, value.clone()))
}

#[test]
fn one_span_under_a_sound_agent() {
    let call = "gen_ai.tool.call.id";
    let [input, output] = ["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"];
    // Its operation and attributes, the default verdict, and the strict one.
    let table = [
        (
            "chat",
            json!({input: 9, output: 1, "gen_ai.system": "openai", "gen_ai.request.model": "m", "gen_ai.response.finish_reasons": ["stop"]}),
            "",
            "",
        ),
        (
            "embeddings",
            json!({input: 9, output: 1, "gen_ai.response.model": "m"}),
            "",
            "",
        ),
        (
            "execute_tool",
            json!({call: "k", "gen_ai.tool.name": "t", "gen_ai.tool.description": "d", "gen_ai.agent.id": "a"}),
            "",
            "",
        ),
        ("create_agent", json!({"gen_ai.agent.name": "a"}), "", ""),
        ("POST", json!({"http.request.method": "POST"}), "", ""),
        (
            "execute_tool",
            json!({call: "k", input: 9, output: 1}),
            "cross-family Q",
            "cross-family Q",
        ),
        (
            "execute_tool",
            json!({call: "k", "gen_ai.request.model": "m"}),
            "cross-family Q",
            "cross-family Q",
        ),
        (
            "chat",
            json!({input: 9, output: 1, "gen_ai.tool.name": "t"}),
            "cross-family Q",
            "cross-family Q",
        ),
        (
            "chat",
            json!({input: 9, output: 1, call: "k"}),
            "misplaced-call-id Q",
            "cross-family misplaced-call-id Q",
        ),
        (
            "chat",
            json!({input: 9, output: 1, "gen_ai.response.id": "r"}),
            "",
            "cross-family Q",
        ),
        (
            "chat",
            json!({input: 9, output: 1, "gen_ai.provider.name": "openai"}),
            "",
            "cross-family Q",
        ),
        (
            "execute_tool",
            json!({call: "k", "gen_ai.tool.call.arguments": "{}"}),
            "",
            "cross-family Q",
        ),
        (
            "create_agent",
            json!({"gen_ai.request.model": "m"}),
            "",
            "cross-family Q",
        ),
        (
            "POST",
            json!({"gen_ai.system": "openai"}),
            "",
            "missing-operation Q",
        ),
        (
            "POST",
            json!({"gen_ai.request.model": "m"}),
            "missing-operation Q",
            "missing-operation Q",
        ),
        (
            "POST",
            json!({"gen_ai.conversation.id": "c1"}),
            "",
            "missing-operation Q",
        ),
        (
            "POST",
            json!({"gen_ai.system": "openai", "openinference.span.kind": "CHAIN"}),
            "",
            "missing-operation Q",
        ),
        (
            "rerank",
            json!({}),
            "unknown-operation",
            "unknown-operation Q",
        ),
        (
            "generate_content",
            json!({input: 9, output: 1}),
            "",
            "unknown-operation Q",
        ),
        ("execute_tool", json!({}), "no-call-id A", "no-call-id A"),
        (
            "invoke_agent",
            json!({}),
            "",
            "no-conversation-id no-turn-ordinal A",
        ),
        ("chat", json!({}), "usage-missing", "usage-missing"),
        (
            "chat",
            json!({input: 9, output: 1, "droppedAttributesCount": 3}),
            "attributes-dropped",
            "attributes-dropped",
        ),
        (
            "chat",
            json!({input: 9, output: 1, "gen_ai.response.finish_reasons": ["length"]}),
            "output-truncated",
            "output-truncated",
        ),
    ];
    for (operation, attributes, default, strict) in table {
        let spans = [child(2, 1, operation, attributes.clone()), agent(1, 0)];
        assert_eq!(
            [false, true].map(|is_strict| verdict(&spans, is_strict)),
            [default, strict],
            "{operation} {attributes}"
        );
    }
}

#[test]
fn shapes_of_trees_and_conversations() {
    let tool = |id, parent, call: &str| {
        child(
            id,
            parent,
            "execute_tool",
            json!({"gen_ai.tool.call.id": call}),
        )
    };
    let again =
        |id: u64| tool(id, 1, &id.to_string()).with("gen_ai.tool.call.arguments", r#"{"q": 1}"#);
    let request = child(2, 1, "chat", json!({})).tokens(9, 1);
    let table = [
        (
            vec![tool(2, 1, "k"), tool(3, 1, "k"), agent(1, 0)],
            "retry",
            "retry",
        ),
        (
            vec![tool(3, 2, "k"), child(2, 1, "POST", json!({})), agent(1, 0)],
            "",
            "orphan",
        ),
        (
            vec![agent(1, 0), tool(2, 1, "k")],
            "export-reordered",
            "export-reordered A",
        ),
        (
            vec![tool(2, 1, "k").with("gen_ai.conversation.id", "c1")],
            "no-turn-ordinal orphan A",
            "no-turn-ordinal orphan A",
        ),
        (
            vec![request.clone(), agent(1, 0).tokens(9, 1)],
            "usage-repeated",
            "cross-family Q",
        ),
        (
            vec![request, agent(1, 0).tokens(90, 1)],
            "usage-repeated usage-unexplained",
            "cross-family usage-unexplained Q",
        ),
        (vec![agent(1, 0), agent(2, 2)], "ordinal-gap", "ordinal-gap"),
        (
            vec![agent(1, 0), agent(2, 0)],
            "ordinal-conflict A",
            "ordinal-conflict A",
        ),
        (
            vec![agent(1, 1), agent(2, 0)],
            "ordinal-conflict A",
            "ordinal-conflict A",
        ),
        (
            vec![agent(1, 0).with("parent_span_id", format!("{:016x}", 1))],
            "parent-cycle A",
            "parent-cycle A",
        ),
        (
            vec![again(2), again(3), again(4), agent(1, 0)],
            "tool-loop",
            "cross-family tool-loop Q",
        ),
    ];
    for (at, (spans, default, strict)) in table.into_iter().enumerate() {
        assert_eq!(
            [false, true].map(|is_strict| verdict(&spans, is_strict)),
            [default, strict],
            "row {at}"
        );
    }
}
