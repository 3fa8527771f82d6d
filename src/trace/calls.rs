//! Attempts into calls, and calls into sibling sets.

use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::attempts::{self, Attempt, CallId, Maker, Outcome, Round};
use super::preorder::Nodes;
use super::{NodeId, Trace};
use crate::base::intern::Name;
use crate::base::{Nanos, sort_unstable_by_key};

/// How many calls with one id and tool may be retried at the same time.
const INTERLEAVED: usize = 8;

/// One request by the model to run a tool.
#[derive(Clone, Debug)]
pub struct Call {
    pub tool: Name,
    pub turn: u32,
    /// The span of its first attempt.
    pub node: NodeId,
    pub start: Nanos,
    pub end: Nanos,
    pub set: u32,
    /// The agent that made it, or the tool that acts as one.
    pub scope: Option<NodeId>,
    /// An earlier call of the turn has its id.
    pub reuses_id: bool,
    /// How many times its agent has now made this very call; 0 if the arguments were not captured.
    pub repetition: u32,
    pub(crate) id: Option<CallId>,
    pub(super) attempts: Range<usize>,
}

/// The calls that answer one model response.
#[derive(Clone, Debug)]
pub struct SiblingSet {
    pub turn: u32,
    pub is_ordered: bool,
    pub start: Nanos,
    pub(super) calls: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Calls {
    pub attempts: Vec<Attempt>,
    /// Set by set.
    pub calls: Vec<Call>,
    /// By turn and time.
    pub sets: Vec<SiblingSet>,
    /// Some agent's last response asked for a tool that has not reported.
    pub awaits_tool: bool,
}

/// Requests must be known by now.
pub fn find(trace: &Trace, nodes: &mut Nodes) -> Calls {
    let mut attempts = attempts::find(trace, nodes);
    if attempts.is_empty() && !trace.is_open() {
        return Calls::default();
    }
    let rounds = attempts::rounds(nodes);
    attempts::place(&mut attempts, nodes, &rounds);
    let mut found = Calls {
        calls: group_attempts(nodes, &mut attempts),
        attempts,
        ..Calls::default()
    };
    found.count_repetitions();
    found.group_calls(nodes);
    found.order_sets(nodes);
    for (index, call) in (0..).zip(&found.calls) {
        for attempt in &found.attempts[call.attempts.clone()] {
            nodes[attempt.node].call = Some(index);
        }
    }
    found.awaits_tool = trace.is_open() && found.is_any_unanswered(&rounds);
    found
}

/// Leaves the attempts sorted by call and time.
fn group_attempts(nodes: &Nodes, attempts: &mut [Attempt]) -> Vec<Call> {
    let id_of = |attempt: &Attempt| (attempt.turn, attempt.id.map(|id| id.digest));
    sort_unstable_by_key(attempts, |attempt| {
        let node = &nodes[attempt.node];
        (id_of(attempt), node.start, node.end, attempt.node)
    });
    let mut calls = Vec::with_capacity(attempts.len());
    let mut position = 0;
    for alike in attempts.chunk_by_mut(|a, b| a.id.is_some() && id_of(a) == id_of(b)) {
        number_calls(alike);
        for tries in alike.chunk_by(|a, b| a.call == b.call) {
            let first = &tries[0];
            let ends = tries.iter().map(|attempt| nodes[attempt.node].end);
            calls.push(Call {
                tool: first.tool,
                turn: first.turn,
                node: first.node,
                start: nodes[first.node].start,
                end: ends.fold(0, Nanos::max),
                set: 0,
                scope: first.scope,
                reuses_id: first.call > 0,
                repetition: 0,
                id: first.id,
                attempts: position..position + tries.len(),
            });
            position += tries.len();
        }
    }
    calls
}

/// Tells the calls apart among the attempts with one id, and sorts them by call.
fn number_calls(attempts: &mut [Attempt]) {
    // The latest attempt of each call so far.
    let mut latest: SmallVec<Attempt, 2> = SmallVec::new();
    for attempt in &mut *attempts {
        let mut recent = latest.iter_mut().rev().take(INTERLEAVED);
        if let Some(last) = recent.find(|last| last.is_continued_by(attempt, true)) {
            attempt.call = last.call;
            *last = *attempt;
        } else {
            attempt.call = latest.len() as u32;
            latest.push(*attempt);
        }
    }
    attempts.sort_by_key(|attempt| attempt.call);
}

impl Calls {
    fn count_repetitions(&mut self) {
        let arguments = |call: &Call| self.attempts[call.attempts.start].arguments;
        let what = |call: &Call| (arguments(call), call.turn, call.scope, call.tool.slot());
        let calls = self.calls.iter_mut();
        let mut captured: SmallVec<_, 8> = calls.filter(|call| arguments(call) != 0).collect();
        captured.sort_unstable_by_key(|call| (what(call), call.start, call.node));
        for alike in captured.chunk_by_mut(|a, b| what(a) == what(b)) {
            for (repetition, call) in (1..).zip(alike) {
                call.repetition = repetition;
            }
        }
    }

    /// Makes the sets, and leaves the calls sorted by set.
    fn group_calls(&mut self, nodes: &Nodes) {
        let first = |call: &Call| &self.attempts[call.attempts.start];
        let response = |call: &Call| (call.turn, call.scope, first(call).round);
        sort_unstable_by_key(&mut self.calls, |call| {
            (response(call), call.start, call.node)
        });
        let mut busy_until = 0;
        for (index, call) in self.calls.iter().enumerate() {
            let joins = |set: &&mut SiblingSet| {
                let opener = &self.calls[set.calls.start];
                // With no span for each response only time can tell. Calls with no times have no known order.
                let goes_by_time =
                    first(call).rounds == 0 || are_steps_of_loop(nodes, opener, call);
                let overlaps = call.start < busy_until || call.start == set.start;
                response(opener) == response(call) && (overlaps || !goes_by_time)
            };
            if let Some(set) = self.sets.last_mut().filter(joins) {
                set.calls.end = index + 1;
                busy_until = busy_until.max(call.end);
            } else {
                busy_until = call.end;
                self.sets.push(SiblingSet {
                    turn: call.turn,
                    is_ordered: false,
                    start: call.start,
                    calls: index..index + 1,
                });
            }
        }
    }

    /// Sorts the sets by time, and the members of each as they are drawn.
    fn order_sets(&mut self, nodes: &Nodes) {
        self.sets.sort_by_key(|set| (set.turn, set.start));
        for (index, set) in (0..).zip(&mut self.sets) {
            let members = &mut self.calls[set.calls.clone()];
            let position = |call: &Call| nodes[call.node].class.call_index;
            set.is_ordered = members.iter().all(|call| position(call).is_some());
            // Ties fall to the id's digest: start times would suggest an order.
            sort_unstable_by_key(members, |call| {
                let position = if set.is_ordered { position(call) } else { None };
                (position, call.tool, call.id.map(|id| id.digest), call.node)
            });
            for call in members {
                call.set = index;
            }
        }
    }

    fn is_any_unanswered(&self, rounds: &[Round]) -> bool {
        let mut answers: HashMap<Maker, usize> = HashMap::default();
        for call in &self.calls {
            let last = &self.attempts[call.attempts.end - 1];
            if last.outcome == Outcome::Unfinished {
                return true;
            }
            if last.round == last.rounds {
                *answers.entry((last.turn, last.scope)).or_default() += 1;
            }
        }
        rounds
            .chunk_by(|a, b| a.maker == b.maker)
            .filter_map(<[_]>::last)
            .any(|last| answers.get(&last.maker).copied().unwrap_or(0) < last.calls_asked.into())
    }
}

/// Whether one model span is a whole tool loop, with these calls in different steps of it.
fn are_steps_of_loop(nodes: &Nodes, first: &Call, second: &Call) -> bool {
    let [first, second] = [&nodes[first.node], &nodes[second.node]];
    let is_in_model_span = first
        .nearest_work
        .is_some_and(|above| nodes[above].kind.is_model());
    is_in_model_span && first.nearest_work == second.nearest_work && first.parent != second.parent
}
