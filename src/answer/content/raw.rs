//! Works on a record's content before it is decoded, so that the history need not be.

use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memmem;
use serde_json::Value as Json;

use super::Role;
use crate::answer::with_raw;
use crate::dialect::{Flags, Kind, Slot, keys_for, messages};
use crate::ingest::format::{Attribute, Attributes, Event, RawSpan, Reader, Record, Value};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// A shorter list of messages is decoded whole.
const FIRST_WINDOW: usize = 1024;
/// A shorter value is sooner decoded twice than compared with all the others.
const WORTH_COMPARING: usize = 256;

/// The fact that a key gives, alone or as one of the indexed keys that spell out a list.
fn content_slot(key: &[u8]) -> Option<Slot> {
    static SLOTS: LazyLock<HashMap<&[u8], Slot>> = LazyLock::new(|| {
        let mut slots = HashMap::default();
        for slot in messages::SLOTS {
            for key in keys_for(slot) {
                slots.entry(key.as_bytes()).or_insert(slot);
            }
        }
        slots
    });
    SLOTS.get(messages::stem(key)).copied()
}

fn with_span<T>(
    node: NodeRef<'_>,
    store: &Store,
    read: impl for<'a> FnOnce(&RawSpan<'a>, &'a bumpalo::Bump) -> T,
) -> Result<T, Gone> {
    let origin = Some(&node.class.emitter.get().origin);
    with_raw(store, node.span().locator, origin, |span, _, arena| {
        read(span, arena)
    })
}

/// How much of a request's content is decoded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    All,
    /// Without the tool definitions, and without a long history.
    Recent,
}

/// A span's content and events, without its other attributes.
pub(super) fn record(node: NodeRef<'_>, extent: Extent, store: &Store) -> Result<Record, Gone> {
    if node.kind == Kind::Missing {
        return Ok(Record::default());
    }
    let mut record = with_span(node, store, |span, arena| {
        let mut record = Record {
            status_message: span.status_message.text().into_owned(),
            attributes: Attributes::with_capacity(span.attributes.len()),
            ..Record::default()
        };
        for attribute @ Attribute { key, value } in &span.attributes {
            let decoded = match content_slot(key) {
                Some(Slot::Definitions) if extent == Extent::Recent => continue,
                Some(slot) if is_also_under_better_key(attribute, slot, span) => continue,
                Some(Slot::Prompt) if extent == Extent::Recent => {
                    last_messages(*value, node.kind).unwrap_or_else(|| value.to_json())
                }
                None if !messages::is_also_read(key) => continue,
                _ => value.to_json(),
            };
            let key = Value::String(key).text().into_owned();
            record.attributes.insert(key, decoded);
        }
        Reader::entries(span.events, arena, |event| {
            record.events.push(Event::of(event));
        });
        record
    })?;
    for log in node.analysis.trace.logs(node.span().id) {
        let event = with_raw(store, log.locator, None, |log, _, _| Event::of(log))?;
        record.events.push(event);
    }
    Ok(record)
}

/// An emitter that moves to new keys writes its content twice for a while, and the second copy would tell nothing new.
fn is_also_under_better_key(attribute: &Attribute<'_>, slot: Slot, span: &RawSpan<'_>) -> bool {
    if attribute.value.bytes().len() < WORTH_COMPARING
        || messages::stem(attribute.key) != attribute.key
    {
        return false;
    }
    let rank = |key| keys_for(slot).position(|known| known.as_bytes() == key);
    let mut copies = span
        .attributes
        .iter()
        .filter(|other| other.key != attribute.key && other.value == attribute.value);
    copies.any(|copy| rank(copy.key).is_some() && rank(copy.key) < rank(attribute.key))
}

/// The end of a list of messages, from an answer of the model on.
///
/// Messages begin alike, so the list is entered at a copy of its first message's opening. That was
/// the start of a message if the rest parses as a list of them.
fn last_messages(list: Value<'_>, kind: Kind) -> Option<Json> {
    let bytes = list.bytes();
    let first = memmem::find(bytes, b"[{")? + 1;
    if !is_history(&bytes[..first - 1], kind) {
        return None;
    }
    let opening = &bytes[first..][..memchr::memchr(b':', &bytes[first..])?];
    let mut window = FIRST_WINDOW;
    while 2 * window < bytes.len() {
        let start = memmem::rfind(&bytes[..bytes.len() - window], opening)?;
        let rest = match list {
            Value::String(_) => Value::String(&bytes[start..]).text(),
            Value::Json(_) => Value::Json(&bytes[start..]).text(),
            _ => return None,
        };
        let text = format!("[{rest}");
        let mut values = serde_json::Deserializer::from_str(&text).into_iter();
        if let Some(Ok(Json::Array(found))) = values.next()
            && has_earlier_answer(&found)
        {
            return Some(Json::Array(found));
        }
        window = 4 * (bytes.len() - start);
    }
    None
}

/// Whether the list that follows these bytes of a span's input is all that was said. An agent or one of its steps
/// may have a question of its own beside a list of earlier messages, and a tool's input is no history at all.
fn is_history(before: &[u8], kind: Kind) -> bool {
    let name_end = before
        .iter()
        .rposition(u8::is_ascii_alphabetic)
        .map_or(0, |at| at + 1);
    match kind {
        Kind::Inference | Kind::Embeddings => true,
        Kind::Tool | Kind::Phase | Kind::Auxiliary => false,
        _ => before.is_empty() || before[..name_end].ends_with(b"\"messages"),
    }
}

/// Whether the model has spoken, and somebody else after it. Its answer may take several messages,
/// so somebody must have spoken before it too.
fn has_earlier_answer(list: &[Json]) -> bool {
    let is_answer = |message: &Json| messages::role_in_list(message) == Some(Role::Assistant);
    let mut runs = list.chunk_by(|a, b| is_answer(a) == is_answer(b));
    let between_first_and_last = runs.next().and(runs.next_back()).is_some();
    between_first_and_last && runs.any(|run| is_answer(&run[0]))
}

/// What the bytes alone tell of two requests' prompts.
pub enum Growth {
    /// The later is the earlier, with at most more messages.
    Appended,
    /// The earlier was not captured.
    NoContent,
    Unproven,
}

pub fn growth(earlier: NodeRef<'_>, later: NodeRef<'_>, store: &Store) -> Result<Growth, Gone> {
    let has_other_records = earlier.class.is(Flags::HAS_EVENTS)
        || earlier.twins().next().is_some()
        || !earlier.analysis.trace.logs(earlier.span().id).is_empty();
    with_span(earlier, store, |before, _| {
        let is_content = |key| content_slot(key).is_some() || messages::is_also_read(key);
        if !has_other_records && !before.attributes.iter().any(|own| is_content(own.key)) {
            return Ok(Growth::NoContent);
        }
        with_span(later, store, |after, _| {
            if is_appended_to(before, after) {
                Growth::Appended
            } else {
                Growth::Unproven
            }
        })
    })?
}

fn is_appended_to(before: &RawSpan<'_>, after: &RawSpan<'_>) -> bool {
    let mut has_messages = false;
    for Attribute { key, value } in &before.attributes {
        let slot = content_slot(key);
        if !matches!(slot, Some(Slot::Prompt | Slot::System | Slot::Definitions)) {
            continue;
        }
        let Some(same) = after.attributes.iter().find(|other| other.key == *key) else {
            return false;
        };
        let (old, new) = (value.bytes(), same.value.bytes());
        let has_grown = slot == Some(Slot::Prompt)
            && old
                .strip_suffix(b"]")
                .is_some_and(|open| new.starts_with(open));
        if old != new && !has_grown {
            return false;
        }
        has_messages |= has_grown;
    }
    has_messages
}
