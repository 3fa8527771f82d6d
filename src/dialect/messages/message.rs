//! One message: who speaks, and its parts.

use serde_json::{Value as Json, json};

use super::lenient::{decoded, member, opened};
use super::{Message, Part, Role, parts};
use crate::base::intern::Name;
use crate::base::text::clip;

const BODIES: [&str; 5] = ["parts", "content", "contents", "blocks", "text"];

/// `None` if the value is no message.
pub fn role_of(value: &Json) -> Option<Role> {
    if let Some(role) = member(value, &["role"]).and_then(Json::as_str) {
        return Some(named(role).unwrap_or_else(|| Role::Other(Name::new(&clip(role, 24)))));
    }
    // LangChain puts the role in the type, or in the class of a serialised message.
    if member(value, &["kwargs"]).is_some_and(|kwargs| kwargs.get("content").is_some()) {
        return named(value.get("id")?.as_array()?.last()?.as_str()?);
    }
    let kind = member(value, &["type"])?.as_str()?;
    value.get("content").and_then(|_| named(kind))
}

/// As `role_of`, but for the elements of a list of messages. There the Responses API has calls,
/// results and reasoning with no role.
pub fn role_in_list(value: &Json) -> Option<Role> {
    role_of(value).or_else(|| match parts::type_of(value).as_str() {
        "reasoning" => Some(Role::Assistant),
        kind if parts::is_answer_type(kind) => Some(Role::Tool),
        kind => parts::is_call_type(kind).then_some(Role::Assistant),
    })
}

/// Some emitters leave the calls out of an answer. If nothing else is in it, it is read as no message at all.
pub fn is_blank_answer(value: &Json) -> bool {
    role_of(value) == Some(Role::Assistant) && read(value, Role::Assistant).parts.is_empty()
}

/// A message that is written as `{"user": "Hi"}`.
pub fn under_its_role(value: &Json) -> Option<Message> {
    let members = value.as_object().filter(|members| members.len() == 1)?;
    let (key, body) = members.iter().next()?;
    if !matches!(key.as_str(), "system" | "user" | "assistant" | "tool") {
        return None;
    }
    let body = match body {
        Json::String(_) => body.clone(),
        Json::Array(parts) => parts.iter().map(decoded).collect(),
        _ => return None,
    };
    Some(read(&json!({"content": body}), named(key)?))
}

fn named(name: &str) -> Option<Role> {
    let name = name.to_lowercase();
    let name = name
        .rsplit('.')
        .next()?
        .trim_end_matches("chunk")
        .trim_end_matches("message");
    match name {
        "system" | "developer" => Some(Role::System),
        "user" | "human" => Some(Role::User),
        "assistant" | "ai" | "model" | "chatbot" | "tool-call" => Some(Role::Assistant),
        "tool" | "function" | "tool-response" | "tool_result" => Some(Role::Tool),
        _ => None,
    }
}

pub fn read(value: &Json, role: Role) -> Message {
    let value = value.get("id").and(value.get("kwargs")).unwrap_or(value);
    let body = member(value, &BODIES);
    let mut found = Vec::new();
    if let Some(Json::String(text)) = member(value, &["reasoning_content"]) {
        found.push(Part::Reasoning(text.clone()));
    }
    found.extend(body.map(body_parts).unwrap_or_default());
    add_listed_calls(value, &mut found);
    let is_result = |part: &Part| matches!(part, Part::Result { .. });
    if role == Role::Tool && !found.iter().any(is_result) {
        found = vec![Part::Result {
            id: parts::answered_id(value),
            value: body.cloned().unwrap_or_default(),
        }];
    }
    // Anthropic, Gemini and Bedrock return a tool's result as the user.
    let is_all_results = !found.is_empty() && found.iter().all(is_result);
    let has_call = found.iter().any(|part| matches!(part, Part::Call { .. }));
    let role = match role {
        _ if is_all_results => Role::Tool,
        // Only a model asks for tools, whatever its emitter calls it.
        Role::Other(_) if has_call => Role::Assistant,
        _ => role,
    };
    Message { role, parts: found }
}

/// Some emitters put a list of parts, as JSON text, where the words go.
fn body_parts(body: &Json) -> Vec<Part> {
    let mut found = Vec::new();
    for part in parts::read(body) {
        if let Part::Text(text) = &part
            && text.starts_with("[{")
        {
            let listed = parts::read(&opened(&text.as_str().into()));
            if !listed.iter().any(|part| matches!(part, Part::Data(_))) {
                found.extend(listed);
                continue;
            }
        }
        found.push(part);
    }
    found
}

/// Frameworks list a message's calls beside its body, often those that the body has too.
fn add_listed_calls(message: &Json, found: &mut Vec<Part>) {
    let keys = ["tool_calls", "toolCalls", "function_call"];
    let listed =
        member(message, &keys).or_else(|| member(message.get("additional_kwargs")?, &keys));
    let Some(listed) = listed.map(opened) else {
        return;
    };
    let id_of = |part: &Part| match part {
        Part::Call { id, .. } if !id.is_empty() => Some(id.clone()),
        _ => None,
    };
    let mut known: foldhash::HashSet<_> = found.iter().filter_map(id_of).collect();
    let calls = listed
        .as_array()
        .map_or(std::slice::from_ref(&*listed), Vec::as_slice);
    for call in calls
        .iter()
        .filter(|value| value.is_object())
        .map(parts::call)
    {
        if id_of(&call).is_none_or(|id| known.insert(id)) {
            found.push(call);
        }
    }
}
