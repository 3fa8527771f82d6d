//! Gathers a chunk's spans by trace. Most traces lie within one chunk, and are best classified right here:
//! on every core, and while their spans are in its cache.

use std::ops::Range;

use super::Options;
use super::assess::Assessor;
use crate::base::{Nanos, SECOND, digest};
use crate::conversation::Turns;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::{Arrivals, LogRecord, Span, Trace};

/// With `since`, spans this much older are still kept, in case their trace goes on.
const SINCE_MARGIN: Nanos = 3600 * SECOND;

pub enum Item {
    /// With its parent, and where its packed facts lie.
    Span(Span, SpanId, Range<usize>),
    Log(LogRecord),
}

/// What one chunk has of one trace.
pub struct Part {
    pub id: TraceId,
    pub content: Content,
    /// The time of its newest span, if it has any span.
    pub newest: Option<Nanos>,
    /// It has a span that `since` does not leave out.
    pub is_wanted: bool,
    /// It is all there is of the trace, whatever came before. If it is empty, the trace is no more.
    pub replaces: bool,
}

pub enum Content {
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

    pub fn take(&mut self) -> Vec<Part> {
        // Single numbers sort fastest. Traces whose digests collide only come in more parts.
        let mut order: Vec<u64> = (0..)
            .zip(&self.items)
            .map(|(at, (id, _))| digest(id) << 32 | at)
            .collect();
        order.sort_unstable();
        let item = |key: &u64| &self.items[*key as u32 as usize];
        let mut arrivals = Arrivals::default();
        let traces = order.chunk_by(|a, b| item(a).0 == item(b).0);
        let parts = traces
            .filter_map(|keys| {
                self.part(
                    item(&keys[0]).0,
                    keys.iter().map(|key| &item(key).1),
                    &mut arrivals,
                )
            })
            .collect();
        self.items.clear();
        self.facts.clear();
        parts
    }

    fn part<'i>(
        &self,
        id: TraceId,
        items: impl Iterator<Item = &'i Item>,
        arrivals: &mut Arrivals,
    ) -> Option<Part> {
        let (mut newest, mut is_wanted) = (None, false);
        arrivals.clear();
        for item in items {
            match item {
                Item::Span(span, parent, facts) => {
                    let time = span.end.max(span.start);
                    if !(1..self.since.saturating_sub(SINCE_MARGIN)).contains(&time) {
                        (newest, is_wanted) = (
                            newest.max(Some(time)),
                            is_wanted || !(1..self.since).contains(&time),
                        );
                        arrivals.add(*span, *parent, &self.facts[facts.clone()]);
                    }
                }
                Item::Log(record) => arrivals.logs.push(*record),
            }
        }
        let may_be_whole = is_wanted && arrivals.has_root() && self.assessor.is_ready();
        let content = match may_be_whole
            .then(|| Trace::build(id, arrivals))
            .filter(|trace| !trace.is_open())
        {
            Some(trace) => Content::Whole(self.assessor.turns_of(trace, 0, None).0),
            None => Content::Loose(arrivals.clone()),
        };
        (!arrivals.is_empty()).then_some(Part {
            id,
            content,
            newest,
            is_wanted,
            replaces: false,
        })
    }
}
