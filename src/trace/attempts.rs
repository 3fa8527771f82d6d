//! Tool spans into attempts, each placed among the requests of whoever made it.

use smallvec::SmallVec;

use super::preorder::Nodes;
use super::{Node, NodeId, Trace};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::dialect::{Flags, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Succeeded,
    Unfinished,
    /// Stopped to wait for approval.
    Paused,
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn of(trace: &Trace, node: &Node) -> Self {
        if node.class.is(Flags::FAILED) {
            Self::Failed
        } else if node.class.is(Flags::PAUSED) {
            Self::Paused
        } else if trace.span(node.span).is_unfinished() {
            Self::Unfinished
        } else {
            Self::Succeeded
        }
    }
}

/// A call id, and where it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CallId {
    pub node: NodeId,
    pub digest: u64,
}

/// One execution of a tool.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    /// The outermost of its spans.
    pub node: NodeId,
    pub outcome: Outcome,
    pub(super) id: Option<CallId>,
    pub(super) tool: Name,
    /// The digest of the arguments; 0 if they were not captured.
    pub(super) arguments: u64,
    pub(super) turn: u32,
    /// Its agent; or a tool above it that asks a model itself, and so is an agent in all but name.
    pub(super) scope: Option<NodeId>,
    agent_name: Option<Name>,
    /// The latest tool span directly inside it.
    inner: Option<NodeId>,
    /// How many requests its scope made before it.
    pub(super) round: u32,
    /// How many requests its scope made in all.
    pub(super) rounds: u32,
    pub(super) call: u32,
}

impl Attempt {
    fn of(trace: &Trace, nodes: &Nodes, id: NodeId) -> Self {
        let node = &nodes[id];
        Self {
            node: id,
            outcome: Outcome::of(trace, node),
            id: node.call_id.map(|digest| CallId {
                node: id,
                digest: digest.get(),
            }),
            tool: node.class.tool.unwrap_or(node.class.name),
            arguments: node.fingerprint,
            turn: node.turn,
            scope: node.nearest_agent,
            agent_name: node
                .nearest_agent
                .and_then(|agent| nodes[agent].class.agent_name),
            inner: None,
            round: 0,
            rounds: 0,
            call: 0,
        }
    }

    /// Whether `next`, which has the same call id, is the same call. The two may be of different turns.
    pub(crate) fn is_continued_by(&self, next: &Self, is_same_turn: bool) -> bool {
        if self.tool != next.tool || self.has_other_arguments(next) {
            return false;
        }
        if self.outcome == Outcome::Paused {
            return true;
        }
        if is_same_turn && self.scope == next.scope {
            return self.round == next.round;
        }
        let is_same_agent = is_same_turn && self.agent_name == next.agent_name;
        let has_no_request_between = self.round == self.rounds && next.round == 0;
        has_no_request_between && (self.outcome != Outcome::Succeeded || is_same_agent)
    }

    fn has_other_arguments(&self, other: &Self) -> bool {
        self.arguments != other.arguments && self.arguments != 0 && other.arguments != 0
    }

    /// `None` unless both have a call id.
    fn has_same_id(&self, other: &Self) -> Option<bool> {
        Some(self.id?.digest == other.id?.digest)
    }
}

/// In preorder. Spans that record the same execution become twins of the outermost.
pub fn find(trace: &Trace, nodes: &mut Nodes) -> Vec<Attempt> {
    let mut attempts: Vec<Attempt> = Vec::new();
    for id in nodes.ids() {
        let kind = nodes[id].kind;
        if !matches!(kind, Kind::Tool | Kind::Phase) {
            continue;
        }
        let mut own = Attempt::of(trace, nodes, id);
        if let Some(at) = attempt_at(&attempts, nodes, nodes[id].nearest_work) {
            let outer = &mut attempts[at];
            if !is_same_call(nodes, outer, &own) {
                if nodes[id].class.is(Flags::INHERITED_CALL_ID)
                    && outer.has_same_id(&own) == Some(true)
                {
                    own.id = None;
                }
            } else if is_next_try(nodes, outer, &own) {
                // The outer span covers all the tries, and stands for the first.
                outer.id = outer.id.or(own.id);
                outer.inner = Some(id);
                own = Attempt {
                    id: outer.id,
                    tool: outer.tool,
                    arguments: outer.arguments,
                    ..own
                };
            } else {
                outer.id = outer.id.or(own.id);
                outer.outcome = Outcome::of(trace, &nodes[outer.node]).max(own.outcome);
                if kind == Kind::Tool {
                    outer.inner = Some(id);
                    if outer.arguments == 0 {
                        outer.arguments = own.arguments;
                    }
                }
                nodes[id].twin_of = Some(outer.node);
                continue;
            }
        }
        if kind == Kind::Tool {
            attempts.push(own);
        }
    }
    let emitter = |attempt: &Attempt| nodes[attempt.node].class.emitter;
    if attempts
        .array_windows()
        .any(|[a, b]| emitter(a) != emitter(b))
    {
        merge_side_by_side(nodes, &mut attempts);
    }
    attempts
}

/// Two instrumentations that do not see each other's context record one execution side by side.
fn merge_side_by_side(nodes: &mut Nodes, attempts: &mut Vec<Attempt>) {
    attempts.sort_unstable_by_key(|attempt| {
        let id = attempt.id.map(|id| id.digest);
        (attempt.turn, id, nodes[attempt.node].start, attempt.node)
    });
    attempts.dedup_by(|next, kept| {
        let [first, second] = [&nodes[kept.node], &nodes[next.node]];
        let is_twin = kept.has_same_id(next) == Some(true)
            && (kept.turn, kept.tool) == (next.turn, next.tool)
            && second.start < first.end
            && !nodes.subtree(kept.node).contains(&next.node)
            && first.class.emitter.origin.scope_name != second.class.emitter.origin.scope_name;
        if is_twin {
            kept.outcome = kept.outcome.max(next.outcome);
            nodes[next.node].twin_of = Some(kept.node);
        }
        is_twin
    });
    attempts.sort_unstable_by_key(|attempt| attempt.node);
    // The spans inside a merged one are records of the kept attempt too.
    for id in nodes.ids() {
        if nodes[id].kind.is_model() {
            continue;
        }
        if let Some(merged) = nodes[id].twin_of {
            nodes[id].twin_of = nodes[merged].twin_of.or(Some(merged));
        }
    }
}

/// The position of the attempt that a node records, if it is a tool span.
fn attempt_at(attempts: &[Attempt], nodes: &Nodes, id: Option<NodeId>) -> Option<usize> {
    let tool = outermost_tool(nodes, id)?;
    attempts
        .binary_search_by_key(&tool, |attempt| attempt.node)
        .ok()
}

/// The span that stands for the attempt that a node records, if it is a tool span.
fn outermost_tool(nodes: &Nodes, id: Option<NodeId>) -> Option<NodeId> {
    let node = &nodes[id?];
    if node.kind == Kind::Tool {
        node.twin_of.or(id)
    } else {
        None
    }
}

/// For a span directly inside a tool span.
fn is_same_call(nodes: &Nodes, outer: &Attempt, inner: &Attempt) -> bool {
    let node = &nodes[inner.node];
    let has_same_id = outer.has_same_id(inner);
    if node.kind == Kind::Phase {
        return true;
    }
    if has_same_id == Some(false) {
        return false;
    }
    // A framework puts the server's name before an MCP tool's, and that server has its own clock.
    if node.class.is(Flags::MCP) {
        return has_same_id.is_some()
            || node
                .class
                .tool
                .is_none_or(|tool| is_part_of(tool, outer.tool));
    }
    let has_no_id = outer.id.is_none() && inner.id.is_none();
    node.class.tool.is_none_or(|tool| tool == outer.tool)
        && is_inside(node, &nodes[outer.node])
        && !(has_no_id && outer.has_other_arguments(inner))
}

/// Whether a span of the same call comes after one that failed inside the same outer span.
fn is_next_try(nodes: &Nodes, outer: &Attempt, inner: &Attempt) -> bool {
    let Some(before) = outer.inner.map(|before| &nodes[before]) else {
        return false;
    };
    let node = &nodes[inner.node];
    node.kind == Kind::Tool
        && outer.id.or(inner.id).is_some()
        && before.class.is(Flags::FAILED)
        && before.after <= inner.node
        && before.end <= node.start
}

/// With no times to tell by, it is.
fn is_inside(inner: &Node, outer: &Node) -> bool {
    inner.start < outer.end || outer.end == outer.start
}

/// Whether the words of one name are among those of another.
fn is_part_of(part: Name, whole: Name) -> bool {
    let words = |name: Name| {
        let spaced = name
            .to_lowercase()
            .replace(|sign: char| !sign.is_alphanumeric(), " ");
        format!(" {spaced} ")
    };
    part == whole || words(whole).contains(&words(part))
}

/// Who makes requests and calls: a turn, and a scope in it.
pub type Maker = (u32, Option<NodeId>);

/// An inference request, which begins a round of its maker's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Round {
    pub maker: Maker,
    start: Nanos,
    end: Nanos,
    /// How many calls its response is known to have asked for.
    pub calls_asked: u8,
}

/// Sorted.
pub fn rounds(nodes: &Nodes) -> SmallVec<Round, 16> {
    let mut rounds = SmallVec::<Round, 16>::new();
    for node in nodes.iter() {
        if node.kind != Kind::Inference || !node.stands_for_request() {
            continue;
        }
        // A request that starts after the tool above it has ended was only chained to it by mistake.
        let tool = outermost_tool(nodes, node.nearest_agent_or_tool)
            .filter(|tool| is_inside(node, &nodes[*tool]));
        rounds.push(Round {
            maker: (node.turn, tool.or(node.nearest_agent)),
            start: node.start,
            end: node.end,
            calls_asked: node.class.calls_asked,
        });
    }
    rounds.sort_unstable();
    rounds
}

/// Gives each attempt its scope and its round.
pub fn place(attempts: &mut [Attempt], nodes: &Nodes, rounds: &[Round]) {
    let made_by = |maker: Maker| {
        let first = rounds.partition_point(|round| round.maker < maker);
        &rounds[first..rounds.partition_point(|round| round.maker <= maker)]
    };
    for at in 0..attempts.len() {
        let node = &nodes[attempts[at].node];
        if let Some(outer) = attempt_at(attempts, nodes, node.nearest_agent_or_tool) {
            let outer = attempts[outer];
            let first_round = made_by((node.turn, Some(outer.node))).first();
            let has_asked = first_round.is_some_and(|round| round.end <= node.start);
            let is_retry = outer.id.is_some() && outer.id == attempts[at].id;
            let is_its_own = (has_asked || node.class.is(Flags::MCP)) && !is_retry;
            attempts[at].scope = if is_its_own {
                Some(outer.node)
            } else {
                outer.scope
            };
        }
        let attempt = &mut attempts[at];
        let own = made_by((node.turn, attempt.scope));
        attempt.round = own
            .partition_point(|round| (round.start, round.end) <= (node.start, node.start))
            as u32;
        attempt.rounds = own.len() as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::{self, Failed, Succeeded};
    use crate::trace::sketch;

    /// The attempts of each call.
    fn calls(sketch: &str) -> Vec<Vec<Outcome>> {
        let analysis = sketch::analysis(sketch);
        let outcomes = |call| {
            analysis
                .attempts(call)
                .iter()
                .map(|attempt| attempt.outcome)
                .collect()
        };
        analysis.calls(0).map(outcomes).collect()
    }

    #[test]
    fn spans_of_one_call_inside_each_other_are_one_attempt() {
        let sketch = "
            execute_tool 0-900 tool=search call=k1
              execute_tool 10-800 tool=search error=timeout";
        assert_eq!(calls(sketch), [[Failed]]);
    }

    #[test]
    fn two_scopes_at_one_time_record_one_attempt() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-200 scope=a tool=search call=k1 error=timeout
              execute_tool 11-199 scope=b tool=search call=k1 error=timeout
              execute_tool 300-500 scope=a tool=search call=k1
              execute_tool 301-499 scope=b tool=search call=k1";
        assert_eq!(calls(sketch), [[Failed, Succeeded]]);
    }

    #[test]
    fn a_request_between_two_spans_makes_them_two_calls() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-200 tool=search call=call_0
              chat 210-300
              execute_tool 310-500 tool=search call=call_0";
        assert_eq!(calls(sketch), [[Succeeded], [Succeeded]]);
    }
}
