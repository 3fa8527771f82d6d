//! All that can be said of one trace by itself.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::calls::{self, Calls};
use super::preorder::Nodes;
use super::tokens::{self, Below};
use super::{Account, RemoteTwin, Span, Trace, TwinVerdict};
use super::{
    Attempt, Call, Node, NodeId, Outcome, SiblingSet, TurnOutline, doubts, failures, logged,
    requests, turns, verdicts,
};
use crate::base::privacy;
use crate::dialect::{Billing, ClassFacts, Flags};

#[derive(Debug)]
pub struct Analysis {
    pub trace: Arc<Trace>,
    pub nodes: Nodes,
    pub turns: Vec<TurnOutline>,
    calls: Calls,
    below: Vec<Below>,
    /// The nodes, turn by turn.
    members: SmallVec<NodeId, 32>,
    /// Pairs of the span that stands for a request or attempt, and another record of it. Sorted.
    twins: Vec<(NodeId, NodeId)>,
    /// Sorted by request.
    remote_twins: Vec<(NodeId, RemoteTwin)>,
}

impl Analysis {
    /// While a trace `is_live`, a turn that lacks its agent is running instead of orphaned.
    /// `verdicts` are what other traces show of its requests, sorted by span.
    pub fn new(
        trace: Arc<Trace>,
        is_live: bool,
        verdicts: &[TwinVerdict],
        is_quarantined: impl Fn(&ClassFacts) -> bool,
    ) -> Self {
        let mut nodes = Nodes::of(&trace);
        for id in nodes.ids() {
            nodes[id].is_quarantined = is_quarantined(nodes[id].class);
        }
        requests::find(&trace, &mut nodes);
        let remote_twins = verdicts::apply(&trace, &mut nodes, verdicts);
        let turns = turns::divide(&trace, &mut nodes, is_live);
        let below = tokens::count(&mut nodes);
        doubts::find(&trace, &mut nodes, &below);
        // On a live trace, a log record often comes before its span.
        if !is_live {
            logged::check(&trace, &mut nodes, &below);
        }
        let calls = calls::find(&trace, &mut nodes);
        failures::find(&mut nodes, &calls);
        let mut members: SmallVec<_, _> = nodes.ids().collect();
        if turns.len() > 1 {
            members.sort_by_key(|id| nodes[*id].turn);
        }
        let mut twins: Vec<_> = nodes
            .ids()
            .filter_map(|id| Some((nodes[id].twin_of?, id)))
            .collect();
        twins.sort_unstable();
        Self {
            trace,
            nodes,
            turns,
            calls,
            below,
            members,
            twins,
            remote_twins,
        }
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> NodeRef<'_> {
        NodeRef { analysis: self, id }
    }

    /// A turn's nodes in preorder, placeholders included.
    pub fn members(&self, turn: u32) -> impl DoubleEndedIterator<Item = NodeRef<'_>> + Clone {
        run_of(&self.members, turn, |id| self.nodes[*id].turn)
            .iter()
            .map(|id| self.node(*id))
    }

    pub fn sets(&self, turn: u32) -> &[SiblingSet] {
        run_of(&self.calls.sets, turn, |set| set.turn)
    }

    pub fn set_of(&self, call: &Call) -> &SiblingSet {
        &self.calls.sets[call.set as usize]
    }

    pub fn calls_in(&self, set: &SiblingSet) -> &[Call] {
        &self.calls.calls[set.calls.clone()]
    }

    pub fn calls(&self, turn: u32) -> impl Iterator<Item = &Call> {
        self.sets(turn).iter().flat_map(|set| self.calls_in(set))
    }

    /// In the order in which they ran; never empty.
    pub fn attempts(&self, call: &Call) -> &[Attempt] {
        &self.calls.attempts[call.attempts.clone()]
    }

    pub fn last_attempt(&self, call: &Call) -> &Attempt {
        &self.calls.attempts[call.attempts.end - 1]
    }

    pub fn call_id(&self, call: &Call) -> Option<&str> {
        self.trace.call_id(self.node(call.id?.node).span())
    }

    /// Each request, with what all its spans say of it.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = (NodeRef<'_>, Account)> {
        let (ids, accounts) = requests::accounts(&self.nodes);
        ids.into_iter().zip(accounts).map(|(id, mut account)| {
            let node = self.node(id);
            account.conversation = node.outline().conversation;
            (node, account)
        })
    }

    /// Whether a tool that some agent's last response asked for has yet to report.
    pub fn awaits_tool(&self) -> bool {
        self.calls.awaits_tool
    }
}

/// The items with one key, out of some that are sorted by it.
fn run_of<T>(items: &[T], key: u32, key_of: impl Fn(&T) -> u32) -> &[T] {
    let start = items.partition_point(|item| key_of(item) < key);
    let end = items.partition_point(|item| key_of(item) <= key);
    &items[start..end]
}

/// A node, with the way to everything around it.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    pub analysis: &'a Analysis,
    pub id: NodeId,
}

impl<'a> NodeRef<'a> {
    #[inline]
    pub fn span(self) -> &'a Span {
        self.analysis.trace.span(self.span)
    }

    #[inline]
    pub fn above(self) -> Option<Self> {
        self.parent.map(|parent| self.analysis.node(parent))
    }

    /// Whether it stands under an agent that it does not name as its parent.
    pub fn is_adopted(self) -> bool {
        self.above()
            .is_some_and(|above| Some(above.span) != self.analysis.trace.parent(self.span))
    }

    /// Whether it is where a loop of parents was cut.
    pub fn cuts_loop(self) -> bool {
        self.parent.is_none() && self.analysis.trace.parent(self.span).is_some()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.analysis
            .nodes
            .children(self.id)
            .map(move |child| self.analysis.node(child))
    }

    #[inline]
    pub fn outline(self) -> &'a TurnOutline {
        &self.analysis.turns[self.turn as usize]
    }

    #[inline]
    pub fn tool_call(self) -> Option<&'a Call> {
        self.call
            .map(|call| &self.analysis.calls.calls[call as usize])
    }

    /// The call whose first attempt this is.
    #[inline]
    pub fn opened_call(self) -> Option<&'a Call> {
        self.tool_call().filter(|call| call.node == self.id)
    }

    /// All the attempts of the call of which this is one. Empty on any other span.
    pub fn attempts(self) -> &'a [Attempt] {
        self.tool_call()
            .map_or(&[], |call| self.analysis.attempts(call))
    }

    /// The other spans of this trace that record the same request or attempt.
    pub fn twins(self) -> impl Iterator<Item = Self> {
        let kept = self.twin_of.unwrap_or(self.id);
        let others = run_of(&self.analysis.twins, kept, |(kept, _)| *kept);
        std::iter::once(kept)
            .chain(others.iter().map(|(_, twin)| *twin))
            .filter(move |id| *id != self.id)
            .map(move |id| self.analysis.node(id))
    }

    fn remote_twin(self) -> Option<&'a RemoteTwin> {
        let found = run_of(&self.analysis.remote_twins, self.id, |(id, _)| *id);
        found.first().map(|(_, twin)| twin)
    }

    /// The classes of the other spans that record the same request, in this trace or another.
    pub fn twin_classes(self) -> impl Iterator<Item = &'static ClassFacts> {
        let remote = self.remote_twin().map(|twin| twin.class.get());
        self.twins().map(|twin| twin.class).chain(remote)
    }

    /// What all the records of a request say of its bill.
    pub fn billing(self) -> Billing {
        let remote = self.remote_twin().and_then(|twin| twin.billing.as_deref());
        let mut billing = remote.copied().unwrap_or_default();
        for record in self.twins().chain([self]) {
            if record.class.is(Flags::HAS_BILLING) {
                billing.pool(&self.analysis.trace.billing(record.span()));
            }
        }
        billing
    }

    /// The input and output tokens of the requests below, or of those beside it that it repeats.
    pub fn tokens_below(self) -> [u64; 2] {
        self.analysis.below[self.id as usize].all
    }

    pub(crate) fn tokens_outside_tools(self) -> [u64; 2] {
        self.analysis.below[self.id as usize].outside_tools
    }

    /// An attempt's outcome takes in the other spans that record it.
    pub fn outcome(self) -> Outcome {
        let attempts = self.attempts();
        let by_time = |id: NodeId| {
            (
                self.analysis.nodes[id].start,
                self.analysis.nodes[id].end,
                id,
            )
        };
        let found =
            attempts.binary_search_by_key(&by_time(self.id), |attempt| by_time(attempt.node));
        found.map_or_else(
            |_| Outcome::of(&self.analysis.trace, &self),
            |at| attempts[at].outcome,
        )
    }

    /// Whether this is an attempt, request or agent that an error marked, at its origin or on its way up.
    #[inline]
    pub fn has_failed(self) -> bool {
        self.failure.is_some()
    }

    /// Whether an error began here. Each error has one such span.
    #[inline]
    pub fn is_failure(self) -> bool {
        self.failure.is_some_and(|failure| failure.cause.is_none())
    }

    /// Whether this failed, and the same work succeeded later in the turn.
    pub fn is_recovered(self) -> bool {
        self.failure.is_some_and(|failure| failure.is_recovered)
    }
}

impl Deref for NodeRef<'_> {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        &self.analysis.nodes[self.id]
    }
}

impl fmt::Display for NodeRef<'_> {
    /// The span's name, quoted for a sentence.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", privacy::name(&self.class.name))
    }
}
