//! A trace laid out in preorder, so that a subtree is a range and no walk needs recursion.

use std::num::NonZeroU64;
use std::ops::{Index, IndexMut, Range};

use smallvec::SmallVec;

use super::{Bucket, Failure, adoption};
use super::{SpanIndex, Trace};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::dialect::{ClassFacts, Facts, Kind, Ordinal, Usage};

pub type NodeId = u32;

/// What a missing parent most likely was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Something above the agent, such as a caller in another service. The turn is whole.
    Caller,
    /// Something inside a turn whose agent is there.
    Step,
    Agent,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub span: SpanIndex,
    pub shape: &'static ClassFacts,
    pub kind: Kind,
    pub start: Nanos,
    /// Never before the start.
    pub end: Nanos,
    /// Unlike in the graph, an adopted placeholder has one, and the span where a loop was cut has none.
    pub parent: Option<NodeId>,
    /// One past its last descendant.
    pub after: NodeId,
    /// The nearest agent above.
    pub agent: Option<NodeId>,
    /// The nearest agent or tool span above.
    pub within: Option<NodeId>,
    /// The nearest agent, tool or model span above.
    pub host: Option<NodeId>,
    /// The other span that stands for the same request or attempt.
    pub twin_of: Option<NodeId>,
    pub turn: u32,
    /// The call of which it is an attempt.
    pub call: Option<u32>,
    pub failure: Option<Failure>,
    /// Set on placeholders.
    pub loss: Option<Loss>,
    pub cuts_loop: bool,
    pub is_quarantined: bool,
    /// It stands for one request to a provider.
    pub is_request: bool,
    /// With the details that only its duplicates and log records have.
    pub usage: Usage,
    pub bucket: Option<Bucket>,
    pub conversation: Option<Name>,
    pub ordinal: Option<Ordinal>,
    /// The digest of a tool's arguments, or of a model's response id; 0 if there is none.
    pub fingerprint: u64,
    /// The digest of its call id.
    pub(super) call_id: Option<NonZeroU64>,
}

#[derive(Debug, Default)]
pub struct Nodes(Vec<Node>);

/// Most traces get a list of this one size, which the allocator then has at hand and in the cache.
const USUAL_SIZE: usize = 32;

impl Nodes {
    pub fn of(trace: &Trace) -> Self {
        let mut roots: SmallVec<_, 4> = trace
            .indices()
            .filter(|index| trace.parent(*index).is_none())
            .collect();
        let mut nodes = Self::lay_out(trace, &mut roots, &[]);
        if nodes.0.len() < trace.indices().len() {
            roots.extend(loop_cuts(trace, &nodes));
            nodes = Self::lay_out(trace, &mut roots, &[]);
        }
        let mut adoptions = adoption::find(trace, &nodes);
        if !adoptions.is_empty() {
            roots.retain(|root| {
                adoptions
                    .binary_search_by_key(root, |(_, placeholder)| *placeholder)
                    .is_err()
            });
            adoptions.sort_unstable();
            nodes = Self::lay_out(trace, &mut roots, &adoptions);
        }
        nodes
    }

    /// `adoptions` are pairs of an agent and a placeholder, sorted.
    fn lay_out(
        trace: &Trace,
        roots: &mut [SpanIndex],
        adoptions: &[(SpanIndex, SpanIndex)],
    ) -> Self {
        let by_time =
            |index: &SpanIndex| (trace.span(*index).start, trace.span(*index).end, *index);
        roots.sort_unstable_by_key(by_time);
        let mut nodes = Self(Vec::with_capacity(trace.indices().len().max(USUAL_SIZE)));
        let mut pending: SmallVec<(SpanIndex, Option<NodeId>), 32> = SmallVec::new();
        for &root in &*roots {
            pending.push((root, None));
            while let Some((index, parent)) = pending.pop() {
                let id = Some(nodes.ids().end);
                nodes.push(trace, index, parent);
                let first = pending.len();
                pending.extend(
                    trace
                        .children(index)
                        .filter(|child| *child != root)
                        .map(|child| (child, id)),
                );
                let adopted = &adoptions[adoptions.partition_point(|pair| pair.0 < index)..];
                if adopted.first().is_some_and(|pair| pair.0 == index) {
                    pending.extend(
                        adopted
                            .iter()
                            .take_while(|pair| pair.0 == index)
                            .map(|pair| (pair.1, id)),
                    );
                    pending[first..].sort_unstable_by_key(|(child, _)| by_time(child));
                }
                pending[first..].reverse();
            }
        }
        for id in nodes.ids().rev() {
            if let Some(parent) = nodes[id].parent {
                nodes[parent].after = nodes[parent].after.max(nodes[id].after);
            }
        }
        nodes
    }

    #[inline]
    fn push(&mut self, trace: &Trace, index: SpanIndex, parent: Option<NodeId>) {
        let span = trace.span(index);
        let (shape, above) = (span.shape(), parent.map(|parent| &self[parent]));
        let Facts {
            conversation,
            ordinal,
            usage,
            fingerprint,
            call_id,
        } = trace.facts(span);
        let node = Node {
            span: index,
            shape,
            kind: shape.kind,
            start: span.start,
            end: span.end.max(span.start),
            parent,
            after: self.ids().end + 1,
            agent: above.and_then(|above| {
                if above.kind == Kind::Agent {
                    parent
                } else {
                    above.agent
                }
            }),
            host: above.and_then(|above| {
                if above.kind.is_work() || above.kind.is_model() {
                    parent
                } else {
                    above.host
                }
            }),
            within: above.and_then(|above| {
                if matches!(above.kind, Kind::Agent | Kind::Tool) {
                    parent
                } else {
                    above.within
                }
            }),
            twin_of: None,
            turn: 0,
            call: None,
            failure: None,
            loss: (shape.kind == Kind::Missing).then_some(if parent.is_some() {
                Loss::Step
            } else {
                Loss::Caller
            }),
            cuts_loop: parent.is_none() && trace.parent(index).is_some(),
            is_quarantined: false,
            is_request: false,
            usage,
            bucket: None,
            conversation,
            ordinal,
            fingerprint,
            call_id: (!call_id.is_empty()).then(|| call_digest(call_id)),
        };
        self.0.push(node);
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Node> {
        self.0.iter()
    }

    pub fn ids(&self) -> Range<NodeId> {
        0..self.0.len() as NodeId
    }

    /// A node and all below it.
    pub fn subtree(&self, id: NodeId) -> Range<NodeId> {
        id..self[id].after
    }

    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.tops(self.ids())
    }

    pub fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.tops(id + 1..self[id].after)
    }

    fn tops(&self, range: Range<NodeId>) -> impl Iterator<Item = NodeId> {
        let within = move |id: &NodeId| *id < range.end;
        std::iter::successors(Some(range.start).filter(within), move |id| {
            Some(self[*id].after).filter(within)
        })
    }
}

impl Index<NodeId> for Nodes {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.0[id as usize]
    }
}

impl IndexMut<NodeId> for Nodes {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.0[id as usize]
    }
}

pub(crate) fn call_digest(id: &[u8]) -> NonZeroU64 {
    NonZeroU64::MIN | digest(id)
}

/// What no root reaches hangs from a loop. Each loop is cut above its smallest id.
fn loop_cuts(trace: &Trace, reached: &Nodes) -> Vec<SpanIndex> {
    let mut seen_from = vec![None; trace.indices().len()];
    reached
        .0
        .iter()
        .for_each(|node| seen_from[node.span.index()] = Some(node.span));
    let ancestry = |index| std::iter::successors(Some(index), |index| trace.parent(*index));
    let mut cuts = Vec::new();
    for start in trace.indices() {
        if seen_from[start.index()].is_some() {
            continue;
        }
        for index in ancestry(start) {
            match seen_from[index.index()] {
                None => seen_from[index.index()] = Some(start),
                Some(from) => {
                    let members = ancestry(index)
                        .skip(1)
                        .take_while(|member| *member != index);
                    cuts.extend((from == start).then(|| members.fold(index, Ord::min)));
                    break;
                }
            }
        }
    }
    cuts
}
