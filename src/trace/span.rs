//! What is kept of a span or log record, and what arrives to make one.

use std::cmp::Reverse;

use crate::base::{Nanos, digest, elapsed};
use crate::dialect::{ClassFacts, Emitter, Flags, LoggedUsage, SpanClass};
use crate::ingest::format::SpanId;
use crate::ingest::source::Locator;

/// Past the end of any facts.
const NO_FACTS: u32 = u32::MAX;

/// Packed, so that a node of the graph has no padding.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(2))]
pub struct Span {
    pub id: SpanId,
    pub start: Nanos,
    /// 0 while unfinished, or if the record has no times.
    pub end: Nanos,
    pub locator: Locator,
    class: SpanClass,
    /// Where its packed facts start in the bytes of its trace; past their end if it has none.
    pub(super) facts_at: u32,
}

impl Span {
    pub fn new(id: SpanId, start: Nanos, end: Nanos, locator: Locator, class: SpanClass) -> Self {
        Self {
            id,
            start,
            end,
            locator,
            class,
            facts_at: NO_FACTS,
        }
    }

    #[inline]
    pub fn class(&self) -> &'static ClassFacts {
        self.class.get()
    }

    pub fn class_id(&self) -> SpanClass {
        self.class
    }

    pub fn is_unfinished(&self) -> bool {
        self.end == 0 && self.start != 0
    }

    /// 0 if it is unknown, or if the clock ran backwards.
    pub fn duration(&self) -> Nanos {
        elapsed(self.start, self.end)
    }

    /// Of two records of one span, the greater is kept: the emitter's own before one that `split` has corrected,
    /// then the one that says it is a mirror, then the later end, then the fuller content. Of equal copies it is the
    /// first in the newest file, which is the most likely to stay readable.
    pub(super) fn precedence(&self) -> impl Ord + use<> {
        (
            !self.class().is(Flags::NORMALISED),
            self.class().is(Flags::MIRROR),
            self.end,
            self.locator.content(),
            self.locator.segment(),
            Reverse(self.locator.offset()),
        )
    }
}

/// A log record that names a span.
#[derive(Clone, Copy, Debug)]
pub struct LogRecord {
    pub span: SpanId,
    pub(super) time: Nanos,
    pub locator: Locator,
    pub emitter: Emitter,
    pub details: LoggedUsage,
    /// The digest of its bytes, by which a copy of it is known.
    pub(super) content: u64,
}

impl LogRecord {
    pub fn new(
        span: SpanId,
        time: Nanos,
        locator: Locator,
        bytes: &[u8],
        emitter: Emitter,
        details: LoggedUsage,
    ) -> Self {
        Self {
            span,
            time,
            locator,
            emitter,
            details,
            content: digest(bytes),
        }
    }
}

/// What has come for one trace since it was last built.
#[derive(Clone, Debug, Default)]
pub struct Arrivals {
    /// Each with its parent's id.
    pub(super) spans: Vec<(Span, SpanId)>,
    pub(super) facts: Vec<u8>,
    pub logs: Vec<LogRecord>,
    /// Earlier spans of the trace were left out.
    pub is_cut: bool,
}

impl Arrivals {
    /// `facts` are the span's, packed.
    #[inline]
    pub fn add(&mut self, span: Span, parent: SpanId, facts: &[u8]) {
        let facts_at = if facts.is_empty() {
            NO_FACTS
        } else {
            self.end_of_facts()
        };
        self.spans.push((Span { facts_at, ..span }, parent));
        self.facts.extend_from_slice(facts);
    }

    fn end_of_facts(&self) -> u32 {
        self.facts.len().try_into().unwrap_or(NO_FACTS)
    }

    /// Adds spans whose packed facts are in `facts`.
    pub(super) fn extend(
        &mut self,
        spans: impl Iterator<Item = (Span, SpanId)>,
        facts: &[u8],
        logs: &[LogRecord],
    ) {
        let shift = self.end_of_facts();
        self.spans.extend(spans.map(|(mut span, parent)| {
            span.facts_at = span.facts_at.saturating_add(shift);
            (span, parent)
        }));
        self.facts.extend_from_slice(facts);
        self.logs.extend_from_slice(logs);
    }

    pub fn append(&mut self, other: Self) {
        let is_cut = self.is_cut || other.is_cut;
        if self.is_empty() {
            *self = other;
        } else {
            self.extend(other.spans.into_iter(), &other.facts, &other.logs);
        }
        self.is_cut = is_cut;
    }

    /// Its spans and log records.
    pub fn len(&self) -> usize {
        self.spans.len() + self.logs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has_spans(&self) -> bool {
        !self.spans.is_empty()
    }

    pub fn retain_spans(&mut self, keep: impl Fn(&Span) -> bool) {
        self.spans.retain(|(span, _)| keep(span));
    }

    pub fn has_root(&self) -> bool {
        self.spans.iter().any(|(_, parent)| !parent.is_set())
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.facts.clear();
        self.logs.clear();
        self.is_cut = false;
    }
}
