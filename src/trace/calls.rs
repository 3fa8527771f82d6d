//! Attempts into calls, and calls into sibling sets.

use std::ops::Range;

use smallvec::SmallVec;

use super::NodeId;
use super::Trace;
use super::attempts::{self, Attempt, Outcome, Request};
use super::preorder::Nodes;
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
    pub(crate) id: Option<(NodeId, u64)>,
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
    let requests = attempts::requests(nodes);
    attempts::place(&mut attempts, nodes, &requests);
    let mut found = Calls {
        calls: group_attempts(nodes, &mut attempts),
        attempts,
        ..Calls::default()
    };
    found.count_repetitions();
    found.group_calls(nodes);
    for (index, call) in (0..).zip(&found.calls) {
        found.attempts[call.attempts.clone()]
            .iter()
            .for_each(|attempt| nodes[attempt.node].call = Some(index));
    }
    found.awaits_tool = trace.is_open() && found.is_any_unanswered(&requests);
    found
}

/// Leaves the attempts sorted by call and time.
fn group_attempts(nodes: &Nodes, attempts: &mut [Attempt]) -> Vec<Call> {
    let id_of = |attempt: &Attempt| (attempt.turn, attempt.id.map(|(_, digest)| digest));
    let by_time = |attempt: &Attempt| {
        (
            nodes[attempt.node].start,
            nodes[attempt.node].end,
            attempt.node,
        )
    };
    sort_unstable_by_key(attempts, |attempt| (id_of(attempt), by_time(attempt)));
    let mut calls = Vec::with_capacity(attempts.len());
    let mut position = 0;
    for alike in attempts.chunk_by_mut(|a, b| a.id.is_some() && id_of(a) == id_of(b)) {
        let first_call = calls.len() as u32;
        // The latest attempt of each call so far.
        let mut latest: SmallVec<Attempt, 2> = SmallVec::new();
        for attempt in &mut *alike {
            let mut recent = latest.iter().rev().take(INTERLEAVED);
            match recent
                .find(|last| last.is_continued_by(attempt, true))
                .map(|last| last.call)
            {
                Some(call) => {
                    attempt.call = call;
                    latest[(call - first_call) as usize] = *attempt;
                }
                None => {
                    attempt.call = first_call + latest.len() as u32;
                    latest.push(*attempt);
                }
            }
        }
        alike.sort_by_key(|attempt| attempt.call);
        for tries in alike.chunk_by(|a, b| a.call == b.call) {
            let Attempt {
                node,
                tool,
                turn,
                id,
                call,
                scope,
                ..
            } = tries[0];
            let end = tries
                .iter()
                .map(|attempt| nodes[attempt.node].end)
                .max()
                .unwrap_or(0);
            let (start, attempts) = (nodes[node].start, position..position + tries.len());
            position = attempts.end;
            calls.push(Call {
                tool,
                turn,
                node,
                start,
                end,
                set: 0,
                scope,
                reuses_id: call != first_call,
                repetition: 0,
                id,
                attempts,
            });
        }
    }
    calls
}

impl Calls {
    fn count_repetitions(&mut self) {
        let what = |call: &Call| {
            let first = &self.attempts[call.attempts.start];
            (first.arguments, first.turn, first.scope, first.tool.slot())
        };
        let mut captured: SmallVec<_, 8> = self
            .calls
            .iter_mut()
            .filter(|call| what(call).0 != 0)
            .collect();
        captured.sort_unstable_by_key(|call| (what(call), call.start, call.node));
        for alike in captured.chunk_by_mut(|a, b| what(a) == what(b)) {
            (1..)
                .zip(alike)
                .for_each(|(repetition, call)| call.repetition = repetition);
        }
    }

    fn group_calls(&mut self, nodes: &Nodes) {
        let Self {
            attempts,
            calls,
            sets,
            ..
        } = self;
        let first = |call: &Call| &attempts[call.attempts.start];
        let response = |call: &Call| (call.turn, first(call).scope, first(call).round);
        sort_unstable_by_key(calls, |call| (response(call), call.start, call.node));
        let mut busy_until = 0;
        for (index, call) in calls.iter().enumerate() {
            // With no model spans only time can tell. Calls with no times at all have no known order either.
            let overlaps = |set: &SiblingSet| {
                first(call).rounds > 0 || call.start < busy_until || call.start == set.start
            };
            match sets
                .last_mut()
                .filter(|set| response(&calls[set.calls.start]) == response(call) && overlaps(set))
            {
                Some(set) => (set.calls.end, busy_until) = (index + 1, busy_until.max(call.end)),
                None => {
                    busy_until = call.end;
                    sets.push(SiblingSet {
                        turn: call.turn,
                        is_ordered: false,
                        start: call.start,
                        calls: index..index + 1,
                    });
                }
            }
        }
        sets.sort_by_key(|set| (set.turn, set.start));
        for (index, set) in (0..).zip(sets) {
            let members = &mut calls[set.calls.clone()];
            let position = |call: &Call| nodes[call.node].shape.call_index;
            set.is_ordered = members.iter().all(|call| position(call).is_some());
            // Ties fall to the id's digest: start times would suggest an order.
            sort_unstable_by_key(members, |call| {
                (
                    position(call).filter(|_| set.is_ordered),
                    call.tool,
                    call.id.map(|id| id.1),
                    call.node,
                )
            });
            members.iter_mut().for_each(|call| call.set = index);
        }
    }

    fn is_any_unanswered(&self, requests: &[(Request, u8)]) -> bool {
        let mut answers: Vec<_> = self
            .calls
            .iter()
            .map(|call| &self.attempts[call.attempts.end - 1])
            .collect();
        answers.retain(|last| last.round == last.rounds && last.outcome != Outcome::Unfinished);
        answers.sort_unstable_by_key(|last| (last.turn, last.scope));
        requests
            .chunk_by(|a, b| (a.0.0, a.0.1) == (b.0.0, b.0.1))
            .filter_map(<[_]>::last)
            .any(|&((turn, agent, ..), asked)| {
                let from = answers.partition_point(|last| (last.turn, last.scope) < (turn, agent));
                answers[from..].partition_point(|last| (last.turn, last.scope) == (turn, agent))
                    < asked.into()
            })
    }
}
