//! A span while its dialects are being applied.

use std::borrow::Cow;

use bumpalo::Bump;
use strum::EnumCount;

use super::definition::Dialect;
use super::usage::Habits;
use super::{Emitter, Flags, Kind, Slot};
use crate::base::digest;
use crate::ingest::format::{RawSpan, Value};

/// Names and ids are cut to this many bytes; a longer one keeps a digest of the rest, and so its identity.
const NAME_LIMIT: usize = 512;

pub struct Reading<'s, 'a> {
    pub span: &'s RawSpan<'a>,
    pub emitter: Emitter,
    pub arena: &'a Bump,
    /// References, since this is set up for every span and a value is three times as large.
    pub slots: [&'s Value<'a>; Slot::COUNT],
    pub kind: Kind,
    pub translated_from: Option<&'static str>,
    /// The last dialect that recognised the span and has advice.
    pub adviser: Option<&'static Dialect>,
    pub flags: Flags,
    pub habits: Habits,
    /// The digest of the span's `gen_ai.*` keys.
    pub keys_digest: u64,
    /// Whether it may have usage under a key that no dialect knows, or is of a dialect with rules.
    pub is_unusual: bool,
    /// Whether this is the start record of its own parent.
    pub starts_parent: bool,
}

impl<'s, 'a> Reading<'s, 'a> {
    #[inline(always)]
    pub fn new(span: &'s RawSpan<'a>, emitter: Emitter, arena: &'a Bump) -> Self {
        Self {
            span,
            emitter,
            arena,
            slots: [&Value::Null; Slot::COUNT],
            kind: Kind::Undeclared,
            translated_from: None,
            adviser: None,
            flags: Flags::empty(),
            habits: Habits::default(),
            keys_digest: 0,
            is_unusual: false,
            starts_parent: false,
        }
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value<'a> {
        *self.slots[slot as usize]
    }

    #[inline]
    pub fn has(&self, slot: Slot) -> bool {
        !matches!(self.slots[slot as usize], Value::Null)
    }

    pub fn set(&mut self, slot: Slot, value: Value<'a>) {
        self.slots[slot as usize] = if value.is_set() {
            self.arena.alloc(value)
        } else {
            &Value::Null
        };
    }

    /// `None` if the slot is empty or holds no count.
    #[inline]
    pub fn count(&self, slot: Slot) -> Option<u32> {
        if !self.has(slot) {
            return None;
        }
        self.get(slot).whole()?.try_into().ok()
    }
}

/// Without the quotes of emitters that write every value as JSON text.
#[inline]
pub fn unquoted(value: Value<'_>) -> Value<'_> {
    match value {
        Value::String([b'\\', b'"', inner @ .., b'\\', b'"']) => Value::String(inner),
        _ => value,
    }
}

/// A value as a name or an id.
#[inline]
pub fn as_name(value: Value<'_>) -> Cow<'_, str> {
    let text = unquoted(value).text();
    if text.len() <= NAME_LIMIT {
        return text;
    }
    let start = &text[..text.floor_char_boundary(NAME_LIMIT)];
    format!("{start}…{:08x}", digest(&text) as u32).into()
}
