//! All that can be said of one trace by itself.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::calls::{self, Calls};
use super::preorder::Nodes;
use super::tokens::{self, Below};
use super::{Attempt, Call, Node, NodeId, Outcome, SiblingSet, TurnOutline, turns};
use super::{Span, Trace};
use crate::dialect::{Flags, Kind};
use crate::rules::{self, FindingKey};

#[derive(Debug)]
pub struct Analysis {
    pub trace: Arc<Trace>,
    pub nodes: Nodes,
    pub turns: Vec<TurnOutline>,
    calls: Calls,
    below: Vec<Below>,
    /// The nodes, turn by turn.
    members: SmallVec<[NodeId; 32]>,
    /// By turn and node.
    marks: Vec<(NodeId, FindingKey)>,
}

impl Analysis {
    /// While a trace `is_live`, a turn that lacks its agent is running instead of orphaned.
    pub fn of(trace: Arc<Trace>, is_live: bool) -> Self {
        let mut nodes = Nodes::of(&trace);
        nodes
            .ids()
            .for_each(|id| nodes[id].is_quarantined = rules::quarantine(nodes[id].shape).is_some());
        let turns = turns::divide(&trace, &mut nodes, is_live);
        let below = tokens::count(&trace, &mut nodes);
        let calls = calls::find(&trace, &mut nodes);
        let mut members: SmallVec<_> = nodes.ids().collect();
        if turns.len() > 1 {
            members.sort_by_key(|id| nodes[*id].turn);
        }
        let mut analysis = Self {
            trace,
            nodes,
            turns,
            calls,
            below,
            members,
            marks: Vec::new(),
        };
        let mut marks = Vec::new();
        analysis
            .members
            .iter()
            .for_each(|id| rules::check_span(analysis.site(*id), |mark| marks.push((*id, mark))));
        analysis.marks = marks;
        analysis
    }

    #[inline]
    pub fn site(&self, id: NodeId) -> NodeRef<'_> {
        NodeRef { analysis: self, id }
    }

    /// A turn's nodes in preorder, placeholders included.
    pub fn members(&self, turn: u32) -> impl DoubleEndedIterator<Item = NodeRef<'_>> + Clone {
        of_turn(&self.members, turn, |id| self.nodes[*id].turn)
            .iter()
            .map(|id| self.site(*id))
    }

    /// A turn's findings, but for those that only its conversation shows.
    pub fn marks(&self, turn: u32) -> &[(NodeId, FindingKey)] {
        of_turn(&self.marks, turn, |(id, _)| self.nodes[*id].turn)
    }

    pub fn sets(&self, turn: u32) -> &[SiblingSet] {
        of_turn(&self.calls.sets, turn, |set| set.turn)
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
        self.trace.call_id(self.site(call.id?.0).span())
    }

    /// Whether a tool that some agent's last response asked for has yet to report.
    pub fn awaits_tool(&self) -> bool {
        self.calls.awaits_tool
    }
}

fn of_turn<T>(items: &[T], turn: u32, turn_of: impl Fn(&T) -> u32) -> &[T] {
    &items[items.partition_point(|item| turn_of(item) < turn)
        ..items.partition_point(|item| turn_of(item) <= turn)]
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
        self.parent.map(|parent| self.analysis.site(parent))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.analysis
            .nodes
            .children(self.id)
            .map(move |child| self.analysis.site(child))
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

    pub fn marks(self) -> impl Iterator<Item = FindingKey> + use<'a> {
        let marks = self.analysis.marks(self.turn);
        let from = marks.partition_point(|(id, _)| *id < self.id);
        marks[from..]
            .iter()
            .take_while(move |(id, _)| *id == self.id)
            .map(|(_, mark)| *mark)
    }

    /// The input and output tokens of the requests below.
    pub fn tokens_below(self) -> [u64; 2] {
        self.analysis.below[self.id as usize].all
    }

    pub(crate) fn tokens_outside_tools(self) -> [u64; 2] {
        self.analysis.below[self.id as usize].outside_tools
    }

    /// An attempt's outcome takes in the other spans that record it.
    pub fn outcome(self) -> Outcome {
        let attempts = self
            .tool_call()
            .map_or(&[][..], |call| self.analysis.attempts(call));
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

    /// Whether this is an attempt, request or agent that failed. Each failure has one such span.
    #[inline]
    pub fn is_failure(self) -> bool {
        match self.call {
            Some(_) => self.outcome() == Outcome::Failed,
            None => {
                self.shape.is(Flags::FAILED)
                    && (self.is_request || matches!(self.kind, Kind::Agent | Kind::Workflow))
            }
        }
    }

    /// Whether a failure was made good: by a later attempt of the call, or by the request that came next.
    pub fn is_recovered(self) -> bool {
        match self.tool_call() {
            Some(call) => self.analysis.last_attempt(call).node != self.id,
            None => {
                let next = self
                    .analysis
                    .nodes
                    .ids()
                    .contains(&self.after)
                    .then(|| self.analysis.site(self.after));
                self.is_request
                    && next.is_some_and(|next| next.kind == self.kind && next.parent == self.parent)
            }
        }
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
        write!(formatter, "`{}`", self.shape.name)
    }
}
