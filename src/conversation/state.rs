//! A conversation: its turns, its figures and its mode.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use imbl::OrdSet;

use super::joints::{self, End, Joint};
use super::{Index, Reconciliation, Tally, Turn, TurnKey};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::{SpanId, TraceId};
use crate::rules::{self, Finding, FindingKey};
use crate::trace::{Call, NodeId, Outcome};

/// A shorter conversation is summed afresh on each change, which is quick and needs no memory.
const INDEX_FROM: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ConversationKey {
    Named(Name),
    /// With no id, the trace is its own conversation.
    Trace(TraceId),
    /// With no trace id either, the turn is.
    Head(SpanId),
    /// The traces that are no turn.
    Other,
}

impl ConversationKey {
    pub fn anonymous(trace: TraceId, head: SpanId) -> Self {
        if trace.is_set() {
            Self::Trace(trace)
        } else {
            Self::Head(head)
        }
    }
}

impl fmt::Display for ConversationKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => name.fmt(formatter),
            Self::Trace(id) => id.fmt(formatter),
            Self::Head(id) => id.fmt(formatter),
            Self::Other => formatter.write_str("other"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The trace is the record of what happened.
    Authoritative,
    /// The trace is a guide; the record is the runtime's.
    Advisory,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Authoritative => "authoritative",
            Self::Advisory => "advisory",
        }
    }
}

#[derive(Debug, Default)]
pub struct Change {
    pub removed: Vec<Arc<Turn>>,
    pub added: Vec<Arc<Turn>>,
}

#[derive(Clone, Debug)]
pub struct Conversation {
    pub key: ConversationKey,
    /// By time. Snapshots share what did not change.
    pub turns: OrdSet<Arc<Turn>>,
    pub tally: Tally,
    /// Present if the runtime's log covers it.
    pub reconciliation: Option<Arc<Reconciliation>>,
}

/// Which calls go on from an earlier turn.
#[derive(Debug, Default)]
pub struct Continuations {
    /// For a call's first span, that of the part that goes on from it.
    pub next: HashMap<(TurnKey, NodeId), (Arc<Turn>, NodeId)>,
    resumed: foldhash::HashSet<(TurnKey, NodeId)>,
}

impl Continuations {
    pub fn is_empty(&self) -> bool {
        self.resumed.is_empty()
    }

    /// Whether a call only goes on from an earlier one, and so does not count.
    pub fn is_resumed(&self, turn: &Turn, call: &Call) -> bool {
        self.resumed.contains(&(turn.key(), call.node))
    }

    /// How many attempts a call has in all turns, and how the last ended.
    pub fn whole(&self, turn: &Arc<Turn>, node: NodeId) -> (usize, Outcome) {
        let parts = std::iter::successors(Some((turn, node)), |(turn, node)| {
            self.next
                .get(&(turn.key(), *node))
                .map(|(turn, node)| (turn, *node))
        });
        parts.fold((0, Outcome::Succeeded), |(count, outcome), (turn, node)| {
            let analysis = turn.analysis();
            let attempts = analysis
                .site(node)
                .tool_call()
                .map_or(&[][..], |call| analysis.attempts(call));
            (
                count + attempts.len(),
                attempts.last().map_or(outcome, |last| last.outcome),
            )
        })
    }
}

impl Conversation {
    pub fn new(key: ConversationKey) -> Self {
        Self {
            key,
            turns: OrdSet::new(),
            tally: Tally::default(),
            reconciliation: None,
        }
    }

    /// Takes turns out and puts turns in. `index` belongs to this conversation, and is made when it is worth it.
    pub fn apply(&mut self, change: Change, index: &mut Option<Box<Index>>) {
        change
            .removed
            .iter()
            .for_each(|turn| drop(self.turns.remove(turn)));
        self.turns.extend(change.added.iter().cloned());
        self.reconciliation = None;
        match index {
            Some(index) => {
                change.removed.iter().for_each(|turn| index.remove(turn));
                change.added.iter().for_each(|turn| index.insert(turn));
            }
            None if self.turns.len() >= INDEX_FROM => {
                let index = index.insert(Box::default());
                self.turns.iter().for_each(|turn| index.insert(turn));
            }
            None => {}
        }
        let mut tally = index
            .as_ref()
            .map_or_else(Tally::default, |index| index.tally.clone());
        let mut gaps = index
            .iter()
            .flat_map(|index| index.gaps())
            .filter(|gap| self.missing_at(*gap) > 0)
            .count() as u32;
        if index.is_none() {
            self.turns.iter().for_each(|turn| tally += &turn.tally());
            joints::for_each(self.ends(), |joint| {
                joint.add_to(&mut tally, 1);
                gaps += u32::from(self.missing_at(joint) > 0);
            });
        }
        tally.mark(rules::gap(), gaps);
        self.tally = tally;
    }

    fn ends(&self) -> Vec<End<'_>> {
        let mut ends = Vec::with_capacity(8 * self.turns.len());
        self.turns
            .iter()
            .for_each(|turn| ends.extend(turn.links().map(|link| End { turn, link })));
        ends
    }

    /// How many turns are missing at a joint, once the unnumbered ones there have filled in.
    fn missing_at(&self, joint: Joint<'_>) -> u32 {
        match (joint.skipped(), joint.before) {
            (skipped @ 1.., Some(before)) if before.turn < joint.after.turn => {
                let between = self
                    .turns
                    .range::<_, Arc<Turn>>(before.turn..joint.after.turn);
                skipped
                    - between
                        .filter(|turn| turn.ordinal.is_none())
                        .take(skipped as usize)
                        .count() as u32
            }
            (skipped, _) => skipped,
        }
    }

    pub fn mode(&self) -> Mode {
        if self.tally.reasons().next().is_some() {
            Mode::Advisory
        } else {
            Mode::Authoritative
        }
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.reconciliation.is_none()
    }

    pub fn start(&self) -> Nanos {
        self.turns
            .get_min()
            .map(|turn| turn.start)
            .or(self.reconciliation.as_ref().map(|log| log.latest))
            .unwrap_or(0)
    }

    /// When its latest turn was last heard of.
    pub fn end(&self) -> Nanos {
        self.turns
            .get_max()
            .map_or_else(|| self.start(), |turn| turn.end)
    }

    /// The findings that lie between turns, or between the spans and the log, by turn.
    pub fn findings_between(&self, is_wanted: impl Fn(FindingKey) -> bool) -> Vec<Finding> {
        let mut found = Vec::new();
        if self.tally.count(|mark| mark.is_between && is_wanted(mark)) == 0 {
            return found;
        }
        joints::for_each(self.ends(), |joint| {
            joint.marks(|mark| found.push(Finding::at_joint(mark, joint)));
            if self.missing_at(joint) > 0 {
                found.push(Finding::at_joint(rules::gap(), joint));
            }
        });
        found.extend(
            self.reconciliation
                .iter()
                .filter_map(|log| Finding::of_drift(log, self.turns.get_max())),
        );
        found.retain(|finding| is_wanted(finding.mark));
        found.sort_by(|a, b| a.order().cmp(&b.order()));
        found
    }

    /// Turn by turn, and so with one analysis of each.
    pub fn findings(
        &self,
        is_wanted: impl Fn(FindingKey) -> bool + Copy,
    ) -> impl Iterator<Item = Finding> {
        let flagged = self
            .turns
            .iter()
            .filter(move |turn| turn.tally().count(is_wanted) > 0);
        let own = flagged
            .flat_map(|turn| Finding::all_of(turn, &[]))
            .filter(move |finding| is_wanted(finding.mark));
        own.chain(self.findings_between(is_wanted))
    }

    pub fn continuations(&self) -> Continuations {
        let mut found = Continuations::default();
        let mut add = |before: (&Arc<Turn>, NodeId), after: (&Arc<Turn>, NodeId)| {
            found
                .next
                .insert((before.0.key(), before.1), (after.0.clone(), after.1));
            found.resumed.insert((after.0.key(), after.1));
        };
        joints::for_each(self.ends(), |joint| {
            if let (Some(Some(_)), Some(before), after) =
                (joint.continuation(), joint.before, joint.after)
            {
                add(
                    (before.turn, before.link.node),
                    (after.turn, after.link.node),
                );
            }
        });
        let logged = self.reconciliation.iter().flat_map(|log| &log.retries);
        logged.for_each(|[before, after]| add((&before.0, before.1), (&after.0, after.1)));
        found
    }
}
