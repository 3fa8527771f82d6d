//! Finds the agent of work that lost the way to it: the one that covers the work in time.
//!
//! A *lost step* is a placeholder with work below it. A *stray* is work that stands beside its agent,
//! because the agent's span was never made the current one.

use super::graph::Adoption;
use super::identity::TurnIdentity;
use super::preorder::Nodes;
use super::{NodeId, Trace};
use crate::base::Nanos;
use crate::dialect::{Flags, Kind};

/// With more agents than this running at once, none is the obvious owner.
const SEARCH_LIMIT: usize = 256;

pub fn find(trace: &Trace) -> Vec<Adoption> {
    // Spans that name no trace have nothing in common but their file.
    let may_have_lost_steps = trace.has_placeholders() && trace.id.is_set();
    let mut agents = trace
        .indices()
        .filter(|index| trace.span(*index).class().kind == Kind::Agent);
    let may_have_strays = agents.any(|agent| trace.has_siblings(agent));
    if !may_have_lost_steps && !may_have_strays {
        return Vec::new();
    }
    let nodes = Nodes::of(trace);
    let mut pairs = Vec::new();
    if may_have_lost_steps {
        pairs.extend(lost_steps(trace, &nodes));
    }
    if may_have_strays {
        pairs.extend(strays(trace, &nodes));
    }
    let adoption = |(agent, work): (NodeId, NodeId)| Adoption {
        agent: nodes[agent].span,
        work: nodes[work].span,
    };
    pairs.into_iter().map(adoption).collect()
}

/// Agents, arranged so that those which cover a time are found quickly.
struct CandidateAgents(Vec<CandidateAgent>);

struct CandidateAgent {
    node: NodeId,
    start: Nanos,
    end: Nanos,
    /// The latest earlier candidate that ends later.
    outlasted_by: Option<usize>,
}

impl CandidateAgents {
    fn of(trace: &Trace, nodes: &Nodes, agents: impl Iterator<Item = NodeId>) -> Self {
        let candidate = |node: NodeId| {
            let span = trace.span(nodes[node].span);
            CandidateAgent {
                node,
                start: span.start,
                end: if span.is_unfinished() {
                    Nanos::MAX
                } else {
                    span.end
                },
                outlasted_by: None,
            }
        };
        let mut all: Vec<_> = agents.map(candidate).collect();
        all.sort_unstable_by_key(|candidate| (candidate.start, candidate.node));
        for at in 1..all.len() {
            let mut earlier =
                std::iter::successors(Some(at - 1), |earlier| all[*earlier].outlasted_by);
            all[at].outlasted_by = earlier.find(|earlier| all[*earlier].end > all[at].end);
        }
        Self(all)
    }

    /// In preorder. Empty if the time is unknown, or if there are too many.
    fn covering(&self, start: Nanos, end: Nanos) -> Vec<NodeId> {
        let mut found = Vec::new();
        let begun = self.0.partition_point(|candidate| candidate.start <= start);
        let mut next = begun.checked_sub(1);
        for _ in 0..SEARCH_LIMIT {
            let Some(at) = next else { break };
            let candidate = &self.0[at];
            if candidate.end >= end {
                found.push(candidate.node);
                next = at.checked_sub(1);
            } else {
                next = candidate.outlasted_by;
            }
        }
        if start == 0 || next.is_some() {
            return Vec::new();
        }
        found.sort_unstable();
        found
    }
}

/// Pairs of an agent and a placeholder.
fn lost_steps(trace: &Trace, nodes: &Nodes) -> Vec<(NodeId, NodeId)> {
    let agents = nodes
        .ids()
        .filter(|id| matches!(nodes[*id].kind, Kind::Agent | Kind::Workflow));
    let candidates = CandidateAgents::of(trace, nodes, agents);
    let roots: Vec<_> = nodes.roots().collect();
    let placeholders = roots
        .iter()
        .filter(|root| nodes[**root].kind == Kind::Missing);
    placeholders
        .filter_map(|&lost| Some((owner_of_step(nodes, &roots, &candidates, lost)?, lost)))
        .collect()
}

fn owner_of_step(
    nodes: &Nodes,
    roots: &[NodeId],
    candidates: &CandidateAgents,
    lost: NodeId,
) -> Option<NodeId> {
    let identity = nodes
        .children(lost)
        .map(|child| TurnIdentity::of(&nodes[child]))
        .reduce(TurnIdentity::or)?;
    // A sub-agent that lost its tool may have a conversation id of its own. Under a caller that is elsewhere, so may a peer.
    let may_be_sub_agent = identity.ordinal.is_none()
        && nodes
            .children(lost)
            .all(|child| nodes[child].kind == Kind::Agent);
    // Placeholders adopt only shorter ones, so that no two adopt each other.
    let rank = |root: NodeId| {
        let node = &nodes[root];
        (node.kind != Kind::Missing, node.end - node.start, root)
    };
    let mut covering = candidates.covering(nodes[lost].start, nodes[lost].end);
    covering.retain(|agent| {
        let root = roots[roots.partition_point(|root| root <= agent) - 1];
        let is_excused = may_be_sub_agent && nodes[root].kind != Kind::Missing;
        rank(root) > rank(lost)
            && (is_excused || TurnIdentity::of(&nodes[*agent]).agrees_with(identity))
    });
    // Of nested agents it is the innermost; of parallel ones, the agent above them all.
    let innermost = *covering.last()?;
    covering
        .into_iter()
        .take_while(|agent| nodes.subtree(*agent).contains(&innermost))
        .last()
}

/// The outermost work in a subtree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Nothing,
    RequestsOrTools,
    Agent,
}

fn outermost_work(nodes: &Nodes) -> Vec<Holds> {
    let mut holds = vec![Holds::Nothing; nodes.ids().len()];
    for id in nodes.ids().rev() {
        let own = match nodes[id].kind {
            Kind::Agent => Holds::Agent,
            Kind::Inference | Kind::Embeddings | Kind::Tool => Holds::RequestsOrTools,
            _ => holds[id as usize],
        };
        holds[id as usize] = own;
        if let Some(parent) = nodes[id].parent {
            holds[parent as usize] = own.max(holds[parent as usize]);
        }
    }
    holds
}

/// Pairs of an agent and a stray.
fn strays(trace: &Trace, nodes: &Nodes) -> Vec<(NodeId, NodeId)> {
    let holds = outermost_work(nodes);
    let mut pairs = Vec::new();
    for parent in nodes.ids() {
        // Work directly below an agent is that agent's, whatever its sub-agents do meanwhile.
        let agents = nodes.children(parent).filter(|child| {
            let node = &nodes[*child];
            let is_below_agent = node
                .nearest_agent_or_tool
                .is_some_and(|above| nodes[above].kind == Kind::Agent);
            node.kind == Kind::Agent && !is_below_agent && !node.class.is(Flags::STRICT)
        });
        let candidates = CandidateAgents::of(trace, nodes, agents);
        if candidates.0.is_empty() {
            continue;
        }
        let before = pairs.len();
        let mut is_any_outside = false;
        for work in nodes.children(parent) {
            if holds[work as usize] != Holds::RequestsOrTools {
                continue;
            }
            let identity = TurnIdentity::of(&nodes[work]);
            match candidates.covering(nodes[work].start, nodes[work].end)[..] {
                [agent] if TurnIdentity::of(&nodes[agent]).agrees_with(identity) => {
                    pairs.push((agent, work))
                }
                _ => is_any_outside = true,
            }
        }
        // Then the missing parent is the agent of all this work, and what stands beside it is a sub-agent.
        if is_any_outside && nodes[parent].kind == Kind::Missing {
            pairs.truncate(before);
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use crate::trace::sketch;

    /// How many spans and placeholders are adopted, and how many turns there are.
    fn adopted(sketch: &str) -> (usize, usize) {
        let analysis = sketch::analysis(sketch);
        let adopted = analysis
            .nodes
            .ids()
            .filter(|id| analysis.node(*id).is_adopted());
        (adopted.count(), analysis.turns.len())
    }

    #[test]
    fn work_beside_an_agent_and_within_its_time_is_its_own() {
        let sketch = "
            POST 0-900
              invoke_agent 10-800
              chat 10-200
              execute_tool 210-300";
        assert_eq!(adopted(sketch), (2, 1));
    }

    #[test]
    fn each_of_several_agents_in_turn_has_its_own_work() {
        let sketch = "
            POST 0-900
              invoke_agent 10-400
              chat 20-300
              invoke_agent 500-800
              chat 510-700";
        assert_eq!(adopted(sketch), (2, 2));
    }

    #[test]
    fn work_beside_two_running_agents_is_neithers() {
        let sketch = "
            POST 0-900
              invoke_agent 10-800 agent=a
              invoke_agent 10-800 agent=b
              chat 20-300";
        assert_eq!(adopted(sketch), (0, 2));
    }

    #[test]
    fn a_sub_agent_does_not_take_the_work_of_its_agent() {
        let sketch = "
            invoke_agent 0-900
              invoke_agent 10-800
              execute_tool 20-300";
        assert_eq!(adopted(sketch), (0, 1));
    }

    #[test]
    fn a_lost_step_joins_the_agent_that_covers_it() {
        let sketch = "
            invoke_agent 0-900
            ?
              execute_tool 20-300";
        assert_eq!(adopted(sketch), (1, 1));
    }

    #[test]
    fn a_lost_step_of_another_conversation_does_not() {
        let sketch = "
            invoke_agent 0-900 conversation=a
            ?
              execute_tool 20-300 conversation=b";
        assert_eq!(adopted(sketch), (0, 2));
    }
}
