//! Works on a record's content before it is decoded, so that the history need not be.

use std::sync::LazyLock;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::history::last_messages;
use crate::answer::with_raw;
use crate::dialect::{Flags, Kind, Slot, keys_for, messages};
use crate::ingest::format::{Attribute, Attributes, Event, RawSpan, Reader, Record, Value};
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

#[derive(Clone, Copy)]
struct ContentKey {
    slot: Slot,
    /// Of the keys for one slot, the lowest is read first.
    rank: usize,
}

/// The fact that a key gives, alone or as one of the indexed keys that spell out a list.
fn content_key(key: &[u8]) -> Option<ContentKey> {
    static KEYS: LazyLock<HashMap<&[u8], ContentKey>> = LazyLock::new(|| {
        let mut keys = HashMap::default();
        for slot in messages::SLOTS {
            for (rank, key) in keys_for(slot).enumerate() {
                keys.entry(key.as_bytes())
                    .or_insert(ContentKey { slot, rank });
            }
        }
        keys
    });
    KEYS.get(messages::stem(key)).copied()
}

fn content_slot(key: &[u8]) -> Option<Slot> {
    content_key(key).map(|known| known.slot)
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
    /// Without the tool definitions, and perhaps without the history before so many of the model's answers.
    Recent {
        answers: usize,
    },
}

/// A span's content and events, without its other attributes.
pub(super) fn record(node: NodeRef<'_>, extent: Extent, store: &Store) -> Result<Record, Gone> {
    if node.kind == Kind::Missing {
        return Ok(Record::default());
    }
    let mut record = with_span(node, store, |span, arena| {
        let mut record = Record {
            status_message: span.status_message.text().into_owned(),
            attributes: content_attributes(span, node.kind, extent),
            ..Record::default()
        };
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

fn content_attributes(span: &RawSpan<'_>, kind: Kind, extent: Extent) -> Attributes {
    let mut attributes = Attributes::new();
    // An emitter that moves to new keys writes its content twice for a while, and the copy tells nothing new.
    let mut originals = SmallVec::<(ContentKey, Value<'_>), 4>::new();
    for &Attribute { key, value } in &span.attributes {
        let known = content_key(key);
        if let Some(known) = known
            && messages::stem(key) == key
        {
            match originals.iter().find(|(other, _)| other.slot == known.slot) {
                Some((other, original)) if other.rank < known.rank && *original == value => {
                    continue;
                }
                Some(_) => {}
                None => originals.push((known, value)),
            }
        }
        let decoded = match (known.map(|known| known.slot), extent) {
            (Some(Slot::Definitions), Extent::Recent { .. }) => continue,
            (Some(Slot::Prompt), Extent::Recent { answers }) => {
                last_messages(value, kind, answers).unwrap_or_else(|| value.to_json())
            }
            (None, _) if !messages::is_also_read(key) => continue,
            _ => value.to_json(),
        };
        attributes.insert(Value::String(key).text().into_owned(), decoded);
    }
    attributes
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
