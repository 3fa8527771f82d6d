//! `since` as an age: while following, traces leave as they grow older than that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::base::{Nanos, SECOND};
use crate::conversation::{Turn, Turns};
use crate::ingest::format::TraceId;

/// The window moves in steps, so that traces leave together.
const STEP: Nanos = SECOND / 2;

pub struct MovingWindow {
    age: Nanos,
    /// When each trace ended. One that has grown is here more than once.
    ends: BinaryHeap<Reverse<(Nanos, TraceId)>>,
}

fn end_of<'t>(turns: impl IntoIterator<Item = &'t Arc<Turn>>) -> Nanos {
    let ends = turns.into_iter().map(|turn| turn.end.max(turn.start));
    ends.max().unwrap_or(0)
}

impl MovingWindow {
    pub fn new(age: Nanos) -> Self {
        Self {
            age,
            ends: BinaryHeap::new(),
        }
    }

    /// A trace with no times ages from `now`.
    pub fn note(&mut self, id: TraceId, turns: &Turns, now: Nanos) {
        let end = match end_of(turns) {
            0 => now,
            end => end,
        };
        self.ends.push(Reverse((end, id)));
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        let Reverse((end, _)) = self.ends.peek()?;
        Some(end.saturating_add(self.age).saturating_add(STEP))
    }

    /// The next trace that was noted with an end that is too old by now. It may have grown since.
    pub fn pop_aged(&mut self, now: Nanos) -> Option<TraceId> {
        let &Reverse((end, id)) = self.ends.peek()?;
        if end >= now.saturating_sub(self.age) {
            return None;
        }
        self.ends.pop();
        Some(id)
    }

    pub fn has_left<'t>(&self, turns: impl Iterator<Item = &'t Arc<Turn>>, now: Nanos) -> bool {
        end_of(turns) < now.saturating_sub(self.age)
    }
}
