//! What the rules that look across turns are given: two neighbours on a chain.

use std::sync::Arc;

use crate::base::Nanos;
use crate::trace::{Analysis, ChainKind, Link, NodeRef, Outcome};

/// A turn whose analysis is made only when it is asked for.
pub trait LinkedTurn {
    fn start(&self) -> Nanos;
    fn is_running(&self) -> bool;
    fn analysis(&self) -> Arc<Analysis>;
}

/// One side of a pair.
#[derive(Clone, Copy)]
pub struct Side<'t> {
    pub turn: &'t dyn LinkedTurn,
    pub link: Link,
}

impl Side<'_> {
    pub fn with_node<T>(self, read: impl FnOnce(NodeRef<'_>) -> T) -> T {
        read(self.turn.analysis().node(self.link.node))
    }
}

#[derive(Clone, Copy)]
pub struct Pair<'t> {
    /// `None` at the start of a chain.
    pub before: Option<Side<'t>>,
    pub after: Side<'t>,
    pub is_across_turns: bool,
}

/// What it means that two turns have a call id in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedId {
    /// They are two calls.
    Reused,
    /// They are one call, whose earlier part ended like this.
    Continued(Outcome),
}

impl<'t> Pair<'t> {
    /// Both sides, if this is inside a chain of the given kind.
    #[inline]
    pub fn on(self, kind: ChainKind) -> Option<(Side<'t>, Side<'t>)> {
        let before = self.before?;
        (self.after.link.kind == kind).then_some((before, self.after))
    }

    pub fn shared_id(self) -> Option<SharedId> {
        let (before, after) = self.on(ChainKind::Call)?;
        if !self.is_across_turns {
            return None;
        }
        let last = before.with_node(|node| node.attempts().last().copied())?;
        let next = after.with_node(|node| node.attempts().first().copied())?;
        Some(if last.is_continued_by(&next, false) {
            SharedId::Continued(last.outcome)
        } else {
            SharedId::Reused
        })
    }

    pub fn is_one_call(self) -> bool {
        matches!(self.shared_id(), Some(SharedId::Continued(_)))
    }

    /// How many ordinals are skipped here.
    pub fn skipped(self) -> u32 {
        self.on(ChainKind::Ordinals).map_or(0, |(before, after)| {
            (after.link.rank - before.link.rank).saturating_sub(1)
        })
    }
}
