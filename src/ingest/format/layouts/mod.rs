//! The JSON layouts of a span. Each says how it spells the fields; one reader serves them all.

mod clickhouse;
mod console;
mod flat;
mod go;
mod jaeger;
mod langfuse;
mod otlp;
mod phoenix;
mod zipkin;

use std::sync::LazyLock;

use bumpalo::Bump;

use super::RawSpan;
use crate::base::Nanos;
use crate::base::key_map::KeyMap;

const LAYOUTS: &[&Layout] = &[
    &otlp::LAYOUT,
    &flat::LAYOUT,
    &console::LAYOUT,
    &jaeger::LAYOUT,
    &zipkin::LAYOUT,
    &go::LAYOUT,
    &langfuse::LAYOUT,
    &phoenix::LAYOUT,
    &clickhouse::LAYOUT,
];

pub type Finish = for<'a> fn(&mut RawSpan<'a>, &'a Bump);

pub struct Layout {
    /// The spellings that this layout adds.
    fields: &'static [(Field, &'static [&'static str])],
    /// Keys that only this layout has, and what then remains to be done once the object has been read.
    finish: Option<(&'static [&'static str], Finish)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A list of spans, or of objects that lead to spans.
    List(List),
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
    /// Marks a log record.
    Severity,
    /// Marks a record of a signal that is not read.
    OtherSignal,
    /// Goes into an export under this OTLP name.
    Kept(&'static str),
    Ignored,
    Loose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Plain,
    Resources,
    Scopes,
    Spans,
    LogRecords,
    Observations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Around {
    Resource,
    Scope,
    Processes,
    Session,
}

impl List {
    /// Whether a member beside the list is the one that its spans cannot be read without.
    pub fn is_served_by(self, around: Around) -> bool {
        matches!(
            (self, around),
            (Self::Scopes, Around::Resource)
                | (
                    Self::Spans | Self::LogRecords,
                    Around::Scope | Around::Processes
                )
                | (Self::Observations, Around::Session)
        )
    }

    pub fn stands_alone(self) -> bool {
        matches!(self, Self::Plain | Self::Resources)
    }
}

#[derive(Clone, Copy)]
pub struct Key {
    pub field: Field,
    pub finish: Option<Finish>,
}

pub struct Keys(KeyMap<Key>);

pub static KEYS: LazyLock<Keys> = LazyLock::new(|| {
    let mut keys = KeyMap::default();
    for (field, spellings) in LAYOUTS.iter().flat_map(|layout| layout.fields) {
        spellings
            .iter()
            .for_each(|spelling| keys.entry(spelling, || Keys::UNKNOWN).field = *field);
    }
    for (markers, finish) in LAYOUTS.iter().filter_map(|layout| layout.finish) {
        for marker in markers {
            keys.entry(marker, || Keys::UNKNOWN).finish = Some(finish);
        }
    }
    Keys(keys)
});

impl Keys {
    const UNKNOWN: Key = Key {
        field: Field::Loose,
        finish: None,
    };

    #[inline(always)]
    pub fn get(&self, key: &[u8]) -> &Key {
        self.0.get(key).unwrap_or(&Self::UNKNOWN)
    }
}
