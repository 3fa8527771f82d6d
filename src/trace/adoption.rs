//! Finds the agent that a lost step belonged to: the one that covers the step's work in time.

use super::NodeId;
use super::preorder::Nodes;
use super::turns::TurnIdentity;
use super::{SpanIndex, Trace};
use crate::base::Nanos;
use crate::dialect::Kind;

/// With more agents than this running at once, none is the obvious owner.
const SEARCH_LIMIT: usize = 256;

struct Candidate {
    node: NodeId,
    root: NodeId,
    start: Nanos,
    end: Nanos,
    /// The latest earlier candidate that ends later.
    outlasted_by: Option<usize>,
}

/// Pairs of an agent and the placeholder that it adopts, by placeholder.
pub fn find(trace: &Trace, nodes: &Nodes) -> Vec<(SpanIndex, SpanIndex)> {
    // Spans that name no trace have nothing in common but their file.
    if trace.len() == trace.indices().len() || !trace.id.is_set() {
        return Vec::new();
    }
    let candidates = candidates(trace, nodes);
    let lost = nodes
        .roots()
        .filter(|root| nodes[*root].kind == Kind::Missing && nodes[*root].start != 0);
    let mut adoptions: Vec<_> = lost
        .filter_map(|lost| {
            Some((
                nodes[owner(nodes, &candidates, lost)?].span,
                nodes[lost].span,
            ))
        })
        .collect();
    adoptions.sort_unstable_by_key(|(_, placeholder)| *placeholder);
    adoptions
}

fn candidates(trace: &Trace, nodes: &Nodes) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for root in nodes.roots() {
        for node in nodes
            .subtree(root)
            .filter(|id| matches!(nodes[*id].kind, Kind::Agent | Kind::Workflow))
        {
            let span = trace.span(nodes[node].span);
            let end = if span.is_unfinished() {
                Nanos::MAX
            } else {
                span.end
            };
            candidates.push(Candidate {
                node,
                root,
                start: span.start,
                end,
                outlasted_by: None,
            });
        }
    }
    candidates.sort_unstable_by_key(|candidate| (candidate.start, candidate.node));
    for at in 1..candidates.len() {
        let mut earlier =
            std::iter::successors(Some(at - 1), |earlier| candidates[*earlier].outlasted_by);
        candidates[at].outlasted_by =
            earlier.find(|earlier| candidates[*earlier].end > candidates[at].end);
    }
    candidates
}

fn owner(nodes: &Nodes, candidates: &[Candidate], lost: NodeId) -> Option<NodeId> {
    let last = candidates
        .partition_point(|candidate| candidate.start <= nodes[lost].start)
        .checked_sub(1);
    let covers = |at: &usize| candidates[*at].end >= nodes[lost].end;
    let mut search = std::iter::successors(last, |at| {
        if covers(at) {
            at.checked_sub(1)
        } else {
            candidates[*at].outlasted_by
        }
    });
    let claim = nodes
        .children(lost)
        .map(|child| TurnIdentity::of(&nodes[child]))
        .reduce(TurnIdentity::or)?;
    // A sub-agent that lost its tool may have a conversation id of its own. Under a caller that is elsewhere, so may a peer.
    let may_be_sub_agent = !claim.is_numbered()
        && nodes
            .children(lost)
            .all(|child| nodes[child].kind == Kind::Agent);
    // Placeholders adopt only shorter ones, so that no two adopt each other.
    let rank = |root: NodeId| {
        (
            nodes[root].kind != Kind::Missing,
            nodes[root].end - nodes[root].start,
            root,
        )
    };
    let fits = |candidate: &&Candidate| {
        let is_excused = may_be_sub_agent && nodes[candidate.root].kind != Kind::Missing;
        rank(candidate.root) > rank(lost)
            && (is_excused || TurnIdentity::of(&nodes[candidate.node]).agrees_with(claim))
    };
    let found = search
        .by_ref()
        .take(SEARCH_LIMIT)
        .filter(covers)
        .map(|at| &candidates[at]);
    let mut covering: Vec<_> = found.filter(fits).map(|candidate| candidate.node).collect();
    covering.sort_unstable();
    let innermost = *covering.last().filter(|_| search.next().is_none())?;
    // Of nested agents it is the innermost; of parallel ones, the agent above them all.
    covering
        .into_iter()
        .take_while(|agent| nodes.subtree(*agent).contains(&innermost))
        .last()
}
