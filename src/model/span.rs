//! What is kept of a span or log record, and what arrives to make one.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use crate::base::Nanos;
use crate::dialect::{Emitter, Facts, ShapeFacts, Usage};
use crate::format::SpanId;
use crate::source::Locator;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub id: SpanId,
    pub start: Nanos,
    /// 0 while unfinished, or if the record has no times.
    pub end: Nanos,
    pub locator: Locator,
    pub facts: Facts,
    /// One more than where its call id starts in the trace's text.
    pub(super) call_id: Option<NonZeroU32>,
}

impl Span {
    pub fn new(id: SpanId, start: Nanos, end: Nanos, locator: Locator, facts: Facts) -> Self {
        Self { id, start, end, locator, facts, call_id: None }
    }

    #[inline]
    pub fn shape(&self) -> &'static ShapeFacts {
        self.facts.shape.get()
    }

    pub fn is_unfinished(&self) -> bool {
        self.end == 0 && self.start != 0
    }

    /// 0 if it is unknown, or if the clock ran backwards.
    pub fn duration(&self) -> Nanos {
        if self.start == 0 && self.end > 1 << 50 { 0 } else { self.end.saturating_sub(self.start) }
    }

    /// Of two records of one span, the greater is kept: the later end, then the fuller content. Of equal
    /// copies it is the first in the newest file, which is the most likely to stay readable.
    pub(super) fn precedence(&self) -> impl Ord + use<> {
        (self.end, self.locator.content(), self.locator.segment(), Reverse(self.locator.offset()))
    }
}

/// A log record that names a span.
#[derive(Clone, Copy, Debug)]
pub struct LogRecord {
    pub span: SpanId,
    pub locator: Locator,
    pub emitter: Emitter,
    /// Cache counts, and reasoning as `output`: some emitters report them nowhere else.
    pub details: Usage,
}

#[derive(Debug)]
pub struct Arrival {
    pub span: Span,
    pub parent: SpanId,
    pub call_id: Option<Box<str>>,
}

/// What has come for one trace since it was last built.
#[derive(Debug, Default)]
pub struct Arrivals {
    pub spans: Vec<Arrival>,
    pub logs: Vec<LogRecord>,
}
