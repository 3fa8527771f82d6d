//! The body of Anthropic's Messages.

use serde_json::{Value as Json, json};

use super::{BodyParts, Tool, result_text, words_of};
use crate::answer::content::{Message, Part, Role, decoded};
use crate::answer::prompt::system_prompt;

const SETTINGS: [(&str, &str); 5] = [
    ("max_tokens", "max_tokens"),
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("top_k", "top_k"),
    ("stop_sequences", "stop_sequences"),
];
/// The API requires a limit, whether or not the span has it.
const USUAL_MAX_TOKENS: u32 = 4096;

pub(super) fn body(prompt: &BodyParts<'_>) -> Json {
    let (mut body, content) = (prompt.body_with(&SETTINGS), prompt.content);
    body.entry("max_tokens").or_insert(USUAL_MAX_TOKENS.into());
    if !content.system().is_empty() {
        body.insert("system".into(), system_prompt(content).into());
    }
    // There are two roles, and they take turns.
    let is_answer = |message: &Message| message.role == Role::Assistant;
    let mut messages = Vec::new();
    for same in
        content.input[content.system().len()..].chunk_by(|a, b| is_answer(a) == is_answer(b))
    {
        let blocks: Vec<_> = same
            .iter()
            .flat_map(|message| &message.parts)
            .filter_map(block)
            .collect();
        if !blocks.is_empty() {
            let role = if is_answer(&same[0]) {
                "assistant"
            } else {
                "user"
            };
            messages.push(json!({"role": role, "content": blocks}));
        }
    }
    body.insert("messages".into(), messages.into());
    let tools: Vec<_> = prompt.tools().iter().map(tool).collect();
    if !tools.is_empty() {
        body.insert("tools".into(), tools.into());
    }
    body.into()
}

fn block(part: &Part) -> Option<Json> {
    Some(match part {
        Part::Call {
            id,
            name,
            arguments,
        } => {
            let input = Some(decoded(arguments))
                .filter(Json::is_object)
                .unwrap_or_else(|| json!({}));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
        Part::Result { id, value } => {
            json!({"type": "tool_result", "tool_use_id": id, "content": result_text(value)})
        }
        _ => json!({"type": "text", "text": words_of(part)?}),
    })
}

fn tool(tool: &Tool<'_>) -> Json {
    let mut definition = json!({"name": tool.name});
    if let Some(description) = tool.description {
        definition["description"] = description.clone();
    }
    definition["input_schema"] = tool.schema.clone();
    definition
}
