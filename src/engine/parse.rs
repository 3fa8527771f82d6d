//! A worker's job: one chunk into the spans and log records that it holds.

use bumpalo::Bump;

use super::Options;
use super::intake::Job;
use super::parts::{Gatherer, Item, Part};
use crate::dialect::Extractor;
use crate::ingest::format::json::offset_in;
use crate::ingest::format::{Outcome, RawSpan, Reader, Templates, Visitor};
use crate::ingest::source::{Locator, SegmentId, Store};
use crate::trace::{LogRecord, Span};

/// An arena that one huge record has grown past this is given back.
const ARENA_LIMIT: usize = 8 << 20;

pub struct Batch {
    pub segment: SegmentId,
    /// How many spans and log records it has.
    pub entries: usize,
    pub parts: Vec<Part>,
    pub outcome: Outcome,
    pub is_backlog: bool,
}

pub struct Parser {
    extractor: Extractor,
    arena: Bump,
    templates: Templates,
    gatherer: Gatherer,
}

impl Parser {
    pub fn new(extractor: Extractor, options: &Options) -> Self {
        Self {
            extractor,
            arena: Bump::new(),
            templates: Templates::default(),
            gatherer: Gatherer::new(options),
        }
    }

    pub fn parse(&mut self, job: &Job, store: &Store) -> Batch {
        if job.needs_copy {
            store.keep(job.segment, job.chunk.offset, &job.chunk.bytes);
        }
        let Self {
            extractor,
            arena,
            templates,
            gatherer,
        } = self;
        extractor.begin_chunk();
        let outcome = Reader::new(arena).with(templates).read(
            &job.chunk,
            &mut Collector {
                extractor,
                arena,
                job,
                gatherer,
            },
        );
        outcome
            .novelties
            .iter()
            .for_each(|span| templates.learn(&job.chunk.bytes[span.clone()]));
        if arena.allocated_bytes() > ARENA_LIMIT {
            *arena = Bump::new();
        }
        arena.reset();
        let entries = gatherer.items.len();
        Batch {
            segment: job.segment,
            entries,
            parts: gatherer.take(),
            outcome,
            is_backlog: job.is_backlog,
        }
    }
}

struct Collector<'a, 'p> {
    extractor: &'p mut Extractor,
    arena: &'a Bump,
    job: &'a Job,
    gatherer: &'p mut Gatherer,
}

impl<'a> Visitor<'a> for Collector<'a, '_> {
    #[inline]
    fn visit(&mut self, raw: &RawSpan<'a>, bytes: &'a [u8], batch: u16) {
        let offset = self.job.chunk.offset + offset_in(&self.job.chunk.bytes, bytes) as u64;
        let locator = Locator::new(self.job.segment, offset, bytes, batch);
        let Gatherer { items, facts, .. } = self.gatherer;
        let item = if raw.around.is_log {
            let (emitter, details) = self.extractor.log(raw, self.arena);
            Item::Log(LogRecord {
                span: raw.id,
                locator,
                emitter,
                details,
            })
        } else {
            let extracted = self.extractor.span(raw, self.arena);
            let (id, parent, end) = extracted
                .starts_child_of
                .map_or((raw.id, raw.parent, raw.end), |above| {
                    (raw.parent, above, 0)
                });
            let before = facts.len();
            extracted.facts.pack(facts);
            Item::Span(
                Span::new(id, raw.start, end, locator, extracted.shape),
                parent,
                before..facts.len(),
            )
        };
        items.push((raw.trace, item));
    }

    fn retract(&mut self, visits: usize) {
        self.gatherer
            .items
            .truncate(self.gatherer.items.len() - visits);
    }
}
