//! Where a record keeps its content: in one attribute, in indexed keys, in span events or in log records.

use std::borrow::Cow;

use serde_json::Value as Json;
use smallvec::SmallVec;

use super::indexed::{stem, value_at};
use super::lenient::{decoded, member, opened};
use super::{Content, Message, Part, Role, envelopes, message};
use crate::dialect::{Slot, keys_for};
use crate::ingest::format::{Event, Record};

/// Vercel keeps a response's calls apart from its text.
const CALLS_APART: &str = "ai.response.toolCalls";
/// Set by a coding agent's log, which has each message once.
const ONLY_NEW: &str = "tracetail.input";
/// A retrieval's query and its documents read like a tool's arguments and result.
const QUERY: &str = "gen_ai.retrieval.query.text";
const DOCUMENTS: [&str; 2] = ["gen_ai.retrieval.documents", "retrieval.documents"];

/// Whether content is read from this key too, though no dialect gives it as a fact.
pub fn is_also_read(key: &[u8]) -> bool {
    let mut known = [CALLS_APART, ONLY_NEW, QUERY].into_iter().chain(DOCUMENTS);
    known.any(|known| key.starts_with(known.as_bytes()))
        || [Slot::Prompt, Slot::Reply]
            .into_iter()
            .any(|slot| is_guess(key, slot))
}

/// Tracers that no dialect knows tend to call a span's content `….input` and `….output`.
fn is_guess(key: &[u8], slot: Slot) -> bool {
    let last_word: &[u8] = match slot {
        Slot::Prompt => b"input",
        Slot::Reply => b"output",
        _ => return false,
    };
    matches!(key.strip_suffix(last_word), Some([.., b'.' | b':'])) && key != ONLY_NEW.as_bytes()
}

/// `is_tool` is for a span that has arguments and a result, and no messages.
pub fn read(record: &Record, is_tool: bool) -> Content {
    let mut content = read_without_definitions(record, is_tool);
    if !is_tool {
        add_definitions(record, &mut content);
    }
    content
}

/// The same, without the search for tool definitions, which may decode a request's body once more.
pub fn read_without_definitions(record: &Record, is_tool: bool) -> Content {
    let content = if record.attributes.is_empty() && record.events.is_empty() {
        Content::default()
    } else if is_tool {
        of_tool(record)
    } else {
        of_request(record)
    };
    Content {
        error: error_of(record),
        ..content
    }
}

/// The values of a key. An event with the details of an operation has the attributes of its span.
fn values<'r>(record: &'r Record, key: &'r str) -> impl Iterator<Item = Cow<'r, Json>> {
    let of_events = record.events.iter().map(|event| &event.attributes);
    let sources = [&record.attributes].into_iter().chain(of_events);
    sources.filter_map(move |attributes| value_at(attributes, key))
}

fn facts(record: &Record, slot: Slot) -> impl Iterator<Item = Cow<'_, Json>> {
    let guessed = record.attributes.iter().filter(move |(key, value)| {
        let is_count = value.is_number()
            || value
                .as_str()
                .is_some_and(|text| text.parse::<f64>().is_ok());
        is_guess(key.as_bytes(), slot) && !is_count
    });
    // There are many keys, and a record has few of them.
    let of_events = record
        .events
        .iter()
        .flat_map(|event| event.attributes.keys());
    let keys = record.attributes.keys().chain(of_events);
    let mut present: SmallVec<_, 8> = keys.map(|key| stem(key.as_bytes())).collect();
    present.dedup();
    let known = keys_for(slot).filter(move |key| present.contains(&key.as_bytes()));
    let known = known.flat_map(move |key| values(record, key));
    known.chain(guessed.map(|(_, value)| Cow::Borrowed(value)))
}

fn of_tool(record: &Record) -> Content {
    let in_event = |name: &str, keys: &[&str]| {
        let mut named = record.events.iter().filter(|event| event.name == name);
        named.find_map(|event| member(&body(event), keys).cloned().map(Cow::Owned))
    };
    let arguments = (facts(record, Slot::Arguments).next())
        .or_else(|| values(record, QUERY).next())
        .or_else(|| facts(record, Slot::Prompt).next())
        .or_else(|| in_event("gen_ai.tool.message", &["content"]));
    let result = (facts(record, Slot::Result).next())
        .or_else(|| documents(record))
        .or_else(|| facts(record, Slot::Reply).next())
        .or_else(|| in_event("gen_ai.choice", &["message"]))
        .or_else(|| in_event("tool.output", &["output", "content"]));
    Content {
        arguments: arguments
            .map(|value| arguments_in(&value))
            .unwrap_or_default(),
        result: result
            .map(|value| envelopes::result(&value))
            .unwrap_or_default(),
        ..Content::default()
    }
}

/// Some emitters give a tool's span the whole message that asked for it.
fn arguments_in(value: &Json) -> Json {
    let arguments = envelopes::arguments(value);
    if arguments.get(0).and_then(message::role_of).is_some()
        && let [only] = &envelopes::messages(&arguments, Role::Assistant)[..]
        && let [Part::Call { arguments, .. }] = &only.parts[..]
    {
        return decoded(arguments);
    }
    arguments
}

fn documents(record: &Record) -> Option<Cow<'_, Json>> {
    let listed = DOCUMENTS
        .iter()
        .find_map(|key| values(record, key).next())?;
    let listed = opened(&listed);
    let unwrapped = |entry: &Json| entry.get("document").unwrap_or(entry).clone();
    Some(Cow::Owned(
        listed.as_array()?.iter().map(unwrapped).collect(),
    ))
}

fn of_request(record: &Record) -> Content {
    let mut content = messages_of(record);
    let messages = content.input.iter_mut().chain(&mut content.output);
    for part in messages.flat_map(|message| &mut message.parts) {
        match part {
            Part::Call { arguments, .. } => *arguments = decoded(arguments),
            Part::Result { value, .. } => *value = envelopes::result(value),
            _ => {}
        }
    }
    content
}

/// A request's content with arguments and results as the model saw them: not decoded, and in their envelopes.
pub fn verbatim(record: &Record) -> Content {
    let mut content = messages_of(record);
    add_definitions(record, &mut content);
    content
}

/// Definitions that stand among the messages are set apart.
fn messages_of(record: &Record) -> Content {
    let said = |slot, role| {
        let mut lists = facts(record, slot).map(|value| envelopes::messages(&value, role));
        lists.find(|messages| !messages.is_empty())
    };
    let mut content = of_events(record);
    content.input = said(Slot::Prompt, Role::User).unwrap_or(content.input);
    content.output = said(Slot::Reply, Role::Assistant).unwrap_or(content.output);
    if let Some(calls) = record.attributes.get(CALLS_APART)
        && content.calls().next().is_none()
    {
        content
            .output
            .extend(envelopes::messages(calls, Role::Assistant));
    }
    join_answer(&mut content.output);
    content.is_only_new = record
        .attributes
        .get(ONLY_NEW)
        .is_some_and(|value| value == "new");
    if content.system().is_empty() {
        content
            .input
            .splice(..0, said(Slot::System, Role::System).unwrap_or_default());
    }
    content.definitions = take_definitions(&mut content.input).unwrap_or_default();
    content
}

fn add_definitions(record: &Record, content: &mut Content) {
    let in_messages = Some(content.definitions.take()).filter(|listed| !listed.is_null());
    let in_request =
        || facts(record, Slot::Prompt).find_map(|request| envelopes::definitions_in(&request));
    let listed = facts(record, Slot::Definitions).next();
    if let Some(listed) = listed.or_else(|| in_messages.or_else(in_request).map(Cow::Owned)) {
        content.definitions = envelopes::definitions(&listed);
    }
}

/// The Responses API gives one answer as an item for each of its parts.
fn join_answer(output: &mut Vec<Message>) {
    let has_words = |message: &Message| {
        message
            .parts
            .iter()
            .any(|part| matches!(part, Part::Text(_)))
    };
    output.dedup_by(|next, kept| {
        // Two messages with words are two choices.
        let is_same_answer = next.role == kept.role && !(has_words(next) && has_words(kept));
        if is_same_answer {
            kept.parts.append(&mut next.parts);
        }
        is_same_answer
    });
}

/// Langfuse appends the tool definitions to the messages, as if they were results.
fn take_definitions(input: &mut Vec<Message>) -> Option<Json> {
    let definition = |message: &Message| match &message.parts[..] {
        [Part::Result { id, value }] if id.is_empty() => member(
            super::definition_body(value),
            &["parameters", "input_schema"],
        )
        .map(|_| value.clone()),
        _ => None,
    };
    let mut found: Vec<_> = input.iter().rev().map_while(definition).collect();
    input.truncate(input.len() - found.len());
    found.reverse();
    (!found.is_empty()).then_some(Json::Array(found))
}

/// What the span says went wrong, if anything.
fn error_of(record: &Record) -> Option<String> {
    let events = record.events.iter();
    let exceptions = events.filter_map(|event| event.attributes.get("exception.message")?.as_str());
    let mut texts = [record.status_message.as_str()]
        .into_iter()
        .chain(exceptions);
    texts.find(|text| !text.is_empty()).map(str::to_owned)
}

/// A span event keeps in its attributes what a log record keeps in its body.
fn body(event: &Event) -> Json {
    match &event.body {
        Json::Null => Json::Object(event.attributes.clone()),
        body => decoded(body),
    }
}

/// One event or log record for each message. Their times order them, however they were exported.
fn of_events(record: &Record) -> Content {
    let mut events: Vec<_> = record.events.iter().collect();
    events.sort_by_key(|event| event.time);
    let mut content = Content::default();
    for event in events {
        let (role, list) = match event.name.as_str() {
            "gen_ai.system.message" => (Role::System, &mut content.input),
            "gen_ai.user.message" => (Role::User, &mut content.input),
            "gen_ai.assistant.message" => (Role::Assistant, &mut content.input),
            "gen_ai.tool.message" => (Role::Tool, &mut content.input),
            "gen_ai.choice" => (Role::Assistant, &mut content.output),
            _ => continue,
        };
        list.extend(
            Some(message_in(&body(event), role)).filter(|message| !message.parts.is_empty()),
        );
    }
    content
}

fn message_in(body: &Json, role: Role) -> Message {
    let inner = member(body, &["message", "content"]).map(decoded);
    let is_message =
        |inner: &Json| member(inner, &["role", "content", "parts", "tool_calls"]).is_some();
    match (inner.filter(is_message), body.get("message")) {
        (Some(inner), _) => message::read(&inner, message::role_of(&inner).unwrap_or(role)),
        (None, Some(text)) if !text.is_object() => {
            message::read(&serde_json::json!({"content": text}), role)
        }
        _ => message::read(body, role),
    }
}
