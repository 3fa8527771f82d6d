//! Takes messages, arguments and results out of the envelopes that frameworks put them in.

use serde_json::Value as Json;

use super::lenient::{decoded, member, opened, split};
use super::{Message, Part, Role, message, parts};
use crate::dialect::literal;
use crate::ingest::format::Value;

/// Envelopes within envelopes end here, and what is left is shown as data.
pub const DEPTH: usize = 8;

/// Members that hold the messages of a request, a response or a framework's state.
const HOLDERS: [&str; 19] = [
    "messages",
    "contents",
    "choices",
    "candidates",
    "generations",
    "replies",
    "message",
    "kwargs",
    "data",
    "inputs",
    "outputs",
    "input",
    "output",
    "update",
    "prompt",
    "task",
    "response",
    "body",
    "content",
];
/// Those of them that may hold bare words.
const HOLDERS_OF_WORDS: [&str; 6] = ["prompt", "input", "task", "output", "contents", "response"];
const SYSTEM_PROMPTS: [&str; 4] = [
    "system",
    "system_instruction",
    "systemInstruction",
    "instructions",
];

/// The messages in a value. What has no role of its own is given `role`.
pub fn messages(value: &Json, role: Role) -> Vec<Message> {
    let (value, rest) = split(value);
    let value = untagged(&value);
    let mut found = collect(value, role, DEPTH).unwrap_or_else(|| {
        let parts = match part_of_repr(value) {
            Some(part) if role == Role::Assistant => vec![part],
            _ => parts::read(value),
        };
        vec![Message { role, parts }]
    });
    if !rest.is_empty()
        && let Some(last) = found.last_mut()
    {
        last.parts
            .push(Part::Text(format!("{rest} (cut short or not JSON)")));
    }
    found.retain(|message| !message.parts.is_empty());
    found
}

/// Some emitters say what type each value has, as in `{"type": "json", "value": …}`.
fn untagged(value: &Json) -> &Json {
    let is_tagged = value.as_object().is_some_and(|members| members.len() == 2)
        && matches!(
            parts::type_of(value).as_str(),
            "chat_messages" | "json" | "list" | "raw" | "text"
        );
    member(value, &["value"])
        .filter(|_| is_tagged)
        .unwrap_or(value)
}

/// Some emitters have only the Python repr of a response, such as `Response(text='Hi', …)`. Its words,
/// or else all of it as data; `None` if the value is no repr.
fn part_of_repr(value: &Json) -> Option<Part> {
    let text = value.as_str()?;
    let (class, members) = text.split_once('(')?;
    let is_name = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|sign| sign.is_alphanumeric() || sign == '_')
    };
    if !is_name(class) || !is_name(members.split_once('=')?.0.trim_start()) {
        return None;
    }
    let arena = bumpalo::Bump::new();
    let words = literal::member(Value::of_text(text, &arena), &["text"], &arena);
    Some(if words.is_set() {
        Part::Text(words.text().into())
    } else {
        Part::Data(value.clone())
    })
}

/// `None` if the value holds no message.
fn collect(value: &Json, role: Role, depth: usize) -> Option<Vec<Message>> {
    let depth = depth.checked_sub(1)?;
    if let Some(role) = message::role_of(value) {
        return Some(vec![message::read(value, role)]);
    }
    if let Some(message) = message::under_its_role(value) {
        return Some(vec![message]);
    }
    match value {
        Json::Array(elements) => in_list(elements, role, depth),
        Json::Object(_) => in_envelope(value, role, depth),
        _ => None,
    }
}

fn in_list(elements: &[Json], role: Role, depth: usize) -> Option<Vec<Message>> {
    let (mut found, mut has_message) = (Vec::new(), false);
    for written in elements {
        // An attribute can only list strings, so each message may be JSON text.
        let element = &*opened(written);
        let bare_role =
            message::role_in_list(element).filter(|_| message::role_of(element).is_none());
        let inner = match bare_role {
            Some(_) => None,
            None => collect(element, role, depth),
        };
        has_message |= inner.is_some() || bare_role.is_some();
        found.extend(inner.unwrap_or_else(|| {
            let (role, parts) = (bare_role.unwrap_or(role), parts::read(element));
            vec![Message { role, parts }]
        }));
    }
    has_message.then_some(found)
}

fn in_envelope(envelope: &Json, role: Role, depth: usize) -> Option<Vec<Message>> {
    let inside = |key: &&str| match &*opened(member(envelope, &[key])?) {
        Json::String(text) if HOLDERS_OF_WORDS.contains(key) => {
            let parts = vec![Part::Text(text.clone())];
            Some(vec![Message { role, parts }])
        }
        inner => collect(inner, role, depth),
    };
    // A decorator records a function's arguments, and an agent's first is the question.
    let first_argument = || {
        let parts = vec![Part::Text(
            member(envelope, &["args"])?.get(0)?.as_str()?.into(),
        )];
        Some(vec![Message { role, parts }])
    };
    let mut found = HOLDERS.iter().find_map(inside).or_else(first_argument)?;
    let system = member(envelope, &SYSTEM_PROMPTS)
        .or_else(|| member(envelope.get("config")?, &SYSTEM_PROMPTS));
    // A response of the Responses API repeats its request's instructions.
    if role != Role::Assistant
        && let Some(system) = system
    {
        let parts = parts::read(system.get("parts").unwrap_or(system));
        found.insert(
            0,
            Message {
                role: Role::System,
                parts,
            },
        );
    }
    Some(found)
}

/// The tool definitions that a request's body has.
pub fn definitions_in(request: &Json) -> Option<Json> {
    // A bare list of messages has none, and is long.
    if request.as_str().is_some_and(|text| text.starts_with('[')) {
        return None;
    }
    let request = opened(request);
    let pointers = ["/tools", "/config/tools", "/toolConfig/tools"];
    pointers
        .iter()
        .find_map(|pointer| request.pointer(pointer).filter(|tools| tools.is_array()))
        .cloned()
}

/// A list with one definition for each tool.
pub fn definitions(listed: &Json) -> Json {
    let Json::Array(tools) = &*opened(listed) else {
        return decoded(listed);
    };
    let mut found = Vec::new();
    for tool in tools {
        let tool = decoded(tool.pointer("/tool/json_schema").unwrap_or(tool));
        match member(&tool, &["function_declarations", "functionDeclarations"]) {
            Some(Json::Array(declared)) => found.extend(declared.iter().cloned()),
            _ => found.push(tool),
        }
    }
    Json::Array(found)
}

/// A tool's arguments, without a decorator's `args` and `kwargs` or LangChain's callback data.
pub fn arguments(value: &Json) -> Json {
    let value = decoded(value);
    if let Some(text) = value.get("input_str") {
        return decoded(member(&value, &["inputs"]).unwrap_or(text));
    }
    if parts::type_of(&value) == "json" {
        return untagged(&value).clone();
    }
    inside_decorated(&value).unwrap_or(value)
}

/// A decorator records the `args` and `kwargs` of a function, and perhaps a switch of the framework beside them.
fn inside_decorated(value: &Json) -> Option<Json> {
    let members = value.as_object()?;
    let has_switches = members.contains_key("args") && members.contains_key("kwargs");
    let is_envelope = members
        .iter()
        .all(|(key, inner)| key == "args" || key == "kwargs" || has_switches && inner.is_boolean());
    if !is_envelope {
        return None;
    }
    let positional = match members.get("args") {
        Some(listed) => listed.as_array()?.as_slice(),
        None => &[],
    };
    match (positional, members.get("kwargs")) {
        ([], named) => named.cloned(),
        // JavaScript passes them all as one object.
        ([only], None) => Some(decoded(only)).filter(Json::is_object),
        _ => None,
    }
}

/// A tool's result.
pub fn result(value: &Json) -> Json {
    let mut value = decoded(value);
    for _ in 0..DEPTH {
        match inside_result(&value) {
            Some(inner) => value = decoded(inner),
            None => break,
        }
    }
    value
}

fn inside_result(value: &Json) -> Option<&Json> {
    let members = match value {
        Json::Array(list) if list.len() == 1 => return inside_result_part(&list[0]),
        Json::Object(members) => members,
        _ => return None,
    };
    match parts::type_of(value).as_str() {
        "constructor" => value.get("kwargs"),
        "tool" => member(value, &["data", "content"]),
        _ if members.len() == 1 => member(value, &["text", "json", "output"]),
        _ if members.contains_key("kwargs") => value.get("output"),
        // MCP's result.
        _ if members.contains_key("isError") => member(value, &["content"]),
        _ => inside_result_part(value),
    }
}

fn inside_result_part(part: &Json) -> Option<&Json> {
    let filled = part
        .as_object()?
        .values()
        .filter(|value| !value.is_null())
        .count();
    match parts::type_of(part).as_str() {
        "" if filled == 1 => member(part, &["text", "json"]),
        "text" | "json" | "error_text" | "input_text" if filled == 2 => {
            member(part, &["text", "value", "content"])
        }
        "tool_call_response" | "tool_result" => member(part, &["response", "result", "content"]),
        "" if message::role_of(part) == Some(Role::Tool) => member(part, &["parts", "content"]),
        _ => None,
    }
}
