//! A conversation: its turns, its figures and its mode.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use imbl::OrdSet;

use super::chains::{self, Neighbours};
use super::{Finding, Index, Reconciliation, Tally, Turn, TurnKey};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::{SpanId, TraceId};
use crate::rules::{self, FindingKey};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    /// The trace is the record of what happened.
    Authoritative,
    /// The trace is a guide; the record is the runtime's.
    Advisory,
}

impl Mode {
    pub fn name(self) -> &'static str {
        self.into()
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
    /// A finding of the whole input, for which this conversation stands.
    of_input: Option<FindingKey>,
}

/// Which calls go on from an earlier turn.
#[derive(Debug, Default)]
pub struct Continuations {
    /// For a call's first span, that of the part that goes on from it.
    pub next: HashMap<(TurnKey, NodeId), (Arc<Turn>, NodeId)>,
    resumed: foldhash::HashSet<(TurnKey, NodeId)>,
}

impl Continuations {
    /// Each is a turn, and the first span of a call in it.
    fn add(&mut self, before: (&Arc<Turn>, NodeId), after: (&Arc<Turn>, NodeId)) {
        self.next
            .insert((before.0.key(), before.1), (after.0.clone(), after.1));
        self.resumed.insert((after.0.key(), after.1));
    }

    pub fn is_empty(&self) -> bool {
        self.resumed.is_empty()
    }

    /// Whether a call only goes on from an earlier one, and so does not count.
    pub fn is_resumed(&self, turn: &Turn, call: &Call) -> bool {
        self.resumed.contains(&(turn.key(), call.node))
    }

    /// How many attempts a call has in all turns, and how the last ended.
    pub fn whole(&self, turn: &Arc<Turn>, node: NodeId) -> (usize, Outcome) {
        let mut count = 0;
        let mut outcome = Outcome::Succeeded;
        let mut part = Some((turn, node));
        while let Some((turn, node)) = part {
            for attempt in turn.analysis().node(node).attempts() {
                count += 1;
                outcome = attempt.outcome;
            }
            part = self
                .next
                .get(&(turn.key(), node))
                .map(|(turn, node)| (turn, *node));
        }
        (count, outcome)
    }
}

impl Conversation {
    pub fn new(key: ConversationKey) -> Self {
        Self {
            key,
            turns: OrdSet::new(),
            tally: Tally::default(),
            reconciliation: None,
            of_input: None,
        }
    }

    /// Takes turns out and puts turns in. `index` belongs to this conversation, and is made when it is worth it.
    pub fn apply(&mut self, change: Change, index: &mut Option<Box<Index>>) {
        for turn in &change.removed {
            self.turns.remove(turn);
        }
        self.turns.extend(change.added.iter().cloned());
        self.reconciliation = None;
        if let Some(index) = index {
            for turn in &change.removed {
                index.remove(turn);
            }
            for turn in &change.added {
                index.insert(turn);
            }
        } else if self.turns.len() >= INDEX_FROM {
            let index = index.insert(Box::default());
            for turn in &self.turns {
                index.insert(turn);
            }
        }
        self.tally = match index {
            Some(index) => self.tally_from(index),
            None => self.tally_afresh(),
        };
    }

    fn tally_from(&self, index: &Index) -> Tally {
        let mut tally = index.sums.tally.clone();
        let gaps = index.sums.gaps().filter(|gap| self.lacks_turn(*gap));
        tally.mark(rules::gap(), gaps.count() as u32);
        tally
    }

    fn tally_afresh(&self) -> Tally {
        let mut tally = Tally::default();
        for turn in &self.turns {
            tally += &turn.tally();
        }
        chains::visit(self.turns.iter(), |neighbours| {
            neighbours.add_to(&mut tally);
            if self.lacks_turn(neighbours) {
                tally.mark(rules::gap(), 1);
            }
        });
        tally
    }

    /// Whether an ordinal is skipped here that no unnumbered turn fills in for.
    fn lacks_turn(&self, neighbours: Neighbours<'_>) -> bool {
        let Some(before) = neighbours.before else {
            return false;
        };
        let skipped = neighbours.pair().skipped() as usize;
        if skipped == 0 {
            return false;
        }
        if before.turn >= neighbours.after.turn {
            return true;
        }
        let between = self
            .turns
            .range::<_, Arc<Turn>>(before.turn..neighbours.after.turn);
        let unnumbered = between.filter(|turn| turn.ordinal.is_none());
        unnumbered.take(skipped).count() < skipped
    }

    /// An input with no request and no usage must not pass for one that cost nothing. If `input` is the tally of
    /// such a one, this returns the conversation with a finding that says so.
    pub fn standing_for(&self, input: &Tally) -> Option<Self> {
        let is_quiet_zero = input.llm_calls == 0
            && input.naive_tokens() == 0
            && input.running == 0
            && !input.is_lower_bound();
        if !is_quiet_zero || self.turns.get_max()?.is_running {
            return None;
        }
        let turn = self.turns.get_min()?;
        let mark = if input.turns == 0 {
            rules::no_work()
        } else {
            rules::no_request(turn.analysis().node(turn.head_node()))
        };
        let mut flagged = self.clone();
        flagged.tally.mark(mark, 1);
        flagged.of_input = Some(mark);
        Some(flagged)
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
        chains::visit(self.turns.iter(), |neighbours| {
            rules::check_pair(neighbours.pair(), |mark| {
                found.push(Finding::between(mark, neighbours))
            });
            if self.lacks_turn(neighbours) {
                found.push(Finding::between(rules::gap(), neighbours));
            }
        });
        found.extend(
            self.reconciliation
                .iter()
                .filter_map(|log| Finding::of_drift(log, self.turns.get_max())),
        );
        found.extend(self.of_input.map(|mark| Finding::of_input(mark, self)));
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
        chains::visit(self.turns.iter(), |neighbours| {
            let Neighbours { before, after } = neighbours;
            if let Some(before) = before
                && neighbours.pair().is_one_call()
            {
                found.add(
                    (before.turn, before.link.node),
                    (after.turn, after.link.node),
                );
            }
        });
        for [before, after] in self.reconciliation.iter().flat_map(|log| &log.retries) {
            found.add((&before.0, before.1), (&after.0, after.1));
        }
        found
    }
}
