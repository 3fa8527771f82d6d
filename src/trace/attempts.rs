//! Tool spans into attempts, each placed among the requests of whoever made it.

use smallvec::SmallVec;

use super::Trace;
use super::preorder::Nodes;
use super::{Node, NodeId};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::dialect::{Flags, Kind};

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
    pub(crate) id: Option<(NodeId, u64)>,
    pub(super) tool: Name,
    /// The digest of the arguments; 0 if they were not captured.
    pub(super) arguments: u64,
    pub(super) turn: u32,
    /// Its agent; or a tool above it that asks a model itself, and so is an agent in all but name.
    pub(super) scope: Option<NodeId>,
    actor: Option<Name>,
    /// The latest tool span directly inside it.
    inner: Option<NodeId>,
    /// How many requests its scope made before it, and in all.
    pub(super) round: u32,
    pub(super) rounds: u32,
    pub(super) call: u32,
}

impl Attempt {
    /// Whether `next`, which has the same call id, is the same call. The two may be of different turns.
    pub(crate) fn is_continued_by(&self, next: &Self, is_same_turn: bool) -> bool {
        let may_go_on =
            self.outcome != Outcome::Succeeded || is_same_turn && self.actor == next.actor;
        let is_retry = match is_same_turn && self.scope == next.scope {
            true => self.round == next.round,
            false => may_go_on && self.round == self.rounds && next.round == 0,
        };
        self.tool == next.tool
            && !self.has_other_arguments(next)
            && (is_retry || self.outcome == Outcome::Paused)
    }

    fn has_other_arguments(&self, other: &Self) -> bool {
        self.arguments != other.arguments && self.arguments != 0 && other.arguments != 0
    }
}

/// A model request: its turn, scope, start and end.
pub type Request = (u32, Option<NodeId>, Nanos, Nanos);

/// In preorder. Spans that record the same execution become twins of the outermost.
pub fn find(trace: &Trace, nodes: &mut Nodes) -> Vec<Attempt> {
    let mut attempts: Vec<Attempt> = Vec::new();
    for id in nodes
        .ids()
        .filter(|id| matches!(nodes[*id].kind, Kind::Tool | Kind::Phase))
        .collect::<SmallVec<_, 16>>()
    {
        let node = &nodes[id];
        let above = node
            .host
            .filter(|host| nodes[*host].kind == Kind::Tool)
            .map(|host| nodes[host].twin_of.unwrap_or(host));
        let outer = above.and_then(|above| {
            attempts
                .binary_search_by_key(&above, |attempt| attempt.node)
                .ok()
        });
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
                    has_same_id.is_some()
                        || node
                            .shape
                            .tool
                            .is_none_or(|tool| is_part_of(tool, outer.tool))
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
                own = Attempt {
                    id: outer.id,
                    tool: outer.tool,
                    arguments: outer.arguments,
                    ..own
                };
            } else if is_same_call {
                outer.outcome = Outcome::of(trace, &nodes[outer.node]).max(own.outcome);
                outer.arguments = if outer.arguments == 0 && node.kind == Kind::Tool {
                    own.arguments
                } else {
                    outer.arguments
                };
                nodes[id].twin_of = Some(outer.node);
                continue;
            }
            own.id = own.id.filter(|_| {
                is_same_call
                    || !(has_same_id == Some(true) && node.shape.is(Flags::INHERITED_CALL_ID))
            });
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
        let words = |name: Name| {
            format!(
                " {} ",
                name.to_lowercase()
                    .replace(|sign: char| !sign.is_alphanumeric(), " ")
            )
        };
        words(whole).contains(&words(part))
    }
}

fn tool_around(nodes: &Nodes, node: &Node) -> Option<NodeId> {
    node.within
        .filter(|within| nodes[*within].kind == Kind::Tool)
        .map(|tool| nodes[tool].twin_of.unwrap_or(tool))
}

/// Sorted, each with how many calls its response asked for.
pub fn requests(nodes: &Nodes) -> SmallVec<(Request, u8), 16> {
    let mut requests: SmallVec<(Request, u8), 16> = SmallVec::new();
    for node in nodes
        .ids()
        .map(|id| &nodes[id])
        .filter(|node| node.is_request && node.kind == Kind::Inference)
    {
        // A request that starts after the tool above it has ended was only chained to it by mistake.
        let scope = tool_around(nodes, node)
            .filter(|tool| is_inside(node, &nodes[*tool]))
            .or(node.agent);
        requests.push((
            (node.turn, scope, node.start, node.end),
            node.shape.calls_asked,
        ));
    }
    requests.sort_unstable();
    requests
}

/// Gives each attempt its scope and its round.
pub fn place(attempts: &mut [Attempt], nodes: &Nodes, requests: &[(Request, u8)]) {
    for at in 0..attempts.len() {
        let (node, turn) = (&nodes[attempts[at].node], attempts[at].turn);
        let made_by = |scope| {
            let own = &requests
                [requests.partition_point(|((own, by, ..), _)| (*own, *by) < (turn, scope))..];
            &own[..own.partition_point(|((own, by, ..), _)| (*own, *by) == (turn, scope))]
        };
        if let Some(outer) = tool_around(nodes, node).and_then(|tool| {
            attempts
                .binary_search_by_key(&tool, |attempt| attempt.node)
                .ok()
        }) {
            let Attempt {
                node: tool,
                scope,
                id,
                ..
            } = attempts[outer];
            let has_asked = made_by(Some(tool))
                .first()
                .is_some_and(|((.., end), _)| *end <= node.start);
            let is_its_own =
                (has_asked || node.shape.is(Flags::MCP)) && (id.is_none() || id != attempts[at].id);
            attempts[at].scope = if is_its_own { Some(tool) } else { scope };
        }
        let own = made_by(attempts[at].scope);
        let round =
            own.partition_point(|((.., start, end), _)| (*start, *end) <= (node.start, node.start));
        (attempts[at].round, attempts[at].rounds) = (round as u32, own.len() as u32);
    }
}
