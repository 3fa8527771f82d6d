//! Finds the next span worth a look: a failure, a finding, parallel calls or a search hit.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::Filter;
use super::brief::Brief;
use super::place::Place;
use crate::base::Nanos;
use crate::conversation::{Conversation, Finding, Tally, Turn};
use crate::ingest::source::Store;
use crate::rules::{FindingKey, RuleId, Severity};
use crate::trace::{NodeId, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// Of a move by so many rows.
    pub fn of(rows: isize) -> Self {
        if rows < 0 {
            Self::Backward
        } else {
            Self::Forward
        }
    }

    pub fn sign(self) -> isize {
        match self {
            Self::Forward => 1,
            Self::Backward => -1,
        }
    }

    pub fn order<'i, T>(
        self,
        items: impl DoubleEndedIterator<Item = T> + 'i,
    ) -> Box<dyn Iterator<Item = T> + 'i> {
        match self {
            Self::Forward => Box::new(items),
            Self::Backward => Box::new(items.rev()),
        }
    }

    pub fn is_beyond<T: Ord>(self, one: T, other: T) -> bool {
        match self {
            Self::Forward => one > other,
            Self::Backward => one < other,
        }
    }
}

/// Where in a conversation to go on from.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// Of its timeline.
    pub entry: usize,
    /// `None` is before the turn's first span.
    pub node: Option<NodeId>,
}

pub enum Sought {
    /// A failure, or a finding that is an error or a warning.
    Trouble,
    Note,
    Failure,
    Rule(RuleId),
    /// The first call of a sibling set.
    Set,
    Hit(Arc<Filter>),
}

impl Sought {
    /// The nearest such span beyond `start`, or with none from the conversation's end.
    pub fn next_in(
        &self,
        conversation: &Conversation,
        start: Option<Start>,
        direction: Direction,
        store: &Store,
    ) -> Option<Place> {
        let wants = |key| self.wants_finding(key);
        if conversation.tally.count(wants) == 0 && !self.may_be_unflagged_in(&conversation.tally) {
            return None;
        }
        let between = conversation.findings_between(wants);
        let timeline = conversation.timeline();
        direction
            .order(timeline.iter().enumerate())
            .find_map(|(at, entry)| {
                let turn = entry.turn.as_ref()?;
                if start.is_some_and(|start| direction.is_beyond(start.entry, at)) {
                    return None;
                }
                let tally = turn.tally();
                let shared = Finding::of_turn(&between, turn);
                if shared.is_empty() && tally.count(wants) == 0 && !self.may_be_unflagged_in(&tally)
                {
                    return None;
                }
                let is_ahead = |span: &NodeRef<'_>| {
                    start.is_none_or(|start| {
                        direction.is_beyond((at, Some(span.id)), (start.entry, start.node))
                    })
                };
                let is_flagged = |span: NodeRef<'_>| {
                    span.marks().any(wants)
                        || shared.iter().any(|finding| finding.node() == Some(span.id))
                };
                let analysis = turn.analysis();
                let mut ahead = direction
                    .order(analysis.members(turn.index))
                    .filter(is_ahead);
                let found =
                    ahead.find(|span| is_flagged(*span) || self.wants_span(*span, store))?;
                Some(Place::new(turn, found.id))
            })
    }

    fn wants_finding(&self, key: FindingKey) -> bool {
        match self {
            Self::Trouble => key.severity > Severity::Note,
            Self::Note => key.severity == Severity::Note,
            Self::Rule(rule) => key.rule == *rule,
            Self::Failure | Self::Set | Self::Hit(_) => false,
        }
    }

    fn wants_span(&self, span: NodeRef<'_>, store: &Store) -> bool {
        match self {
            Self::Trouble | Self::Failure => span.is_failure() || has_bad_exit(span, store),
            Self::Set => first_of_set(span) == Some(span.id),
            Self::Hit(filter) => filter.is_hit(span, store),
            Self::Note | Self::Rule(_) => false,
        }
    }

    /// Whether the figures leave room for a span that [`Self::wants_span`].
    fn may_be_unflagged_in(&self, tally: &Tally) -> bool {
        match self {
            Self::Trouble | Self::Failure => may_have_failure(tally),
            Self::Set => tally.tool_calls > 1,
            Self::Hit(_) => true,
            Self::Note | Self::Rule(_) => false,
        }
    }
}

/// A command's exit code is in its result, so any call may hide a failure.
fn may_have_failure(tally: &Tally) -> bool {
    tally.failures > 0 || tally.tool_attempts > 0
}

/// Whether a call failed by its exit code, though its span does not say so.
fn has_bad_exit(span: NodeRef<'_>, store: &Store) -> bool {
    span.call.is_some()
        && !span.has_failed()
        && Brief::of(span, store).is_ok_and(|brief| brief.has_failed)
}

/// The first of the calls that ran beside this one, if any did.
pub fn first_of_set(span: NodeRef<'_>) -> Option<NodeId> {
    match span
        .analysis
        .calls_in(span.analysis.set_of(span.tool_call()?))
    {
        [first, _, ..] => Some(first.node),
        _ => None,
    }
}

/// The failure that ended last, of those that nothing made good; failing those, of any.
pub fn latest_failure(mut conversations: Vec<&Arc<Conversation>>, store: &Store) -> Option<Place> {
    conversations.retain(|conversation| may_have_failure(&conversation.tally));
    conversations.sort_by_cached_key(|conversation| Reverse(conversation.end()));
    let lasting = latest(&conversations, |conversation| {
        let resumed = conversation.continuations().next;
        move |turn: &Turn, span: NodeRef<'_>| {
            let call = span.tool_call();
            let goes_on = call.is_some_and(|call| resumed.contains_key(&(turn.key(), call.node)));
            span.is_failure() && !span.is_recovered() && !goes_on || has_bad_exit(span, store)
        }
    });
    lasting.or_else(|| {
        latest(&conversations, |_| {
            |_: &Turn, span: NodeRef<'_>| span.is_failure()
        })
    })
}

/// The wanted span that ended last. The conversations come by their end, the latest first.
fn latest<Test: Fn(&Turn, NodeRef<'_>) -> bool>(
    conversations: &[&Arc<Conversation>],
    test_for: impl Fn(&Conversation) -> Test + Sync,
) -> Option<Place> {
    let last_in = |conversation: &Conversation| -> Option<(Nanos, Place)> {
        let is_wanted = test_for(conversation);
        conversation.turns.iter().rev().find_map(|turn| {
            let analysis = turn.analysis();
            let mut spans: Vec<_> = analysis.members(turn.index).collect();
            spans.sort_by_key(|span| span.end);
            let last = spans.into_iter().rfind(|span| is_wanted(turn, *span))?;
            Some((last.end, Place::new(turn, last.id)))
        })
    };
    let in_order = conversations.par_iter().enumerate().by_exponential_blocks();
    let (first, mut best) = in_order.find_map_first(|(at, one)| Some((at, last_in(one)?)))?;
    for conversation in &conversations[first + 1..] {
        if conversation.end() <= best.0 {
            break;
        }
        if let Some(found) = last_in(conversation)
            && found.0 > best.0
        {
            best = found;
        }
    }
    Some(best.1)
}
