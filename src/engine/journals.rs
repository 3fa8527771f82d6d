//! Keeps the traces that are made from journals current, and has the store compose their spans.
//!
//! A coding agent's *own spans* are read like any others. Where its log tells the same turn, they are sent again as
//! mirrors, which stay within reach and count for nothing.

use std::sync::Arc;

use bumpalo::Bump;
use foldhash::HashMap;
use parking_lot::RwLock;
use rayon::prelude::*;

use super::Options;
use super::parse::{Batch, gather};
use super::parts::{Gatherer, Item, Part, PartContent};
use crate::base::Nanos;
use crate::dialect::{Extractor, Facts, Flags, Kind};
use crate::ingest::format::{RawSpan, ReadOutcome, SpanId, TraceId, Value};
use crate::ingest::journal::{
    Dispatch, Draft, Drafts, Journal, JournalTokens, NativeSpan, NativeWork, Program,
    TranslatedChunk, TurnId,
};
use crate::ingest::source::{Gone, Locator, SegmentId, Store};
use crate::trace::{Arrivals, Span};

/// So many turns are drafted by one thread at a time.
const PER_THREAD: usize = 128;

/// What one chunk has for the journals.
#[derive(Default)]
pub struct News {
    pub translated: Option<TranslatedChunk>,
    pub dispatches: Vec<Dispatch>,
    pub spans: Vec<OwnSpan>,
}

impl News {
    pub fn entries(&self) -> usize {
        self.dispatches.len()
            + self
                .translated
                .as_ref()
                .map_or(0, |translated| translated.entries.len())
    }
}

pub struct OwnSpan {
    program: Program,
    trace: TraceId,
    span: Span,
    parent: SpanId,
    /// Packed.
    facts: Box<[u8]>,
}

/// The coding agents' own spans among those gathered, as far as they count for anything.
pub fn own_spans(gatherer: &Gatherer) -> Vec<OwnSpan> {
    let mut found = Vec::new();
    let (mut emitter, mut program) = (None, None);
    for (trace, item) in &gatherer.items {
        let Item::Span(span, parent, facts) = item else {
            continue;
        };
        let class = span.class();
        if emitter.replace(class.emitter) != Some(class.emitter) {
            program = Program::of_origin(&class.emitter.origin);
        }
        let Some(program) = program else {
            continue;
        };
        let facts = &gatherer.facts[facts.clone()];
        let counts = !facts.is_empty() || !matches!(class.kind, Kind::Structure | Kind::Undeclared);
        if counts && !class.is(Flags::MIRROR) && !class.is(Flags::STRICT) {
            found.push(OwnSpan {
                program,
                trace: *trace,
                span: *span,
                parent: *parent,
                facts: facts.into(),
            });
        }
    }
    found
}

impl OwnSpan {
    fn native_span(&self) -> NativeSpan {
        let class = self.span.class();
        let facts = match *self.facts {
            [] => Facts::default(),
            _ => Facts::unpack(&self.facts),
        };
        let work = match class.kind {
            Kind::Inference => NativeWork::Request {
                model: class.model,
                tokens: JournalTokens {
                    input: facts.usage.input,
                    output: facts.usage.output,
                    cache_read: facts.usage.cache_read,
                    cache_write: facts.usage.cache_write,
                    ..JournalTokens::default()
                },
            },
            Kind::Tool => NativeWork::Call {
                id: String::from_utf8_lossy(facts.call_id).into(),
            },
            _ => NativeWork::Other,
        };
        NativeSpan {
            program: self.program,
            trace: self.trace,
            locator: self.span.locator,
            conversation: facts.conversation.or(class.emitter.conversation),
            start: self.span.start,
            end: self.span.end,
            work,
        }
    }
}

/// The latest draft of every span. A span keeps its index, so an older snapshot reads it as it is now.
#[derive(Default)]
struct Shelf {
    drafts: Vec<Arc<Draft>>,
    indexes: HashMap<SpanId, u32>,
}

impl Shelf {
    fn put(&mut self, draft: Arc<Draft>) -> u32 {
        let index = *self
            .indexes
            .entry(draft.id)
            .or_insert(self.drafts.len() as u32);
        match self.drafts.get_mut(index as usize) {
            Some(slot) => *slot = draft,
            None => self.drafts.push(draft),
        }
        index
    }
}

pub struct Journals {
    journal: Journal,
    options: Options,
    extractor: Extractor,
    shelf: Arc<RwLock<Shelf>>,
    /// The own spans that no log has told again so far.
    unmirrored: HashMap<TraceId, Vec<OwnSpan>>,
    /// Of the latest batch that had news, until they are taken in.
    pending: Option<SegmentId>,
    /// Some of those news were written while we followed.
    is_live: bool,
}

impl Journals {
    pub fn new(options: &Options, store: Arc<Store>) -> Self {
        let shelf = Arc::new(RwLock::new(Shelf::default()));
        let drafts = shelf.clone();
        store.set_composer(Box::new(move |store, index, bytes| {
            let draft = drafts.read().drafts.get(index as usize).cloned();
            draft.ok_or(Gone)?.compose(store, bytes)
        }));
        Self {
            journal: Journal::new(store),
            options: options.clone(),
            extractor: Extractor::new(options.vocabulary.clone()),
            shelf,
            unmirrored: HashMap::default(),
            pending: None,
            is_live: false,
        }
    }

    pub fn add(&mut self, batch: &mut Batch) {
        let news = std::mem::take(&mut batch.news);
        if news.translated.is_some() || !news.dispatches.is_empty() || !news.spans.is_empty() {
            self.pending = Some(batch.segment);
            self.is_live |= !batch.is_backlog;
        }
        if let Some(translated) = news.translated {
            self.journal.add_chunk(translated);
        }
        self.journal.add_dispatches(news.dispatches);
        for span in news.spans {
            self.journal.add_native_span(span.native_span());
            self.unmirrored.entry(span.trace).or_default().push(span);
        }
    }

    /// The traces that have changed.
    pub fn changes(&mut self, now: Nanos) -> Option<Batch> {
        let segment = self.pending.take()?;
        let changes = self.journal.settle();
        tracing::debug!(
            turns = changes.turns.len(),
            retold = changes.retold.len(),
            "journals settled"
        );
        let mut parts: Vec<_> = if changes.turns.len() <= PER_THREAD {
            self.traces(&changes.turns)
        } else {
            let groups = changes.turns.par_chunks(PER_THREAD);
            groups.flat_map_iter(|turns| self.traces(turns)).collect()
        };
        if std::mem::take(&mut self.is_live) {
            // The age of any other trace is told by its own times, as that of a backlog is.
            for (turn, part) in changes.turns.iter().zip(&mut parts) {
                if changes.grown.contains(turn) {
                    part.newest = Some(now);
                }
            }
        }
        parts.extend(self.mirrors(&changes.retold));
        Some(Batch {
            segment,
            entries: 0,
            parts,
            logged_requests: Vec::new(),
            news: News::default(),
            outcome: ReadOutcome::default(),
            is_backlog: true,
        })
    }

    /// All there is of each turn's trace.
    fn traces(&self, turns: &[TurnId]) -> Vec<Part> {
        let mut extractor = self.extractor.clone();
        let mut gatherer = Gatherer::new(&self.options);
        let mut parts = Vec::new();
        for &turn in turns {
            let drafts = self.journal.draft(turn, self.options.keeps_records);
            let id = drafts.trace;
            self.gather_drafts(drafts, &mut extractor, &mut gatherer);
            let part = gatherer.take().pop().unwrap_or_else(|| Part {
                id,
                content: PartContent::Loose(Arrivals::default()),
                newest: None,
                is_wanted: false,
                replaces: true,
            });
            parts.push(Part {
                replaces: true,
                ..part
            });
        }
        parts
    }

    fn gather_drafts(&self, drafts: Drafts, extractor: &mut Extractor, gatherer: &mut Gatherer) {
        let [resource, scope] = drafts.origin();
        let spans: Vec<_> = drafts.spans.into_iter().map(Arc::new).collect();
        let arena = Bump::new();
        let mut raw = RawSpan::default();
        raw.around.resource = Value::Json(resource.as_bytes());
        raw.around.scope = Value::Json(scope.as_bytes());
        raw.around.is_otlp = true;
        extractor.begin_chunk();
        for draft in &spans {
            let index = if self.options.keeps_records {
                self.shelf.write().put(draft.clone())
            } else {
                0
            };
            let locator = Locator::composed(draft.segment, index, draft.size());
            draft.outline(&mut raw, &arena);
            gather(&raw, locator, &arena, extractor, gatherer);
        }
    }

    fn mirrors(&mut self, traces: &[TraceId]) -> Vec<Part> {
        let mut gatherer = Gatherer::new(&self.options);
        for own in traces
            .iter()
            .filter_map(|trace| self.unmirrored.remove(trace))
            .flatten()
        {
            let Span {
                id,
                start,
                end,
                locator,
                ..
            } = own.span;
            let mirror = Span::new(id, start, end, locator, own.span.class().mirrored());
            let before = gatherer.facts.len();
            gatherer.facts.extend(own.facts);
            let item = Item::Span(mirror, own.parent, before..gatherer.facts.len());
            gatherer.items.push((own.trace, item));
        }
        gatherer.take()
    }

    pub fn notes(&self) -> Vec<String> {
        self.journal.notes()
    }
}
