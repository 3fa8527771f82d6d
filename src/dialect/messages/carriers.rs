//! Where a record keeps its content: in one attribute, in indexed keys, in span events or in log records.

use serde_json::Value as Json;

use super::shapes::{self, member};
use super::{Content, Role, decoded};
use crate::dialect::{Slot, keys_for};
use crate::ingest::format::{Attributes, Event, Record};

/// Indexed keys nest no deeper than this.
const KEY_DEPTH: usize = 12;

pub fn read(record: &Record, is_tool: bool) -> Content {
    // An event with the details of an operation has the attributes that its span would have.
    let sources = || {
        [&record.attributes]
            .into_iter()
            .chain(record.events.iter().map(|event| &event.attributes))
    };
    let values = |slot| {
        keys_for(slot)
            .flat_map(move |key| sources().filter_map(move |attributes| value_at(attributes, key)))
    };
    let said = |slot, role| {
        values(slot)
            .map(|value| shapes::read(&value, role))
            .find(|messages| !messages.is_empty())
    };
    let mut content = Content::default();
    if is_tool {
        let logged = |name: &str, keys: &[&str]| {
            record
                .events
                .iter()
                .filter(|event| event.name == name)
                .find_map(|event| member(&body(event), keys).cloned())
        };
        let arguments = values(Slot::Arguments)
            .chain(values(Slot::Prompt))
            .next()
            .or_else(|| logged("gen_ai.tool.message", &["content"]));
        let result = values(Slot::Result)
            .chain(values(Slot::Reply))
            .next()
            .or_else(|| logged("gen_ai.choice", &["message"]));
        let result = result.or_else(|| logged("tool.output", &["output", "content"]));
        content.arguments = arguments.as_ref().map(decoded).unwrap_or_default();
        // OpenLLMetry wraps the arguments in LangChain's callback data.
        if let Some(inner) = content
            .arguments
            .get("input_str")
            .map(|text| member(&content.arguments, &["inputs"]).unwrap_or(text))
        {
            content.arguments = decoded(inner);
        }
        content.result = result.as_ref().map(shapes::result).unwrap_or_default();
        return content;
    }
    record
        .events
        .iter()
        .for_each(|event| add_event(event, &mut content));
    content.input = said(Slot::Prompt, Role::User).unwrap_or(content.input);
    content.output = said(Slot::Reply, Role::Assistant).unwrap_or(content.output);
    // Vercel keeps a response's calls apart from its text.
    if let (Some(calls), true) = (
        record.attributes.get("ai.response.toolCalls"),
        content
            .output
            .iter()
            .any(|message| !message.text().is_empty()),
    ) {
        let calls = shapes::read(calls, Role::Assistant)
            .into_iter()
            .flat_map(|message| message.parts);
        content.output[0].parts.extend(calls);
    }
    if content
        .input
        .first()
        .is_none_or(|first| first.role != Role::System)
    {
        content
            .input
            .splice(..0, said(Slot::System, Role::System).unwrap_or_default());
    }
    let in_request = || {
        values(Slot::Prompt).find_map(|request| decoded(&request).pointer("/config/tools").cloned())
    };
    content.definitions = match values(Slot::Definitions)
        .next()
        .or_else(in_request)
        .as_ref()
        .map(decoded)
    {
        Some(Json::Array(tools)) => tools
            .iter()
            .map(|tool| decoded(tool.pointer("/tool/json_schema").unwrap_or(tool)))
            .collect(),
        other => other.unwrap_or_default(),
    };
    content
}

/// A span event keeps in its attributes what a log record keeps in its body.
fn body(event: &Event) -> Json {
    if event.body.is_null() {
        Json::Object(event.attributes.clone())
    } else {
        decoded(&event.body)
    }
}

fn add_event(event: &Event, content: &mut Content) {
    let role = match event.name.as_str() {
        "gen_ai.system.message" => Role::System,
        "gen_ai.user.message" => Role::User,
        "gen_ai.assistant.message" | "gen_ai.choice" => Role::Assistant,
        "gen_ai.tool.message" => Role::Tool,
        _ => return,
    };
    let body = body(event);
    let inner = member(&body, &["message", "content"])
        .map(decoded)
        .filter(|inner| member(inner, &["role", "content", "parts", "tool_calls"]).is_some());
    let message = match (inner, body.get("message")) {
        (Some(inner), _) => shapes::message(&inner, shapes::role_of(&inner).unwrap_or(role)),
        (None, Some(text)) if !text.is_object() => {
            shapes::message(&serde_json::json!({"content": text}), role)
        }
        _ => shapes::message(&body, role),
    };
    let list = if event.name == "gen_ai.choice" {
        &mut content.output
    } else {
        &mut content.input
    };
    list.extend(Some(message).filter(|message| !message.parts.is_empty()));
}

/// An attribute, or the list that keys such as `key.0.role` spell out.
fn value_at(attributes: &Attributes, key: &str) -> Option<Json> {
    if let Some(value) = attributes
        .get(key)
        .filter(|value| !value.is_null() && value.as_str() != Some(""))
    {
        return Some(value.as_array().map_or_else(
            || value.clone(),
            |elements| {
                elements
                    .iter()
                    .map(|element| nested(element, KEY_DEPTH))
                    .collect()
            },
        ));
    }
    let paths = attributes.iter().filter_map(|(whole, value)| {
        Some((whole.strip_prefix(key)?.strip_prefix('.')?, value.clone()))
    });
    let tree =
        tree_of(paths.filter(|(path, _)| path.starts_with(|first: char| first.is_ascii_digit())));
    (!tree.is_null()).then(|| with_lists(tree, KEY_DEPTH))
}

fn tree_of<'k>(paths: impl Iterator<Item = (&'k str, Json)>) -> Json {
    let mut tree = Json::Null;
    for (path, value) in paths {
        *path.splitn(KEY_DEPTH, '.').fold(&mut tree, |node, step| {
            if !node.is_object() {
                *node = Json::Object(Attributes::new());
            }
            &mut node[step]
        }) = value;
    }
    tree
}

/// Phoenix lists messages as objects with keys such as `message.role`.
fn nested(value: &Json, depth: usize) -> Json {
    match (value, depth.checked_sub(1)) {
        (Json::Array(elements), Some(depth)) => elements
            .iter()
            .map(|element| nested(element, depth))
            .collect(),
        (Json::Object(members), Some(depth))
            if !members.is_empty() && members.keys().all(|key| key.contains('.')) =>
        {
            tree_of(
                members
                    .iter()
                    .map(|(key, value)| (key.as_str(), nested(value, depth))),
            )
        }
        _ => value.clone(),
    }
}

fn with_lists(node: Json, depth: usize) -> Json {
    let (Json::Object(members), Some(depth)) = (&node, depth.checked_sub(1)) else {
        return node;
    };
    let mut members: Vec<_> = members
        .iter()
        .map(|(key, value)| {
            (
                key.parse::<u64>().ok(),
                key,
                with_lists(value.clone(), depth),
            )
        })
        .collect();
    if members.iter().any(|(index, ..)| index.is_none()) {
        return members
            .into_iter()
            .map(|(_, key, value)| (key, value))
            .collect();
    }
    members.sort_by_key(|(index, ..)| *index);
    members.into_iter().map(|(.., value)| value).collect()
}
