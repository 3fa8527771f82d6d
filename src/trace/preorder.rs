//! A node for each span, in the order of a depth-first search of the graph, so that a subtree is a range.

use std::num::NonZeroU64;
use std::ops::{Index, IndexMut, Range};

use super::{Bucket, Doubt, Failure, SpanIndex, Trace};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::dialect::{ClassFacts, Facts, Flags, Kind, Ordinal, Usage};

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

/// A span, and what the analysis has found of it. The fields stand in the order in which the passes set them.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: SpanIndex,
    pub class: &'static ClassFacts,
    pub kind: Kind,
    pub start: Nanos,
    /// Never before the start.
    pub end: Nanos,
    pub conversation: Option<Name>,
    pub ordinal: Option<Ordinal>,
    /// The digest of a tool's arguments, or of a model's response id; 0 if there is none.
    pub fingerprint: u64,
    /// The digest of its call id.
    pub(super) call_id: Option<NonZeroU64>,
    /// The span above it: the agent that adopted it, else its parent. None where a loop was cut.
    pub parent: Option<NodeId>,
    /// One past its last descendant.
    pub after: NodeId,
    /// The nearest agent above.
    pub nearest_agent: Option<NodeId>,
    /// The nearest agent or tool span above.
    pub nearest_agent_or_tool: Option<NodeId>,
    /// The nearest agent, tool or model span above.
    pub nearest_work: Option<NodeId>,
    pub is_quarantined: bool,

    /// It is the one span that counts as a request to a provider.
    pub is_request: bool,
    /// The other span of this trace that stands for the same request or attempt.
    pub twin_of: Option<NodeId>,
    /// A span of another trace counts as its request.
    pub is_counted_elsewhere: bool,
    pub is_probable_duplicate: bool,
    /// With the details that only its twins and log records have.
    pub usage: Usage,

    pub turn: u32,
    /// Set on placeholders.
    pub loss: Option<Loss>,

    pub bucket: Option<Bucket>,
    pub doubt: Option<Doubt>,
    /// The call of which it is an attempt.
    pub call: Option<u32>,
    pub failure: Option<Failure>,
}

impl Node {
    /// Whether this alone makes a trace a turn.
    pub(super) fn makes_turn(&self) -> bool {
        self.kind.is_work() && !self.is_counted_elsewhere
    }

    /// Whether it is this trace's one span for a request, wherever that is counted.
    pub(super) fn stands_for_request(&self) -> bool {
        self.is_request || self.is_counted_elsewhere && self.twin_of.is_none()
    }
}

#[derive(Debug, Default)]
pub struct Nodes {
    nodes: Vec<Node>,
    /// Those of all nodes together.
    flags: Flags,
}

/// Most traces get a list of this one size, which the allocator then has at hand and in the cache.
const USUAL_SIZE: usize = 32;

impl Nodes {
    pub fn of(trace: &Trace) -> Self {
        let mut nodes = Self {
            nodes: Vec::with_capacity(trace.indices().len().max(USUAL_SIZE)),
            flags: Flags::empty(),
        };
        trace.walk(|index| {
            // In preorder, the node above is the latest node or one of its ancestors.
            let above = trace.above(index);
            let mut parent = nodes.ids().next_back();
            while let Some(candidate) = parent
                && Some(nodes[candidate].span) != above
            {
                parent = nodes[candidate].parent;
            }
            nodes.push(trace, index, parent);
        });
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
        let class = span.class();
        let Facts {
            conversation,
            ordinal,
            usage,
            fingerprint,
            call_id,
        } = trace.facts(span);
        let (nearest_agent, nearest_agent_or_tool, nearest_work) =
            match parent.map(|parent| &self[parent]) {
                None => (None, None, None),
                Some(above) => match above.kind {
                    Kind::Agent => (parent, parent, parent),
                    Kind::Tool => (above.nearest_agent, parent, parent),
                    Kind::Inference | Kind::Embeddings => {
                        (above.nearest_agent, above.nearest_agent_or_tool, parent)
                    }
                    _ => (
                        above.nearest_agent,
                        above.nearest_agent_or_tool,
                        above.nearest_work,
                    ),
                },
            };
        let loss = match (class.kind, parent) {
            (Kind::Missing, Some(_)) => Some(Loss::Step),
            (Kind::Missing, None) => Some(Loss::Caller),
            _ => None,
        };
        self.flags |= class.flags;
        self.nodes.push(Node {
            span: index,
            class,
            kind: class.kind,
            start: span.start,
            end: span.end.max(span.start),
            conversation,
            ordinal,
            fingerprint,
            call_id: (!call_id.is_empty()).then(|| call_digest(call_id)),
            parent,
            after: self.ids().end + 1,
            nearest_agent,
            nearest_agent_or_tool,
            nearest_work,
            is_quarantined: false,
            is_request: false,
            twin_of: None,
            is_counted_elsewhere: false,
            is_probable_duplicate: false,
            usage,
            turn: 0,
            loss,
            bucket: None,
            doubt: None,
            call: None,
            failure: None,
        });
    }

    /// Whether any node has any of these flags.
    pub fn any_is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The model span that a node is inside, with no tool or agent between them.
    #[inline]
    pub fn model_around(&self, node: &Node) -> Option<&Node> {
        let above = &self[node.nearest_work?];
        above.kind.is_model().then_some(above)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Node> {
        self.nodes.iter()
    }

    pub fn ids(&self) -> Range<NodeId> {
        0..self.nodes.len() as NodeId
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
        &self.nodes[id as usize]
    }
}

impl IndexMut<NodeId> for Nodes {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id as usize]
    }
}

pub(crate) fn call_digest(id: &[u8]) -> NonZeroU64 {
    NonZeroU64::MIN | digest(id)
}
