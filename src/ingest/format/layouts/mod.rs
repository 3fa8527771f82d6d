//! The JSON layouts of a record.
//!
//! A **record** is an object that is one span or log record. Its **layout** is how one family of exporters spells it.
//! The layout is decided first, by the record's keys alone, and then only that layout's keys have a meaning. Any other
//! member is **loose**, and becomes an attribute unless the layout's `finish` has a use for it.

mod braintrust;
mod clickhouse;
mod export;
mod flat;
mod go;
mod jaeger;
mod langfuse;
mod langsmith;
mod log;
mod otlp;
mod phoenix;
mod zipkin;

use std::sync::OnceLock;

use bumpalo::Bump;

pub use flat::{ENTRY, FLAT};
pub use log::LOG_RECORD;
pub use otlp::OTLP;

use super::container::Around;
use super::{Attribute, RawSpan};
use crate::base::Nanos;
use crate::base::key_map::KeyMap;

/// In the order in which they are tried. A record that none claims is [`FLAT`].
static LAYOUTS: [&Layout; 12] = [
    &export::ROW,
    &clickhouse::LOG,
    &clickhouse::SPAN,
    &go::SPAN,
    &jaeger::SPAN,
    &zipkin::SPAN,
    &braintrust::ROW,
    &langsmith::RUN,
    &langfuse::SCORE,
    &langfuse::OBSERVATION,
    &phoenix::SPAN,
    &LOG_RECORD,
];

/// Each field with its keys. Where a record has several keys for one field, the first of them counts.
type Spellings = &'static [(Field, &'static [&'static str])];

pub struct Layout {
    pub nature: Nature,
    claims: fn(&RecordKeys<'_>) -> bool,
    spellings: &'static [Spellings],
    /// What remains to be done once all the members have been read.
    pub finish: for<'a> fn(&mut RawSpan<'a>, &'a Bump),
    table: OnceLock<KeyMap<Meaning>>,
}

/// What the records of a layout are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nature {
    Span,
    Log,
    /// They have ids as spans do, and are none. With what they are instead.
    Lookalike(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Around(Around),
    TraceId,
    SpanId,
    /// Too common a word to prove that an object is a span.
    PlainId,
    /// An object with the trace and span ids.
    Ids,
    /// An id, or an object with one.
    Parent,
    Name,
    Kind,
    StartNanos,
    EndNanos,
    Start,
    End,
    /// In units of this many nanoseconds.
    Duration(Nanos),
    Status,
    StatusMessage,
    Attributes,
    DroppedAttributes,
    Events,
    Links,
    Body,
    /// A list of the records below this one.
    Children,
    /// Goes into an export under this OTLP name.
    Kept(&'static str),
    Ignored,
    Loose,
}

impl Field {
    /// How many places there are.
    pub const PLACES: usize = 10;

    /// Fields that fill the same part of a span have one place. Those that nothing competes for have 0.
    fn place(self) -> u8 {
        match self {
            Self::TraceId => 1,
            Self::SpanId => 2,
            Self::Parent => 3,
            Self::Name => 4,
            Self::Start | Self::StartNanos => 5,
            Self::End | Self::EndNanos => 6,
            Self::Duration(_) => 7,
            Self::Status => 8,
            Self::Events => 9,
            _ => 0,
        }
    }
}

/// What a key means in a layout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Meaning {
    pub field: Field,
    pub place: u8,
    /// Of the keys for one place, the highest counts.
    pub rank: u8,
}

impl Layout {
    const fn new(
        nature: Nature,
        claims: fn(&RecordKeys<'_>) -> bool,
        spellings: &'static [Spellings],
        finish: for<'a> fn(&mut RawSpan<'a>, &'a Bump),
    ) -> Self {
        Self {
            nature,
            claims,
            spellings,
            finish,
            table: OnceLock::new(),
        }
    }

    /// The layout of a record with these members, whose values play no part.
    pub fn of(members: &[Attribute<'_>]) -> &'static Self {
        let claimant = LAYOUTS
            .iter()
            .find(|layout| (layout.claims)(&RecordKeys(members)));
        claimant.copied().unwrap_or(&FLAT)
    }

    #[inline(always)]
    pub fn meaning(&self, key: &[u8]) -> Meaning {
        const LOOSE: Meaning = Meaning {
            field: Field::Loose,
            place: 0,
            rank: 0,
        };
        let table = self.table.get_or_init(|| self.tabulate());
        table.get(key).copied().unwrap_or(LOOSE)
    }

    fn tabulate(&self) -> KeyMap<Meaning> {
        let mut table = KeyMap::default();
        let mut rank = u8::MAX;
        for &(field, keys) in self.spellings.iter().copied().flatten() {
            for key in keys {
                let place = field.place();
                table.entry(key, || Meaning { field, place, rank });
                rank -= 1;
            }
        }
        table
    }
}

/// The keys of a record.
struct RecordKeys<'k>(&'k [Attribute<'k>]);

impl RecordKeys<'_> {
    fn has(&self, key: &str) -> bool {
        self.0.iter().any(|member| member.key == key.as_bytes())
    }

    fn has_any(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has(key))
    }

    fn has_all(&self, keys: &[&str]) -> bool {
        keys.iter().all(|key| self.has(key))
    }
}

/// For a layout that is never decided by its keys.
fn never(_: &RecordKeys<'_>) -> bool {
    false
}

fn nothing_more(_: &mut RawSpan<'_>, _: &Bump) {}
