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

    pub fn prices(&self) -> &Prices {
        &self.prices
    }

    /// Also returns the end of the trace's grace, if it is within it. With no `now`, nothing is.
    pub fn turns_of(
        &self,
        trace: Trace,
        heard: Nanos,
        now: Option<Nanos>,
    ) -> (Turns, Option<Nanos>) {
        let trace = Arc::new(trace);
        let is_within = |grace| now.is_some_and(|now| now < heard.saturating_add(grace));
        let for_tool = match self.grace {
            0 => 0,
            grace => grace.max(TOOL_GRACE),
        };
        if is_within(for_tool) && trace.is_open() {
            let analysis = rules::analyse(trace.clone(), true);
            let grace = if analysis.awaits_tool() {
                for_tool
            } else {
                self.grace
            };
            if is_within(grace) && analysis.turns.iter().any(|turn| turn.is_running) {
                let turns = Turn::all_of(analysis, true, &self.prices);
                return (turns, Some(heard.saturating_add(grace)));
            }
        }
        let analysis = rules::analyse(trace, false);
        (Turn::all_of(analysis, false, &self.prices), None)
    }
}
