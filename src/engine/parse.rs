//! A worker's job: one chunk into the spans, log records and journal entries that it holds.

use std::path::Path;

use bumpalo::Bump;

use super::Options;
use super::copies::ChunkExtent;
use super::journals::{News, own_spans};
use super::logged_requests::LoggedRequest;
use super::parts::{Gatherer, Item, Part};
use super::scheduler::Job;
use crate::dialect::{Emitter, Extractor, LoggedUsage};
use crate::ingest::format::json::offset_in;
use crate::ingest::format::{RawSpan, ReadOutcome, Reader, Templates, Visitor};
use crate::ingest::journal::{JsonIndex, Translator};
use crate::ingest::source::{Locator, SegmentId, Store};
use crate::trace::{LogRecord, Span};

/// An arena that one huge record has grown past this is given back.
const ARENA_LIMIT: usize = 8 << 20;

pub struct Batch {
    pub segment: SegmentId,
    /// How many spans, log records and journal entries it has.
    pub entries: usize,
    pub parts: Vec<Part>,
    pub logged_requests: Vec<LoggedRequest>,
    /// What it has for the journals.
    pub news: News,
    pub outcome: ReadOutcome,
    pub is_backlog: bool,
}

pub struct Parser {
    extractor: Extractor,
    arena: Bump,
    templates: Templates,
    json_index: JsonIndex,
    gatherer: Gatherer,
    logged_requests: Vec<LoggedRequest>,
    keeps_records: bool,
}

impl Parser {
    pub fn new(extractor: Extractor, options: &Options) -> Self {
        Self {
            extractor,
            arena: Bump::new(),
            templates: Templates::default(),
            json_index: JsonIndex::default(),
            gatherer: Gatherer::new(options),
            logged_requests: Vec::new(),
            keeps_records: options.keeps_records,
        }
    }

    pub fn parse(&mut self, job: &Job, store: &Store) -> (Batch, ChunkExtent) {
        if job.needs_copy {
            store.keep(job.segment, job.chunk.offset, &job.chunk.bytes);
        }
        let path = Path::new(store.label(job.segment));
        let mut translator = Translator::new(&job.chunk, job.segment, path, self.keeps_records);
        let mut news = News::default();
        let outcome = match job.chunk.journal {
            Some(program) => {
                let (translated, outcome) = translator.read_rows(program, &mut self.json_index);
                news.translated = Some(translated);
                outcome
            }
            None => self.read_spans(job, &mut translator),
        };
        news.dispatches = translator.dispatches;
        news.spans = own_spans(&self.gatherer);
        let extent = ChunkExtent {
            first_record: self.gatherer.first_record(),
            end: job.chunk.offset + job.chunk.bytes.len() as u64,
        };
        let batch = Batch {
            segment: job.segment,
            entries: self.gatherer.items.len() + news.entries(),
            parts: self.gatherer.take(),
            logged_requests: std::mem::take(&mut self.logged_requests),
            news,
            outcome,
            is_backlog: job.is_backlog,
        };
        (batch, extent)
    }

    fn read_spans(&mut self, job: &Job, translator: &mut Translator<'_>) -> ReadOutcome {
        self.extractor.begin_chunk();
        let mut visitor = ChunkVisitor {
            extractor: &mut self.extractor,
            gatherer: &mut self.gatherer,
            logged_requests: &mut self.logged_requests,
            arena: &self.arena,
            job,
            translator,
        };
        let mut reader = Reader::new(&self.arena).with(&self.templates);
        let outcome = reader.read(&job.chunk, &mut visitor);
        for span in &outcome.novelties {
            self.templates.learn(&job.chunk.bytes[span.clone()]);
        }
        if self.arena.allocated_bytes() > ARENA_LIMIT {
            self.arena = Bump::new();
        }
        self.arena.reset();
        outcome
    }
}

/// Draws a span's facts, and adds it to those that are gathered.
#[inline]
pub fn gather<'a>(
    raw: &RawSpan<'a>,
    locator: Locator,
    arena: &'a Bump,
    extractor: &mut Extractor,
    gatherer: &mut Gatherer,
) {
    let extracted = extractor.span(raw, arena);
    let (id, parent, end) = match extracted.starts_child_of {
        Some(above) => (raw.parent, above, 0),
        None => (raw.id, raw.parent, raw.end),
    };
    let before = gatherer.facts.len();
    extracted.facts.pack(&mut gatherer.facts);
    let span = Span::new(id, raw.start, end, locator, extracted.class);
    let item = Item::Span(span, parent, before..gatherer.facts.len());
    gatherer.items.push((raw.trace, item));
}

struct ChunkVisitor<'a, 'p, 's> {
    extractor: &'p mut Extractor,
    gatherer: &'p mut Gatherer,
    logged_requests: &'p mut Vec<LoggedRequest>,
    translator: &'p mut Translator<'s>,
    arena: &'a Bump,
    job: &'a Job,
}

impl<'a> ChunkVisitor<'a, '_, '_> {
    fn read_log_record(&mut self, record: &RawSpan<'a>, bytes: &'a [u8]) -> (Emitter, LoggedUsage) {
        let is_translated = self.translator.read_log_record(record, bytes);
        let (emitter, details) = self.extractor.log(record, self.arena);
        // A coding agent's log records are counted by themselves.
        if details.shows_request
            && !is_translated
            && !emitter.is_coding_agent
            && !self.gatherer.is_outdated(record.start)
        {
            self.logged_requests.push(LoggedRequest {
                time: record.start,
                trace: record.id.is_set().then_some(record.trace),
                response: details.response,
            });
        }
        (emitter, details)
    }
}

impl<'a> Visitor<'a> for ChunkVisitor<'a, '_, '_> {
    #[inline]
    fn visit(&mut self, raw: &RawSpan<'a>, bytes: &'a [u8], batch: u16) {
        let offset = self.job.chunk.offset + offset_in(&self.job.chunk.bytes, bytes) as u64;
        let locator = Locator::new(self.job.segment, offset, bytes, batch);
        if raw.around.is_log {
            let (emitter, details) = self.read_log_record(raw, bytes);
            let record = LogRecord::new(raw.id, raw.start, locator, bytes, emitter, details);
            self.gatherer
                .items
                .push((raw.trace, Item::Log(record, raw.start)));
        } else {
            gather(raw, locator, self.arena, self.extractor, self.gatherer);
        }
    }

    /// What the record tells stands even if its line is torn, so there is nothing to retract.
    fn visit_unattached(&mut self, record: &RawSpan<'a>, bytes: &'a [u8]) -> bool {
        self.read_log_record(record, bytes);
        false
    }

    fn retract(&mut self, visits: usize) {
        let items = &mut self.gatherer.items;
        items.truncate(items.len() - visits);
    }
}
