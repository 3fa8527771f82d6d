//! A finding in its place, ready to be put in words.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{FindingKey, runtime_drift};
use crate::base::intern::Name;
use crate::conversation::joints::Joint;
use crate::conversation::{Reconciliation, Turn};
use crate::trace::{NodeId, NodeRef};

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

    pub(crate) fn at_joint(mark: FindingKey, joint: Joint<'_>) -> Self {
        Self {
            message: Some((mark.rule.describe_joint)(joint)),
            ..Self::at_span(mark, joint.after.turn, joint.after.link.node)
        }
    }

    pub(crate) fn of_drift(log: &Reconciliation, turn: Option<&Arc<Turn>>) -> Option<Self> {
        let place = |turn: &Arc<Turn>| {
            (
                turn.clone(),
                turn.analysis().turns[turn.index as usize].head,
            )
        };
        log.has_drift().then(|| Self {
            mark: super::drift(),
            place: turn.map(place),
            message: Some(runtime_drift::describe(log)),
        })
    }

    pub(crate) fn order(&self) -> impl Ord {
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
        let own = analysis
            .marks(turn.index)
            .iter()
            .map(|(node, mark)| Self::at_span(*mark, turn, *node));
        own.chain(Self::of_turn(between, turn).iter().cloned())
            .collect()
    }

    pub fn node(&self) -> Option<NodeId> {
        self.place.as_ref().map(|(_, node)| *node)
    }

    pub fn with_site<T>(&self, read: impl FnOnce(NodeRef<'_>) -> T) -> Option<T> {
        self.place
            .as_ref()
            .map(|(turn, node)| read(turn.analysis().site(*node)))
    }

    /// What was seen. It quotes names and ids, and never a message's content.
    pub fn message(&self) -> String {
        self.message
            .clone()
            .or_else(|| self.with_site(self.mark.rule.describe))
            .unwrap_or_default()
    }

    pub fn keys(&self) -> Vec<Name> {
        self.with_site(|site| self.mark.rule.offending_keys(site.shape))
            .unwrap_or_default()
    }
}
