//! Messages in the shapes of the conventions, OpenAI, Anthropic, Gemini, Bedrock, LangChain and Vercel.

use serde_json::Value as Json;

use super::lenient::{decoded, split};
use super::{Message, Part, Role};
use crate::base::text::unquoted;
use crate::base::units::bytes;

/// Wrappers within wrappers end here, and what is left is shown as data.
const DEPTH: usize = 8;

/// Members that hold the messages of a request, a response or a framework's state.
const WRAPPERS: [&str; 15] = [
    "messages",
    "contents",
    "choices",
    "candidates",
    "generations",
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
];

/// The first member with one of these keys that is not null.
pub fn member<'j>(value: &'j Json, keys: &[&str]) -> Option<&'j Json> {
    keys.iter()
        .find_map(|key| value.get(key).filter(|found| !found.is_null()))
}

fn text_of(value: &Json, keys: &[&str]) -> String {
    member(value, keys).map(unquoted).unwrap_or_default()
}

/// What has no role of its own is given `role`.
pub fn read(value: &Json, role: Role) -> Vec<Message> {
    let (value, rest) = split(value);
    let mut messages = Vec::new();
    if !collect(&value, role, DEPTH, &mut messages) {
        messages = vec![Message {
            role,
            parts: parts(&value, DEPTH),
        }];
    }
    if let Some(last) = messages.last_mut().filter(|_| !rest.is_empty()) {
        last.parts
            .push(Part::Text(format!("{rest} (cut short or not JSON)")));
    }
    messages.retain(|message| !message.parts.is_empty());
    messages
}

pub fn role_of(value: &Json) -> Option<Role> {
    let name = member(value, &["role"])
        .or_else(|| value.get("content").and(value.get("type")))?
        .as_str()?
        .to_lowercase();
    match name.trim_start_matches("messagerole.") {
        "system" | "developer" => Some(Role::System),
        "user" | "human" => Some(Role::User),
        "assistant" | "ai" | "model" | "aimessagechunk" | "tool-call" => Some(Role::Assistant),
        "tool" | "function" | "tool-response" => Some(Role::Tool),
        _ => value.get("role").map(|_| Role::User),
    }
}

/// Returns whether the value held any message.
fn collect(value: &Json, role: Role, depth: usize, into: &mut Vec<Message>) -> bool {
    let Some(depth) = depth.checked_sub(1) else {
        return false;
    };
    match (value, role_of(value)) {
        (Json::Array(elements), _) => {
            let (before, mut is_found) = (into.len(), false);
            for element in elements {
                if collect(element, role, depth, into) {
                    is_found = true;
                } else {
                    into.push(Message {
                        role,
                        parts: parts(element, depth),
                    });
                }
            }
            into.truncate(if is_found { into.len() } else { before });
            is_found
        }
        (_, Some(role)) => {
            into.push(message(value, role));
            true
        }
        (Json::Object(_), None) => {
            let system = member(value, &["system", "system_instruction", "instructions"])
                .or_else(|| value.get("config")?.get("system_instruction"));
            let before = into.len();
            into.extend(system.map(|system| Message {
                role: Role::System,
                parts: parts(system, depth),
            }));
            let mut inner = WRAPPERS
                .iter()
                .chain(&["content"])
                .filter_map(|key| Some((*key, value.get(key)?)));
            let is_found = inner.any(|(key, inner)| match decoded(inner) {
                Json::String(text) if matches!(key, "prompt" | "input" | "task" | "output") => {
                    into.push(Message {
                        role,
                        parts: vec![Part::Text(text)],
                    });
                    true
                }
                inner => collect(&inner, role, depth, into),
            });
            into.truncate(if is_found { into.len() } else { before });
            is_found
        }
        _ => false,
    }
}

pub fn message(value: &Json, role: Role) -> Message {
    let body = member(value, &["parts", "content", "contents", "text"]);
    let mut found: Vec<_> = member(value, &["reasoning_content"])
        .and_then(Json::as_str)
        .map(|text| Part::Reasoning(text.into()))
        .into_iter()
        .collect();
    // Some emitters put a list of parts, as JSON text, where the words go.
    let listed = body
        .map(decoded)
        .filter(Json::is_array)
        .map(|list| parts(&list, DEPTH));
    let listed = listed.filter(|parts| {
        !parts.iter().any(|part| matches!(part, Part::Data(_)))
            && body.is_some_and(|body| body.as_str().is_some_and(|text| text.starts_with("[{")))
    });
    found.extend(
        listed
            .or_else(|| body.map(|body| parts(body, DEPTH)))
            .unwrap_or_default(),
    );
    let calls = member(value, &["tool_calls", "toolCalls", "function_call"])
        .map(decoded)
        .unwrap_or_default();
    let calls = calls
        .as_array()
        .map_or(std::slice::from_ref(&calls), Vec::as_slice);
    found.extend(calls.iter().filter(|value| value.is_object()).map(call));
    let is_result = |part: &Part| matches!(part, Part::Result { .. });
    if role == Role::Tool && !found.iter().any(is_result) {
        found = vec![Part::Result {
            id: text_of(value, &["tool_call_id", "id"]),
            value: body.map(result).unwrap_or_default(),
        }];
    }
    // Anthropic, Gemini and Bedrock return a tool's result as the user.
    Message {
        role: if !found.is_empty() && found.iter().all(is_result) {
            Role::Tool
        } else {
            role
        },
        parts: found,
    }
}

fn call(value: &Json) -> Part {
    let value = value.get("tool_call").unwrap_or(value);
    let function = member(value, &["function", "server_tool_call"])
        .filter(|inner| inner.get("name").is_some())
        .unwrap_or(value);
    let arguments = member(
        function,
        &["arguments", "args", "input", "server_tool_call"],
    )
    .map(decoded)
    .unwrap_or_default();
    Part::Call {
        id: text_of(value, &["call_id", "id", "toolCallId", "toolUseId"]),
        name: text_of(function, &["name", "toolName"]),
        arguments,
    }
}

/// A tool's result without the envelopes that frameworks put it in.
pub fn result(value: &Json) -> Json {
    let mut value = decoded(value);
    for _ in 0..DEPTH {
        let size = value.as_object().map_or(0, serde_json::Map::len);
        let kind = value.get("type").and_then(Json::as_str);
        let inner = match (&value, kind) {
            (Json::Array(only), _)
                if only.len() == 1 && member(&only[0], &["text", "json"]).is_some() =>
            {
                only.first()
            }
            (_, Some("constructor")) => value.get("kwargs"),
            (_, Some("tool")) => member(&value, &["data", "content"]),
            (_, Some("text" | "json" | "error-text")) if size == 2 => {
                member(&value, &["text", "value"])
            }
            _ if size == 1 => member(&value, &["text", "json"]),
            _ => value.get("kwargs").and(value.get("output")),
        };
        match inner {
            Some(inner) => value = decoded(inner),
            None => break,
        }
    }
    value
}

fn parts(value: &Json, depth: usize) -> Vec<Part> {
    match value {
        Json::Null => Vec::new(),
        Json::String(text) if text.is_empty() => Vec::new(),
        Json::String(text) => {
            vec![if text.starts_with("data:") {
                media(value, "file")
            } else {
                Part::Text(text.clone())
            }]
        }
        Json::Array(elements) if depth > 0 => elements
            .iter()
            .flat_map(|element| parts(element, depth - 1))
            .collect(),
        _ => part(value.get("message_content").unwrap_or(value))
            .into_iter()
            .collect(),
    }
}

fn part(value: &Json) -> Option<Part> {
    let answer = |value: &Json| Part::Result {
        id: text_of(
            value,
            &["tool_use_id", "call_id", "id", "toolCallId", "toolUseId"],
        ),
        value: member(
            value,
            &[
                "response",
                "result",
                "output",
                "content",
                "server_tool_call_response",
            ],
        )
        .map(result)
        .unwrap_or_default(),
    };
    let words = member(value, &["content", "text", "thinking"])
        .and_then(Json::as_str)
        .map(str::to_owned);
    let kind = value
        .get("type")
        .and_then(Json::as_str)
        .unwrap_or_default()
        .replace('-', "_");
    Some(match (kind.as_str(), words) {
        ("tool_call" | "tool_use" | "function_call" | "function" | "server_tool_call", _) => {
            call(value)
        }
        (
            "tool_call_response"
            | "tool_result"
            | "function_call_output"
            | "server_tool_call_response",
            _,
        ) => answer(value),
        (
            "blob" | "file" | "uri" | "binary" | "image" | "image_url" | "input_image"
            | "input_audio" | "audio" | "document",
            _,
        ) => media(value, &kind),
        (_, Some(text)) if text.is_empty() => return None,
        ("reasoning" | "thinking", Some(text)) => Part::Reasoning(text),
        ("", Some(text)) if value.get("thought") == Some(&Json::Bool(true)) => {
            Part::Reasoning(text)
        }
        ("" | "text" | "input_text" | "output_text", Some(text)) => Part::Text(text),
        _ => {
            let inner = |keys| member(value, keys);
            let thought = || {
                value
                    .pointer("/reasoningContent/reasoningText/text")?
                    .as_str()
            };
            (inner(&["toolUse", "function_call", "functionCall"]).map(call))
                .or_else(|| {
                    inner(&["toolResult", "function_response", "functionResponse"]).map(answer)
                })
                .or_else(|| {
                    inner(&["inline_data", "inlineData", "image", "document"])
                        .map(|inner| media(inner, "file"))
                })
                .or_else(|| thought().map(|text| Part::Reasoning(text.into())))
                .or_else(|| value.get("toolName").map(|_| call(value)))
                .unwrap_or_else(|| Part::Data(value.clone()))
        }
    })
}

fn media(value: &Json, kind: &str) -> Part {
    let holders = [
        "source",
        "image_url",
        "image",
        "input_audio",
        "content",
        "data",
        "bytes",
        "url",
        "uri",
        "file_id",
    ];
    let layers: Vec<_> = std::iter::successors(Some(value), |outer| member(outer, &holders))
        .take(DEPTH)
        .collect();
    let payload = layers
        .last()
        .and_then(|inner| inner.as_str())
        .unwrap_or_default();
    let (header, data) = payload
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','))
        .unwrap_or(("", payload));
    let declared = layers.iter().find_map(|layer| {
        member(
            layer,
            &[
                "modality",
                "mime_type",
                "mimeType",
                "media_type",
                "mediaType",
            ],
        )?
        .as_str()
    });
    let family = declared
        .unwrap_or(header)
        .split(['/', ';'])
        .next()
        .filter(|family| !family.is_empty());
    let family = family.unwrap_or(kind.trim_start_matches("input_").trim_end_matches("_url"));
    Part::Media(match data {
        "" => family.into(),
        _ if data.contains(':') || value.get("file_id").is_some() => format!("{family}, {data}"),
        _ => format!("{family}, {}", bytes(data.len() as u64 * 3 / 4)),
    })
}
