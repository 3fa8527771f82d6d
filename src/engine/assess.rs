//! Sums up the turns of a trace. It needs nothing of other traces, and so runs on any thread.

use std::sync::Arc;

use super::Options;
use crate::base::{Nanos, SECOND};
use crate::conversation::{Prices, Turn, Turns};
use crate::rules;
use crate::trace::Trace;

/// The grace of a turn whose model has asked for a tool that has not reported.
const TOOL_GRACE: Nanos = 3600 * SECOND;

pub struct Assessor {
    prices: Prices,
    grace: Nanos,
}

impl Assessor {
    pub fn new(options: &Options) -> Self {
        Self {
            prices: options.prices.apart(),
            grace: options.grace,
        }
    }

    /// Whether it would not have to wait for the price table.
    pub fn is_ready(&self) -> bool {
        self.prices.is_ready()
    }

    /// Also returns the end of the trace's grace, if it is within it. With no `now`, nothing is.
    pub fn turns_of(
        &self,
        trace: Trace,
        heard: Nanos,
        now: Option<Nanos>,
    ) -> (Turns, Option<Nanos>) {
        let trace = Arc::new(trace);
        let turns = |analysis, is_live| Turn::all_of(analysis, is_live, &self.prices);
        let longest = if self.grace == 0 {
            0
        } else {
            self.grace.max(TOOL_GRACE)
        };
        let end_of = |grace| {
            Some(heard.saturating_add(grace)).filter(|end| now.is_some_and(|now| now < *end))
        };
        if end_of(longest).is_some() && trace.is_open() {
            let analysis = rules::analyse(trace.clone(), true);
            let is_running = analysis.turns.iter().any(|turn| turn.is_running);
            if let Some(end) = end_of(if analysis.awaits_tool() {
                longest
            } else {
                self.grace
            })
            .filter(|_| is_running)
            {
                return (turns(analysis, true), Some(end));
            }
        }
        (turns(rules::analyse(trace, false), false), None)
    }
}
