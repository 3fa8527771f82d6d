//! Tool spans into attempts, attempts into calls, and calls into sibling sets.

use std::ops::Range;

use smallvec::SmallVec;

use super::outline::Nodes;
use super::{Node, NodeId};
use crate::base::Nanos;
use crate::base::intern::Name;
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
    /// Its agent; or a tool above it that asks a model itself, and so is an agent in all but name.
    scope: Option<NodeId>,
    actor: Option<Name>,
    /// The latest tool span directly inside it.
    inner: Option<NodeId>,
    /// How many requests its scope made before it, and in all.
    round: u32,
    rounds: u32,
    call: u32,
}

impl Attempt {
    /// Whether `next`, which has the same call id, is the same call. The two may be of different turns.
    pub(super) fn is_continued_by(&self, next: &Self, is_same_turn: bool) -> bool {
        let may_go_on = self.outcome != Outcome::Succeeded || is_same_turn && self.actor == next.actor;
        let is_retry = match is_same_turn && self.scope == next.scope {
            true => self.round == next.round,
            false => may_go_on && self.round == self.rounds && next.round == 0,
        };
        self.tool == next.tool && !self.has_other_arguments(next) && (is_retry || self.outcome == Outcome::Paused)
    }

    fn has_other_arguments(&self, other: &Self) -> bool {
        self.arguments != other.arguments && self.arguments != 0 && other.arguments != 0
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
    /// The agent that made it, or the tool that acts as one.
    pub scope: Option<NodeId>,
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

/// A model request: its turn, scope, start and end.
type Request = (u32, Option<NodeId>, Nanos, Nanos);

/// Requests must be known by now.
pub fn find(trace: &Trace, nodes: &mut Nodes) -> Calls {
    let mut attempts = attempts(trace, nodes);
    if attempts.is_empty() && !trace.is_open() {
        return Calls::default();
    }
    let tool_around = |node: &Node| {
        node.within.filter(|within| nodes[*within].kind == Kind::Tool).map(|tool| nodes[tool].twin_of.unwrap_or(tool))
    };
    let mut requests: SmallVec<[(Request, u8); 16]> = SmallVec::new();
    for node in nodes.ids().map(|id| &nodes[id]).filter(|node| node.is_request && node.kind == Kind::Inference) {
        // A request that starts after the tool above it has ended was only chained to it by mistake.
        let scope = tool_around(node).filter(|tool| is_inside(node, &nodes[*tool])).or(node.agent);
        requests.push(((node.turn, scope, node.start, node.end), node.shape.calls_asked));
    }
    requests.sort_unstable();
    for at in 0..attempts.len() {
        let (node, turn) = (&nodes[attempts[at].node], attempts[at].turn);
        let made_by = |scope| {
            let own = &requests[requests.partition_point(|((own, by, ..), _)| (*own, *by) < (turn, scope))..];
            &own[..own.partition_point(|((own, by, ..), _)| (*own, *by) == (turn, scope))]
        };
        if let Some(outer) =
            tool_around(node).and_then(|tool| attempts.binary_search_by_key(&tool, |attempt| attempt.node).ok())
        {
            let Attempt { node: tool, scope, id, .. } = attempts[outer];
            let has_asked = made_by(Some(tool)).first().is_some_and(|((.., end), _)| *end <= node.start);
            let is_its_own = (has_asked || node.shape.is(Flags::MCP)) && (id.is_none() || id != attempts[at].id);
            attempts[at].scope = if is_its_own { Some(tool) } else { scope };
        }
        let own = made_by(attempts[at].scope);
        let round = own.partition_point(|((.., start, end), _)| (*start, *end) <= (node.start, node.start));
        (attempts[at].round, attempts[at].rounds) = (round as u32, own.len() as u32);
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
        let node = &nodes[id];
        let above =
            node.host.filter(|host| nodes[*host].kind == Kind::Tool).map(|host| nodes[host].twin_of.unwrap_or(host));
        let outer = above.and_then(|above| attempts.binary_search_by_key(&above, |attempt| attempt.node).ok());
        let mut own = Attempt {
            node: id,
            outcome: Outcome::of(trace, node),
            id: node.call_id.map(|digest| (id, digest.get())),
            tool: node.shape.tool.unwrap_or(node.shape.name),
            arguments: node.fingerprint,
            turn: node.turn,
            scope: node.agent,
            actor: node.agent.and_then(|agent| nodes[agent].shape.agent_name),
            inner: None,
            round: 0,
            rounds: 0,
            call: 0,
        };
        if let Some(outer) = outer.map(|outer| &mut attempts[outer]) {
            let has_same_id = outer.id.zip(own.id).map(|(outer, own)| outer.1 == own.1);
            let is_same_call = match has_same_id {
                _ if node.kind == Kind::Phase => true,
                Some(false) => false,
                // A framework puts the server's name before an MCP tool's, and that server has its own clock.
                _ if node.shape.is(Flags::MCP) => {
                    has_same_id.is_some() || node.shape.tool.is_none_or(|tool| is_part_of(tool, outer.tool))
                }
                _ => {
                    let is_other = outer.id.or(own.id).is_none() && outer.has_other_arguments(&own);
                    node.shape.tool.is_none_or(|tool| tool == outer.tool)
                        && is_inside(node, &nodes[outer.node])
                        && !is_other
                }
            };
            let before = (is_same_call && node.kind == Kind::Tool)
                .then(|| outer.inner.replace(id))
                .flatten()
                .map(|before| &nodes[before]);
            outer.id = outer.id.or(own.id.filter(|_| is_same_call));
            if outer.id.is_some()
                && before.is_some_and(|before| {
                    before.shape.is(Flags::FAILED) && before.after <= id && before.end <= node.start
                })
            {
                // The outer span covers all the tries, and stands for the first.
                own = Attempt { id: outer.id, tool: outer.tool, arguments: outer.arguments, ..own };
            } else if is_same_call {
                outer.outcome = Outcome::of(trace, &nodes[outer.node]).max(own.outcome);
                outer.arguments =
                    if outer.arguments == 0 && node.kind == Kind::Tool { own.arguments } else { outer.arguments };
                nodes[id].twin_of = Some(outer.node);
                continue;
            }
            own.id = own
                .id
                .filter(|_| is_same_call || !(has_same_id == Some(true) && node.shape.is(Flags::INHERITED_CALL_ID)));
        }
        attempts.extend((node.kind == Kind::Tool).then_some(own));
    }
    attempts
}

/// With no times to tell by, it is.
fn is_inside(inner: &Node, outer: &Node) -> bool {
    inner.start < outer.end || outer.end == outer.start
}

fn is_part_of(part: Name, whole: Name) -> bool {
    part == whole || {
        let words =
            |name: Name| format!(" {} ", name.to_lowercase().replace(|sign: char| !sign.is_alphanumeric(), " "));
        words(whole).contains(&words(part))
    }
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
            match recent.find(|last| last.is_continued_by(attempt, true)).map(|last| last.call) {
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
            let Attempt { node, tool, turn, id, call, scope, .. } = tries[0];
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
        let mut captured: SmallVec<[_; 8]> = self.calls.iter_mut().filter(|call| what(call).0 != 0).collect();
        captured.sort_unstable_by_key(|call| (what(call), call.start, call.node));
        for alike in captured.chunk_by_mut(|a, b| what(a) == what(b)) {
            (1..).zip(alike).for_each(|(repetition, call)| call.repetition = repetition);
        }
    }

    fn group_calls(&mut self, nodes: &Nodes) {
        let Self { attempts, calls, sets, .. } = self;
        let first = |call: &Call| &attempts[call.attempts.start];
        let response = |call: &Call| (call.turn, first(call).scope, first(call).round);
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
        answers.sort_unstable_by_key(|last| (last.turn, last.scope));
        requests.chunk_by(|a, b| (a.0.0, a.0.1) == (b.0.0, b.0.1)).filter_map(<[_]>::last).any(
            |&((turn, agent, ..), asked)| {
                let from = answers.partition_point(|last| (last.turn, last.scope) < (turn, agent));
                answers[from..].partition_point(|last| (last.turn, last.scope) == (turn, agent)) < asked.into()
            },
        )
    }
}
