//! A worker's job: one chunk into the spans and log records that it holds.

use bumpalo::Bump;

use super::intake::Job;
use crate::dialect::Extractor;
use crate::format::json::offset_in;
use crate::format::{Outcome, RawSpan, Reader, SpanId, Stencils, TraceId, Visitor};
use crate::model::{LogRecord, Span};
use crate::source::{Locator, SegmentId, Store};

/// An arena that one huge record has grown past this is given back.
const ARENA_LIMIT: usize = 8 << 20;

pub enum Item {
    /// With its parent, and the length of its packed facts in the batch's.
    Span(Span, SpanId, u32),
    Log(LogRecord),
}

pub struct Batch {
    pub segment: SegmentId,
    pub items: Vec<(TraceId, Item)>,
    pub facts: Vec<u8>,
    pub outcome: Outcome,
    pub is_backlog: bool,
}

pub struct Parser {
    extractor: Extractor,
    arena: Bump,
    stencils: Stencils,
    /// How many items the last chunk had.
    expected: usize,
}

impl Parser {
    pub fn new(extractor: Extractor) -> Self {
        Self { extractor, arena: Bump::new(), stencils: Stencils::default(), expected: 0 }
    }

    pub fn parse(&mut self, job: &Job, store: &Store) -> Batch {
        if job.needs_copy {
            store.keep(job.segment, job.chunk.offset, &job.chunk.bytes);
        }
        self.extractor.begin_chunk();
        let items = Vec::with_capacity(self.expected * 5 / 4);
        let mut collector = Collector {
            extractor: &mut self.extractor,
            arena: &self.arena,
            job,
            items,
            facts: Vec::with_capacity(24 * self.expected),
        };
        let outcome = Reader::new(&self.arena).with(&self.stencils).read(&job.chunk, &mut collector);
        let Collector { items, facts, .. } = collector;
        self.expected = items.len();
        outcome.novelties.iter().for_each(|span| self.stencils.learn(&job.chunk.bytes[span.clone()]));
        if self.arena.allocated_bytes() > ARENA_LIMIT {
            self.arena = Bump::new();
        }
        self.arena.reset();
        Batch { segment: job.segment, items, facts, outcome, is_backlog: job.is_backlog }
    }
}

struct Collector<'a, 'e> {
    extractor: &'e mut Extractor,
    arena: &'a Bump,
    job: &'a Job,
    items: Vec<(TraceId, Item)>,
    facts: Vec<u8>,
}

impl<'a> Visitor<'a> for Collector<'a, '_> {
    #[inline]
    fn visit(&mut self, raw: &RawSpan<'a>, bytes: &'a [u8], batch: u16) {
        let offset = self.job.chunk.offset + offset_in(&self.job.chunk.bytes, bytes) as u64;
        let locator = Locator::new(self.job.segment, offset, bytes, batch);
        let item = if raw.around.is_log {
            let (emitter, details) = self.extractor.log(raw, self.arena);
            Item::Log(LogRecord { span: raw.id, locator, emitter, details })
        } else {
            let extracted = self.extractor.span(raw, self.arena);
            let (id, parent, end) =
                extracted.starts_child_of.map_or((raw.id, raw.parent, raw.end), |above| (raw.parent, above, 0));
            let before = self.facts.len();
            extracted.facts.pack(&mut self.facts);
            Item::Span(
                Span::new(id, raw.start, end, locator, extracted.shape),
                parent,
                (self.facts.len() - before) as u32,
            )
        };
        self.items.push((raw.trace, item));
    }

    fn retract(&mut self, visits: usize) {
        for (_, item) in self.items.drain(self.items.len() - visits..) {
            if let Item::Span(.., length) = item {
                self.facts.truncate(self.facts.len() - length as usize);
            }
        }
    }
}
