//! Gathers a chunk's spans by trace. Most traces lie within one chunk, and are best classified right here:
//! on every core, and while their spans are in its cache.

use std::ops::Range;

use super::Options;
use super::assess::Assessor;
use crate::base::{Nanos, SECOND, digest};
use crate::conversation::Turns;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::{Arrivals, LogRecord, Span, Trace};

/// Log records wait for their spans only if they are from at most this long before `since`.
const LOG_REACH: Nanos = 24 * 3600 * SECOND;

pub enum Item {
    /// With its parent, and where its packed facts lie.
    Span(Span, SpanId, Range<usize>),
    /// With its time.
    Log(LogRecord, Nanos),
}

/// What one chunk has of one trace.
pub struct Part {
    pub id: TraceId,
    pub content: PartContent,
    /// The time of its newest span, or of a log record from before `since`.
    pub newest: Option<Nanos>,
    /// It has a span that `since` does not leave out.
    pub is_wanted: bool,
    /// It is all there is of the trace, whatever came before. If it is empty, the trace is no more.
    pub replaces: bool,
}

pub enum PartContent {
    /// Nothing is known to be missing from it. These are the trace's turns unless more of it turns up.
    Whole(Turns),
    Loose(Arrivals),
}

pub struct Gatherer {
    pub items: Vec<(TraceId, Item)>,
    pub facts: Vec<u8>,
    assessor: Assessor,
    since: Nanos,
}

impl Gatherer {
    pub fn new(options: &Options) -> Self {
        Self {
            items: Vec::new(),
            facts: Vec::new(),
            assessor: Assessor::new(options),
            since: options.since,
        }
    }

    /// See [`ChunkExtent::first_record`](super::copies::ChunkExtent::first_record).
    pub fn first_record(&self) -> Option<u64> {
        let (trace, item) = self.items.first()?;
        let locator = match item {
            Item::Span(span, ..) => span.locator,
            Item::Log(record, _) => record.locator,
        };
        Some(digest((trace, locator.offset(), locator.content())))
    }

    pub fn take(&mut self) -> Vec<Part> {
        // Single numbers sort fastest. Traces whose digests collide only come in more parts.
        let mut order: Vec<u64> = (0..)
            .zip(&self.items)
            .map(|(at, (id, _))| digest(id) << 32 | at)
            .collect();
        order.sort_unstable();
        let item = |key: &u64| &self.items[*key as u32 as usize];
        let mut arrivals = Arrivals::default();
        let mut parts = Vec::new();
        for keys in order.chunk_by(|a, b| item(a).0 == item(b).0) {
            let items = keys.iter().map(|key| &item(key).1);
            if !items.clone().all(|item| self.is_ancient_log(item)) {
                parts.push(self.part(item(&keys[0]).0, items, &mut arrivals));
            }
        }
        self.items.clear();
        self.facts.clear();
        parts
    }

    fn part<'i>(
        &self,
        id: TraceId,
        items: impl Iterator<Item = &'i Item>,
        arrivals: &mut Arrivals,
    ) -> Part {
        let mut newest = None;
        let mut is_wanted = false;
        arrivals.clear();
        for item in items {
            match item {
                Item::Span(span, parent, facts) => {
                    let time = span.end.max(span.start);
                    newest = newest.max(Some(time));
                    is_wanted |= !self.is_outdated(time);
                    arrivals.add(*span, *parent, &self.facts[facts.clone()]);
                }
                Item::Log(record, time) => {
                    if self.is_outdated(*time) {
                        newest = newest.max(Some(*time));
                    }
                    arrivals.logs.push(*record);
                }
            }
        }
        let whole = if is_wanted {
            self.whole(id, arrivals)
        } else {
            None
        };
        Part {
            id,
            content: whole.map_or_else(|| PartContent::Loose(arrivals.clone()), PartContent::Whole),
            newest,
            is_wanted,
            replaces: false,
        }
    }

    /// An unknown time is not.
    pub fn is_outdated(&self, time: Nanos) -> bool {
        (1..self.since).contains(&time)
    }

    /// An application's own log may be far larger than its spans, so what can hardly be needed is dropped at once.
    fn is_ancient_log(&self, item: &Item) -> bool {
        let oldest_needed = self.since.saturating_sub(LOG_REACH);
        matches!(item, Item::Log(_, time) if (1..oldest_needed).contains(time))
    }

    /// The turns of a trace from which nothing is known to be missing.
    fn whole(&self, id: TraceId, arrivals: &Arrivals) -> Option<Turns> {
        if !arrivals.has_root() {
            return None;
        }
        let trace = Trace::build(id, arrivals);
        if trace.is_open() {
            return None;
        }
        let (turns, _) = self.assessor.turns_of(trace, 0, None);
        Some(turns)
    }
}
