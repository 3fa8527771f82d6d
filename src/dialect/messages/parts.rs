//! One part of a message, in the shape of any provider.

use serde_json::Value as Json;

use super::Part;
use super::envelopes::DEPTH;
use super::lenient::{member, text_of};
use crate::base::units::bytes;

const CALL_IDS: [&str; 9] = [
    "tool_use_id",
    "tool_id",
    "tool_call_id",
    "call_id",
    "callId",
    "toolCallId",
    "toolUseId",
    "id",
    "ref",
];

/// Each returns `None` for a part that is not of its shape.
const SHAPES: [fn(&Json) -> Option<Part>; 5] = [typed, gemini, bedrock, framework, untyped_words];

/// A message's body: words, one part, or lists of them.
pub fn read(body: &Json) -> Vec<Part> {
    let (mut parts, mut pending) = (Vec::new(), vec![body]);
    while let Some(value) = pending.pop() {
        match value {
            Json::Null => {}
            Json::String(text) if text.starts_with("data:") => parts.push(media(value, "file")),
            Json::String(text) => parts.push(Part::Text(text.clone())),
            Json::Array(elements) => pending.extend(elements.iter().rev()),
            _ => parts.push(part(value)),
        }
    }
    parts.retain(
        |part| !matches!(part, Part::Text(text) | Part::Reasoning(text) if text.is_empty()),
    );
    parts
}

fn part(value: &Json) -> Part {
    // OpenInference wraps each part, and keeps a call beside the wrapper.
    let value = match value.get("message_content") {
        Some(inner) if value.get("tool_call").is_none() => inner,
        _ => value,
    };
    let known = SHAPES.iter().find_map(|shape| shape(value));
    known.unwrap_or_else(|| Part::Data(value.clone()))
}

/// A part's own name for its kind, as in `tool_call`.
pub fn type_of(value: &Json) -> String {
    let named = member(value, &["type", "block_type", "part_kind"]).and_then(Json::as_str);
    named.unwrap_or_default().replace('-', "_")
}

/// The conventions, OpenAI's two APIs, Anthropic, LangChain and Vercel all give a part a type.
fn typed(value: &Json) -> Option<Part> {
    let words = || {
        member(value, &["content", "text", "thinking", "refusal"])?
            .as_str()
            .map(str::to_owned)
    };
    let kind = type_of(value);
    Some(match kind.as_str() {
        "text" | "input_text" | "output_text" | "refusal" => Part::Text(words()?),
        "reasoning" | "thinking" | "redacted_thinking" => {
            Part::Reasoning(words().unwrap_or_else(|| summary(value)))
        }
        "blob" | "file" | "uri" | "binary" | "image" | "image_url" | "input_image"
        | "input_audio" | "input_file" | "audio" | "document" => media(value, &kind),
        "function" => call(value),
        // .NET names a part by its class.
        _ if kind.ends_with("ReasoningContent") => {
            Part::Reasoning(text_of(&value["content"], &["text"]))
        }
        _ if is_answer_type(&kind) => answer(value),
        _ if is_call_type(&kind) => call(value),
        _ => return None,
    })
}

/// Providers name their own tools' calls freely, as in `web_search_call` and `mcp_tool_use`.
pub fn is_call_type(kind: &str) -> bool {
    kind.ends_with("_call") || kind.ends_with("tool_use")
}

pub fn is_answer_type(kind: &str) -> bool {
    let endings = [
        "_call_output",
        "_call_response",
        "_call_result",
        "tool_result",
        "tool_return",
        "tool_error",
    ];
    endings.iter().any(|ending| kind.ends_with(ending))
}

/// Reasoning whose words are enciphered has at most a summary.
fn summary(value: &Json) -> String {
    let pieces = value
        .get("summary")
        .and_then(Json::as_array)
        .into_iter()
        .flatten();
    let texts: Vec<_> = pieces
        .filter_map(|piece| piece.get("text").unwrap_or(piece).as_str())
        .collect();
    texts.join("\n")
}

fn gemini(value: &Json) -> Option<Part> {
    if let Some(inner) = member(value, &["function_call", "functionCall"]) {
        return Some(call(inner));
    }
    if let Some(inner) = member(value, &["function_response", "functionResponse"]) {
        return Some(answer(inner));
    }
    if let Some(inner) = member(
        value,
        &["inline_data", "inlineData", "file_data", "fileData"],
    ) {
        return Some(media(inner, "file"));
    }
    let is_thought = value.get("thought") == Some(&Json::Bool(true));
    is_thought.then(|| Part::Reasoning(text_of(value, &["text"])))
}

fn bedrock(value: &Json) -> Option<Part> {
    let (key, inner) = value.as_object()?.iter().next()?;
    Some(match key.as_str() {
        "toolUse" => call(inner),
        "toolResult" => answer(inner),
        "image" | "document" | "video" => media(inner, key),
        "reasoningContent" => Part::Reasoning(text_of(
            inner.get("reasoningText").unwrap_or(inner),
            &["text"],
        )),
        // It says where to cache, and moves from one request to the next.
        "cachePoint" => Part::Text(String::new()),
        _ => return None,
    })
}

/// OpenInference, Haystack, Genkit, Monocle and Vercel's older parts.
fn framework(value: &Json) -> Option<Part> {
    if let Some(inner) = member(value, &["tool_call_result", "toolResponse"]) {
        return Some(answer(inner));
    }
    let bare = || member(value, &["toolName", "tool_arguments"]).map(|_| value);
    member(value, &["tool_call", "toolRequest"])
        .or_else(bare)
        .map(call)
}

fn untyped_words(value: &Json) -> Option<Part> {
    let words = member(value, &["content", "text"])?.as_str()?;
    type_of(value).is_empty().then(|| Part::Text(words.into()))
}

pub fn call(value: &Json) -> Part {
    let value = value.get("tool_call").unwrap_or(value);
    let named = member(value, &["function", "server_tool_call"])
        .filter(|inner| inner.get("name").is_some());
    let function = named.unwrap_or(value);
    let arguments = [
        "arguments",
        "args",
        "input",
        "tool_kwargs",
        "tool_arguments",
        "action",
        "server_tool_call",
    ];
    Part::Call {
        id: text_of(value, &CALL_IDS),
        name: text_of(
            function,
            &["name", "toolName", "tool_name", "tool_function", "type"],
        ),
        arguments: member(function, &arguments).cloned().unwrap_or_default(),
    }
}

fn answer(value: &Json) -> Part {
    let holders = [
        "response",
        "result",
        "output",
        "content",
        "error",
        "server_tool_call_response",
    ];
    Part::Result {
        id: answered_id(value),
        value: member(value, &holders).cloned().unwrap_or_default(),
    }
}

/// The id of the call that a result answers or, where calls have none, its tool.
pub fn answered_id(value: &Json) -> String {
    let beside = member(value, &["origin", "additional_kwargs"])
        .filter(|inner| member(inner, &CALL_IDS).is_some());
    let id = text_of(beside.unwrap_or(value), &CALL_IDS);
    if id.is_empty() {
        text_of(value, &["name"])
    } else {
        id
    }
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
    let layers = std::iter::successors(Some(value), |outer| member(outer, &holders));
    let layers: Vec<_> = layers.take(DEPTH).collect();
    let payload = layers
        .last()
        .and_then(|inner| inner.as_str())
        .unwrap_or_default();
    let as_url = payload
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','));
    let (header, data) = as_url.unwrap_or(("", payload));
    let types = [
        "modality",
        "mime_type",
        "mimeType",
        "media_type",
        "mediaType",
    ];
    let declared = layers
        .iter()
        .find_map(|layer| member(layer, &types)?.as_str());
    let family = match declared.unwrap_or(header).split(['/', ';']).next() {
        None | Some("") => kind.trim_start_matches("input_").trim_end_matches("_url"),
        Some(family) => family,
    };
    Part::Media(match data {
        "" => family.into(),
        _ if data.contains(':') || value.get("file_id").is_some() => format!("{family}, {data}"),
        _ => format!("{family}, {}", bytes(data.len() as u64 * 3 / 4)),
    })
}
