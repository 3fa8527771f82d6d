//! Finds the requests that only a log record tells of. They are in no turn, so they make the total a lower bound.
//!
//! A record whose trace has spans is checked within that trace. Here are the others: those that name no span, and those
//! whose spans were sampled out, lost or sent elsewhere.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::base::Nanos;
use crate::ingest::format::TraceId;

/// A log record with the usage of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoggedRequest {
    /// When it was written, or for a record that came while following, when it came.
    pub time: Nanos,
    /// `None` if it names no span.
    pub trace: Option<TraceId>,
    /// The digest of the response id; 0 if there is none.
    pub response: u64,
}

#[derive(Default)]
pub struct LoggedRequests {
    /// Log records are exported apart from spans, so theirs may still come. The oldest is first.
    undecided: BinaryHeap<Reverse<LoggedRequest>>,
    /// How many have turned out to have no span.
    pub untraced: u32,
}

impl LoggedRequests {
    pub fn add(&mut self, request: LoggedRequest) {
        self.undecided.push(Reverse(request));
    }

    pub fn oldest_time(&self) -> Option<Nanos> {
        self.undecided.peek().map(|Reverse(request)| request.time)
    }

    pub fn decide_until(&mut self, time: Nanos, has_span: impl Fn(LoggedRequest) -> bool) {
        while let Some(&Reverse(request)) = self.undecided.peek()
            && request.time <= time
        {
            self.undecided.pop();
            self.untraced = self.untraced.saturating_add(u32::from(!has_span(request)));
        }
    }
}
