//! Tool spans into attempts, attempts into calls, and calls into sibling sets.

use std::ops::Range;

use smallvec::SmallVec;

use super::outline::Nodes;
use super::{Node, NodeId};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::dialect::{Flags, Kind};
use crate::model::Trace;

/// How many calls with one id and tool may be retried at the same time.
const INTERLEAVED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Succeeded,
    Unfinished,
    /// Stopped to wait for approval.
    Paused,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        ["succeeded", "unfinished", "paused", "failed"][self as usize]
    }

    pub(super) fn of(trace: &Trace, node: &Node) -> Self {
        match node.shape {
            shape if shape.is(Flags::FAILED) => Self::Failed,
            shape if shape.is(Flags::PAUSED) => Self::Paused,
            _ if trace.span(node.span).is_unfinished() => Self::Unfinished,
            _ => Self::Succeeded,
        }
    }
}

/// One execution of a tool.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    /// The outermost of its spans.
    pub node: NodeId,
    pub outcome: Outcome,
    /// The span that has the call id, and the id's digest.
    id: Option<(NodeId, u64)>,
    tool: Name,
    /// The digest of the arguments; 0 if they were not captured.
    arguments: u64,
    turn: u32,
    agent: Option<NodeId>,
    /// How many requests its agent made before it, and in all.
    round: u32,
    rounds: u32,
    call: u32,
}

impl Attempt {
    /// Whether `next`, which has the same call id, is the same call. The two may be of different turns.
    pub(super) fn is_continued_by(&self, next: &Self, is_same_invocation: bool) -> bool {
        let arguments = [self.arguments, next.arguments];
        let is_retry = match is_same_invocation {
            true => self.round == next.round,
            false => self.outcome != Outcome::Succeeded && self.round == self.rounds && next.round == 0,
        };
        self.tool == next.tool
            && (self.outcome == Outcome::Paused || is_retry && (arguments.contains(&0) || arguments[0] == arguments[1]))
    }
}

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
    /// An earlier call of the turn has its id.
    pub reuses_id: bool,
    /// How many times its agent has now made this very call; 0 if the arguments were not captured.
    pub repetition: u32,
    pub(super) id: Option<(NodeId, u64)>,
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

/// A model request of an agent's own: its turn, agent, start and end.
type Request = (u32, Option<NodeId>, Nanos, Nanos);

/// Requests must be known by now.
pub fn find(trace: &Trace, nodes: &mut Nodes) -> Calls {
    let mut attempts = attempts(trace, nodes);
    let is_own = |node: &Node| {
        // A request that starts after the tool above it has ended was only chained to it by mistake.
        let tool = node.host.map(|host| &nodes[host]).filter(|host| host.kind == Kind::Tool);
        node.kind == Kind::Inference && tool.is_none_or(|tool| tool.end > tool.start && node.start >= tool.end)
    };
    let mut requests: SmallVec<[(Request, u8); 16]> = SmallVec::new();
    for node in nodes.ids().map(|id| &nodes[id]).filter(|node| is_own(node)) {
        if node.host.is_none_or(|host| nodes[host].kind != Kind::Inference) {
            requests.push(((node.turn, node.agent, node.start, node.end), node.shape.calls_asked));
        }
    }
    requests.sort_unstable();
    for attempt in &mut attempts {
        let until = |time| {
            requests.partition_point(|(request, _)| *request <= (attempt.turn, attempt.agent, time, time)) as u32
        };
        let first =
            requests.partition_point(|(request, _)| (request.0, request.1) < (attempt.turn, attempt.agent)) as u32;
        (attempt.round, attempt.rounds) = (until(nodes[attempt.node].start) - first, until(Nanos::MAX) - first);
    }
    let mut found = Calls { calls: group_attempts(nodes, &mut attempts), attempts, ..Calls::default() };
    found.count_repetitions();
    found.group_calls(nodes);
    for (index, call) in (0..).zip(&found.calls) {
        found.attempts[call.attempts.clone()].iter().for_each(|attempt| nodes[attempt.node].call = Some(index));
    }
    found.awaits_tool = trace.is_open() && found.is_any_unanswered(&requests);
    found
}

fn attempts(trace: &Trace, nodes: &mut Nodes) -> Vec<Attempt> {
    let mut attempts: Vec<Attempt> = Vec::new();
    for id in
        nodes.ids().filter(|id| matches!(nodes[*id].kind, Kind::Tool | Kind::Phase)).collect::<SmallVec<[_; 16]>>()
    {
        let (node, span) = (&nodes[id], trace.span(nodes[id].span));
        let above =
            node.host.filter(|host| nodes[*host].kind == Kind::Tool).map(|host| nodes[host].twin_of.unwrap_or(host));
        let outer = above.and_then(|above| attempts.binary_search_by_key(&above, |attempt| attempt.node).ok());
        let mut own = Attempt {
            node: id,
            outcome: Outcome::of(trace, node),
            id: trace.call_id(span).map(|text| (id, digest(text))),
            tool: node.shape.tool.unwrap_or(node.shape.name),
            arguments: span.facts.fingerprint(),
            turn: node.turn,
            agent: node.agent,
            round: 0,
            rounds: 0,
            call: 0,
        };
        if let Some(outer) = outer.map(|outer| &mut attempts[outer]) {
            let has_same_id = outer.id.zip(own.id).map(|(outer, own)| outer.1 == own.1);
            let (is_mcp, is_alike) = (node.shape.is(Flags::MCP), outer.tool == own.tool || node.shape.tool.is_none());
            let is_inside = node.start < nodes[outer.node].end || nodes[outer.node].end == nodes[outer.node].start;
            if node.kind == Kind::Phase || has_same_id != Some(false) && (is_mcp || is_alike && is_inside) {
                outer.outcome = Outcome::of(trace, &nodes[outer.node]).max(own.outcome);
                outer.id = outer.id.or(own.id);
                outer.arguments =
                    if outer.arguments == 0 && node.kind == Kind::Tool { own.arguments } else { outer.arguments };
                nodes[id].twin_of = Some(outer.node);
                continue;
            }
            own.id = own.id.filter(|_| !(has_same_id == Some(true) && node.shape.is(Flags::INHERITED_CALL_ID)));
        }
        attempts.extend((node.kind == Kind::Tool).then_some(own));
    }
    attempts
}

/// Leaves the attempts sorted by call and time.
fn group_attempts(nodes: &Nodes, attempts: &mut [Attempt]) -> Vec<Call> {
    let id_of = |attempt: &Attempt| (attempt.turn, attempt.id.map(|(_, digest)| digest));
    let by_time = |attempt: &Attempt| (nodes[attempt.node].start, nodes[attempt.node].end, attempt.node);
    attempts.sort_unstable_by_key(|attempt| (id_of(attempt), by_time(attempt)));
    let mut calls = Vec::with_capacity(attempts.len());
    let mut position = 0;
    for alike in attempts.chunk_by_mut(|a, b| a.id.is_some() && id_of(a) == id_of(b)) {
        let first_call = calls.len() as u32;
        // The latest attempt of each call so far.
        let mut latest: SmallVec<[Attempt; 2]> = SmallVec::new();
        for attempt in &mut *alike {
            let mut recent = latest.iter().rev().take(INTERLEAVED);
            match recent.find(|last| last.is_continued_by(attempt, last.agent == attempt.agent)).map(|last| last.call) {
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
            let Attempt { node, tool, turn, id, call, .. } = tries[0];
            let end = tries.iter().map(|attempt| nodes[attempt.node].end).max().unwrap_or(0);
            let (start, attempts) = (nodes[node].start, position..position + tries.len());
            position = attempts.end;
            calls.push(Call {
                tool,
                turn,
                node,
                start,
                end,
                set: 0,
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
            (first.arguments, first.turn, first.agent, first.tool.slot())
        };
        let mut captured: SmallVec<[_; 8]> = self.calls.iter_mut().filter(|call| what(call).0 != 0).collect();
        captured.sort_unstable_by_key(|call| (what(call), call.start, call.node));
        for alike in captured.chunk_by_mut(|a, b| what(a) == what(b)) {
            (1..).zip(alike).for_each(|(repetition, call)| call.repetition = repetition);
        }
    }

    fn group_calls(&mut self, nodes: &Nodes) {
        let Self { attempts, calls, sets, .. } = self;
        let first = |call: &Call| &attempts[call.attempts.start];
        let response = |call: &Call| (call.turn, first(call).agent, first(call).round);
        calls.sort_unstable_by_key(|call| (response(call), call.start, call.node));
        let mut busy_until = 0;
        for (index, call) in calls.iter().enumerate() {
            // With no model spans only time can tell. Calls with no times at all have no known order either.
            let overlaps =
                |set: &SiblingSet| first(call).rounds > 0 || call.start < busy_until || call.start == set.start;
            match sets.last_mut().filter(|set| response(&calls[set.calls.start]) == response(call) && overlaps(set)) {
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
            members.sort_unstable_by_key(|call| {
                (position(call).filter(|_| set.is_ordered), call.tool, call.id.map(|id| id.1), call.node)
            });
            members.iter_mut().for_each(|call| call.set = index);
        }
    }

    fn is_any_unanswered(&self, requests: &[(Request, u8)]) -> bool {
        let mut answers: Vec<_> = self.calls.iter().map(|call| &self.attempts[call.attempts.end - 1]).collect();
        answers.retain(|last| last.round == last.rounds && last.outcome != Outcome::Unfinished);
        answers.sort_unstable_by_key(|last| (last.turn, last.agent));
        requests.chunk_by(|a, b| (a.0.0, a.0.1) == (b.0.0, b.0.1)).filter_map(<[_]>::last).any(
            |&((turn, agent, ..), asked)| {
                let from = answers.partition_point(|last| (last.turn, last.agent) < (turn, agent));
                answers[from..].partition_point(|last| (last.turn, last.agent) == (turn, agent)) < asked.into()
            },
        )
    }
}
