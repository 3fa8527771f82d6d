//! The body of OpenAI's Chat Completions.

use serde_json::{Value as Json, json};

use super::{BodyParts, Tool, result_text, words_of};
use crate::answer::content::{Message, Part, Role, decoded};
use crate::base::text::unquoted;

const SETTINGS: [(&str, &str); 8] = [
    ("max_tokens", "max_completion_tokens"),
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("frequency_penalty", "frequency_penalty"),
    ("presence_penalty", "presence_penalty"),
    ("stop_sequences", "stop"),
    ("seed", "seed"),
    ("choice.count", "n"),
];

pub(super) fn body(prompt: &BodyParts<'_>) -> Json {
    let mut body = prompt.body_with(&SETTINGS);
    let mut messages = Vec::new();
    // The Responses API has an item for each call, and this API wants one message for all.
    for same in prompt
        .content
        .input
        .chunk_by(|a, b| a.role == Role::Assistant && b.role == a.role)
    {
        add(same, &mut messages);
    }
    body.insert("messages".into(), messages.into());
    let tools: Vec<_> = prompt.tools().iter().map(tool).collect();
    if !tools.is_empty() {
        body.insert("tools".into(), tools.into());
    }
    body.into()
}

fn add(same: &[Message], messages: &mut Vec<Json>) {
    let (mut words, mut calls) = (Vec::new(), Vec::new());
    for part in same.iter().flat_map(|message| &message.parts) {
        match part {
            Part::Call {
                id,
                name,
                arguments,
            } => {
                // A span's spacing is its emitter's, and clients send them compact.
                let arguments = match decoded(arguments) {
                    Json::Null => "{}".into(),
                    given => unquoted(&given),
                };
                calls.push(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}));
            }
            Part::Result { id, value } => {
                messages.push(
                    json!({"role": "tool", "tool_call_id": id, "content": result_text(value)}),
                );
            }
            _ => words.extend(words_of(part)),
        }
    }
    let content = match &words[..] {
        [] if calls.is_empty() => return,
        [] => Json::Null,
        [only] => only.as_str().into(),
        several => several
            .iter()
            .map(|text| json!({"type": "text", "text": text}))
            .collect(),
    };
    let role = match same[0].role {
        Role::System | Role::Assistant => same[0].role,
        _ => Role::User,
    };
    let mut message = json!({"role": role, "content": content});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    messages.push(message);
}

fn tool(tool: &Tool<'_>) -> Json {
    let mut function = json!({"name": tool.name});
    if let Some(description) = tool.description {
        function["description"] = description.clone();
    }
    function["parameters"] = tool.schema.clone();
    if let Some(strict) = tool.strict {
        function["strict"] = strict.clone();
    }
    json!({"type": "function", "function": function})
}
