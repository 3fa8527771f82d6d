//! Each provider's and framework's shapes, read into the same messages.

use serde_json::{Value as Json, json};

use super::{Content, Part, envelopes, of_record};
use crate::ingest::format::{Event, Record};

fn request(input: Json) -> Content {
    let mut record = Record::default();
    record
        .attributes
        .insert("gen_ai.input.messages".into(), input.to_string().into());
    of_record(&record, false)
}

/// One line for each part.
fn lines(content: &Content) -> Vec<String> {
    let mut lines = Vec::new();
    for message in &content.input {
        for part in &message.parts {
            let said = match part {
                Part::Text(text) | Part::Media(text) => text.clone(),
                Part::Reasoning(text) => format!("thinks {text}"),
                Part::Call {
                    id,
                    name,
                    arguments,
                } => format!("{id} {name} {arguments}"),
                Part::Result { id, value } => format!("{id} {value}"),
                Part::Data(value) => format!("data {value}"),
            };
            lines.push(format!("{}: {said}", message.role.name()));
        }
    }
    lines
}

const EXCHANGE: [&str; 4] = [
    "system: be brief",
    "user: hi",
    r#"assistant: c1 look {"q":1}"#,
    r#"tool: c1 {"a":2}"#,
];

#[test]
fn openai_chat() {
    let body = json!({"messages": [
        {"role": "developer", "content": "be brief"},
        {"role": "user", "content": "hi"},
        {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{\"q\":1}"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": "{\"a\":2}"}]});
    assert_eq!(lines(&request(body)), EXCHANGE);
}

#[test]
fn openai_responses_with_enciphered_reasoning() {
    let body = json!({"instructions": "be brief", "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "hi"}]},
        {"type": "reasoning", "summary": [], "encrypted_content": "gAAAA"},
        {"type": "function_call", "id": "fc1", "call_id": "c1", "name": "look", "arguments": "{\"q\":1}"},
        {"type": "function_call_output", "call_id": "c1", "output": "{\"a\":2}"}]});
    assert_eq!(lines(&request(body)), EXCHANGE);
}

#[test]
fn anthropic_under_langchain_has_each_call_once() {
    let call = json!({"type": "tool_use", "id": "c1", "name": "look", "input": {"q": 1}});
    let body = json!({"system": [{"type": "text", "text": "be brief"}], "messages": [
        {"type": "human", "content": "hi"},
        {"type": "ai", "content": [call], "tool_calls": [{"id": "c1", "name": "look", "args": {"q": 1}}, call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "{\"a\":2}"}]}]});
    assert_eq!(lines(&request(body)), EXCHANGE);
}

#[test]
fn gemini() {
    let body = json!({"systemInstruction": {"parts": [{"text": "be brief"}]}, "contents": [
        {"role": "user", "parts": [{"text": "hi"}]},
        {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "look", "args": {"q": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c1", "name": "look", "response": {"a": 2}}}]}]});
    assert_eq!(lines(&request(body)), EXCHANGE);
}

#[test]
fn bedrock() {
    let body = json!({"system": [{"text": "be brief"}, {"cachePoint": {"type": "default"}}], "messages": [
        {"role": "user", "content": [{"text": "hi"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "look", "input": {"q": 1}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"json": {"a": 2}}]}}]}]});
    assert_eq!(lines(&request(body)), EXCHANGE);
}

#[test]
fn a_value_that_is_tagged_with_its_type_is_read_without_the_tag() {
    let list = json!([{"role": "user", "content": "hi"}]);
    for (tag, value) in [("chat_messages", list), ("text", json!("hi"))] {
        assert_eq!(
            lines(&request(json!({"type": tag, "value": value}))),
            ["user: hi"]
        );
    }
    let tagged = json!({"type": "json", "value": {"city": "Lisbon"}});
    assert_eq!(envelopes::arguments(&tagged), json!({"city": "Lisbon"}));
    let own = json!({"type": "text", "value": "Dear Sir"});
    assert_eq!(envelopes::arguments(&own), own);
}

#[test]
fn messages_under_their_roles_each_as_json_text() {
    let call = json!({"tool_id": "c1", "tool_name": "look", "tool_arguments": "{\"q\":1}"});
    let list = [
        json!({"system": "be brief"}),
        json!({"user": "hi"}),
        json!({"assistant": [call]}),
    ];
    let texts = list.map(|message| message.to_string());
    assert_eq!(lines(&request(json!(texts))), EXCHANGE[..3]);
}

#[test]
fn words_that_are_a_list_of_parts_are_read_as_those() {
    let words = |text: &str| {
        lines(&request(
            json!([{"role": "user", "parts": [{"type": "text", "content": text}]}]),
        ))
    };
    assert_eq!(words(r#"[{"type":"text","text":"hi"}]"#), ["user: hi"]);
    assert_eq!(words(r#"[{"price":3}]"#), [r#"user: [{"price":3}]"#]);
}

#[test]
fn arguments_lose_a_frameworks_switch_and_a_list_of_one() {
    let own = json!({"city": "Lisbon"});
    let with_switch = json!({"args": [], "sanitize": true, "kwargs": own});
    assert_eq!(envelopes::arguments(&with_switch), own);
    assert_eq!(
        envelopes::arguments(&json!({"args": [own.to_string()]})),
        own
    );
    for kept in [
        json!({"args": ["-l"]}),
        json!({"function": "f", "args": [], "kwargs": own}),
    ] {
        assert_eq!(envelopes::arguments(&kept), kept);
    }
}

#[test]
fn an_unknown_role_keeps_its_name() {
    assert_eq!(
        lines(&request(json!([{"role": "critic", "content": "no"}]))),
        ["critic: no"]
    );
}

#[test]
fn langchains_serialised_messages_have_their_role_in_their_class() {
    let message = |class, kwargs| json!({"lc": 1, "type": "constructor", "id": ["messages", class], "kwargs": kwargs});
    let calls = json!([{"id": "c1", "name": "look", "args": {"q": 1}}]);
    let list = json!([
        message("SystemMessage", json!({"content": "be brief"})),
        message("HumanMessage", json!({"content": "hi"})),
        message(
            "AIMessageChunk",
            json!({"content": "", "tool_calls": calls})
        ),
        message(
            "ToolMessage",
            json!({"content": "{\"a\":2}", "tool_call_id": "c1"})
        )
    ]);
    assert_eq!(lines(&request(list)), EXCHANGE);
}

#[test]
fn whoever_asks_for_a_tool_is_the_assistant() {
    let message =
        json!({"role": "unknown", "tool_calls": [{"id": "c1", "name": "look", "args": {"q": 1}}]});
    assert_eq!(lines(&request(json!([message]))), EXCHANGE[2..3]);
}

#[test]
fn an_unknown_tracers_input_and_output_are_read() {
    let mut record = Record::default();
    record
        .attributes
        .insert("acme.tokens.input".into(), 7.into());
    record.attributes.insert(
        "acme.span.input".into(),
        r#"{"args": ["hi"], "kwargs": {}}"#.into(),
    );
    record.attributes.insert(
        "acme:output".into(),
        "Reply(id=3, blocks=[Block(text='hello')])".into(),
    );
    let content = of_record(&record, false);
    assert_eq!(
        (lines(&content), content.output[0].text()),
        (vec!["user: hi".into()], "hello".into())
    );
}

#[test]
fn definitions_among_the_messages_are_no_results() {
    let tool = json!({"type": "function", "function": {"name": "look", "parameters": {}}});
    let content =
        request(json!([{"role": "user", "content": "hi"}, {"role": "tool", "content": tool}]));
    assert_eq!(
        (lines(&content), content.definitions),
        (vec!["user: hi".into()], json!([tool]))
    );
}

#[test]
fn log_records_are_ordered_by_their_times() {
    let event = |time, text: &str| Event {
        name: "gen_ai.user.message".into(),
        time,
        attributes: serde_json::Map::new(),
        body: json!({"content": text}),
    };
    let record = Record {
        events: vec![event(2, "second"), event(1, "first")],
        ..Record::default()
    };
    assert_eq!(
        lines(&of_record(&record, false)),
        ["user: first", "user: second"]
    );
}

#[test]
fn results_lose_their_envelopes() {
    for wrapped in [
        json!({"output": {"type": "tool", "name": "look", "content": "{\"a\":2}"}}),
        json!({"type": "constructor", "kwargs": {"type": "tool", "content": "{\"a\":2}"}}),
        json!([{"type": "text", "content": "{\"a\":2}"}]),
        json!([{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": [{"json": {"a": 2}}]}]}]),
        json!({"content": [{"type": "text", "text": "{\"a\":2}"}], "isError": false}),
    ] {
        assert_eq!(envelopes::result(&wrapped), json!({"a": 2}), "{wrapped}");
    }
}

#[test]
fn arguments_lose_a_decorators_envelope_only() {
    assert_eq!(
        envelopes::arguments(&json!({"args": [], "kwargs": {"q": 1}})),
        json!({"q": 1})
    );
    let positional = json!({"args": [7], "kwargs": {"q": 1}});
    assert_eq!(envelopes::arguments(&positional), positional);
}
