//! A finding in its place, ready to be put in words.

use std::cmp::Ordering;
use std::sync::Arc;

use super::chains::Neighbours;
use super::{Conversation, Reconciliation, Turn};
use crate::base::intern::Name;
use crate::rules::{self, FindingKey, request_missing, runtime_drift, unrecognised_emitter};
use crate::trace::{NodeId, NodeRef, Span};

#[derive(Clone, Debug)]
pub struct Finding {
    pub mark: FindingKey,
    /// Absent only if the conversation has no spans at all.
    pub place: Option<(Arc<Turn>, NodeId)>,
    /// The message of a finding that its span alone does not explain.
    message: Option<String>,
}

impl Finding {
    fn at_span(mark: FindingKey, turn: &Arc<Turn>, node: NodeId) -> Self {
        Self {
            mark,
            place: Some((turn.clone(), node)),
            message: None,
        }
    }

    pub(super) fn between(mark: FindingKey, neighbours: Neighbours<'_>) -> Self {
        Self {
            message: Some((mark.rule.describe_pair)(neighbours.pair())),
            ..Self::at_span(mark, neighbours.after.turn, neighbours.after.link.node)
        }
    }

    /// A finding of a whole conversation, shown at the head of one of its turns.
    fn general(mark: FindingKey, turn: Option<&Arc<Turn>>, message: String) -> Self {
        Self {
            mark,
            place: turn.map(|turn| (turn.clone(), turn.head_node())),
            message: Some(message),
        }
    }

    pub(super) fn of_drift(log: &Reconciliation, turn: Option<&Arc<Turn>>) -> Option<Self> {
        let drifting = log
            .rows()
            .filter(|(.., drifts)| *drifts)
            .map(|(name, spans, log, _)| (name, spans, log.unwrap_or(0)));
        log.has_drift()
            .then(|| Self::general(rules::drift(), turn, runtime_drift::describe(drifting)))
    }

    pub(super) fn of_input(mark: FindingKey, conversation: &Conversation) -> Self {
        let turns = &conversation.turns;
        let message = if mark == rules::no_work() {
            let spans = turns.iter().flat_map(|turn| turn.trace.spans());
            unrecognised_emitter::describe_input(spans.map(Span::class))
        } else {
            request_missing::IN_WHOLE_INPUT.to_owned()
        };
        Self::general(mark, turns.get_min(), message)
    }

    pub(super) fn order(&self) -> impl Ord {
        (&self.place, self.mark.rule)
    }

    /// The findings of one turn, out of some that are sorted by turn.
    pub fn of_turn<'f>(sorted: &'f [Self], turn: &Turn) -> &'f [Self] {
        let side = |finding: &Self| {
            finding
                .place
                .as_ref()
                .map_or(Ordering::Less, |(own, _)| Turn::cmp(own, turn))
        };
        &sorted[sorted.partition_point(|finding| side(finding).is_lt())
            ..sorted.partition_point(|finding| side(finding).is_le())]
    }

    /// All of a turn's findings: its own, and its share of those `between` turns.
    pub fn all_of(turn: &Arc<Turn>, between: &[Self]) -> Vec<Self> {
        let analysis = turn.analysis();
        let mut found = Vec::new();
        for node in analysis.members(turn.index) {
            found.extend(node.marks().map(|mark| Self::at_span(mark, turn, node.id)));
        }
        found.extend_from_slice(Self::of_turn(between, turn));
        found
    }

    pub fn node(&self) -> Option<NodeId> {
        self.place.as_ref().map(|(_, node)| *node)
    }

    pub fn with_node<T>(&self, read: impl FnOnce(NodeRef<'_>) -> T) -> Option<T> {
        self.place
            .as_ref()
            .map(|(turn, node)| read(turn.analysis().node(*node)))
    }

    /// What was seen. It quotes names and ids, and never a message's content.
    pub fn message(&self) -> String {
        self.message
            .clone()
            .or_else(|| self.with_node(self.mark.rule.describe))
            .unwrap_or_default()
    }

    pub fn keys(&self) -> Vec<Name> {
        self.with_node(|node| self.mark.rule.offending_keys(node.class))
            .unwrap_or_default()
    }
}
