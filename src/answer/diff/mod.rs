//! Two runs side by side, and why they differ.
//!
//! The runs are the *sides*, A and B. A *pair* is a conversation of each side that is about the same case. A *cause*
//! is one reason why the totals moved.

mod causes;
mod measures;
mod pairing;
mod setup;
mod turns;

use std::cmp::Reverse;

use serde::ser::{Serialize, SerializeStruct, Serializer};

pub use causes::{Cause, Factor};
pub use pairing::{ConversationPair, PairedBy};
pub use setup::{ChangedLine, LineExcerpt, SetupChange};
pub use turns::{TurnDiff, TurnSide};

use super::triage::{Problem, Thresholds, Triage};
use super::{Disclosure, Totals};
use crate::conversation::{Prices, Tally};
use crate::engine::Snapshot;
use crate::rules::RuleId;

/// What A has, and what B has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Sides<T> {
    pub a: T,
    pub b: T,
}

impl<T> Sides<T> {
    pub fn as_ref(&self) -> Sides<&T> {
        Sides {
            a: &self.a,
            b: &self.b,
        }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides {
            a: convert(self.a),
            b: convert(self.b),
        }
    }

    pub fn zip<U>(self, other: Sides<U>) -> Sides<(T, U)> {
        Sides {
            a: (self.a, other.a),
            b: (self.b, other.b),
        }
    }

    /// Works on both sides at once.
    fn par_map<U: Send>(self, convert: impl Fn(T) -> U + Sync) -> Sides<U>
    where
        T: Send,
    {
        let (a, b) = rayon::join(|| convert(self.a), || convert(self.b));
        Sides { a, b }
    }
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([a, b]: [T; 2]) -> Self {
        Self { a, b }
    }
}

/// How two runs are compared.
#[derive(Clone)]
pub struct Comparison {
    pub prices: Prices,
    pub thresholds: Thresholds,
    pub disclosure: Disclosure,
}

/// The turns of a pair are compared when they are asked for, so that a large diff is never held whole.
pub struct Diff {
    pub totals: Sides<Totals>,
    /// The largest first.
    pub causes: Vec<Cause>,
    pub setup: Vec<SetupChange>,
    pub problems: ProblemChanges,
    pub findings: Vec<FindingChange>,
    /// The one that got worst first, and the conversations that stayed unpaired last.
    pub pairs: Vec<ConversationPair>,
    pub disclosure: Disclosure,
    snapshots: Sides<Snapshot>,
}

/// Each list has the costliest first.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ProblemChanges {
    pub new: Vec<Problem>,
    pub gone: Vec<Problem>,
    /// How many of B's problems A has too.
    pub remaining: usize,
}

/// A finding that one side has more often.
#[derive(Clone, Copy, Debug)]
pub struct FindingChange {
    pub rule: RuleId,
    pub counts: Sides<u32>,
}

impl Comparison {
    pub fn of(&self, snapshots: Sides<&Snapshot>) -> Diff {
        let totals = snapshots.map(Totals::of_snapshot);
        let mut pairs = pairing::pair(snapshots);
        pairs.sort_by_cached_key(|pair| Reverse(pair.harm()));
        let diff = Diff {
            causes: causes::find(snapshots, self),
            setup: setup::changes(snapshots, self.disclosure),
            problems: ProblemChanges::between(snapshots.par_map(|side| self.problems(side))),
            findings: FindingChange::between(totals.as_ref().map(|totals| &totals.tally)),
            totals,
            pairs,
            disclosure: self.disclosure,
            snapshots: snapshots.map(Snapshot::clone),
        };
        tracing::debug!(
            pairs = diff.pairs.len(),
            causes = diff.causes.len(),
            "compared two runs"
        );
        diff
    }

    fn problems(&self, snapshot: &Snapshot) -> Vec<Problem> {
        let mut triage = Triage::new(self.thresholds, self.prices.clone());
        if !self.disclosure.has_content() {
            triage = triage.without_content();
        }
        triage.of(snapshot).problems
    }
}

impl Diff {
    /// Whether both sides have a cost. Otherwise their tokens are compared.
    pub fn is_priced(&self) -> bool {
        are_priced(self.snapshots.as_ref())
    }

    /// In their order.
    pub fn turns_of(&self, pair: &ConversationPair) -> Vec<TurnDiff> {
        let stores = self.snapshots.as_ref().map(|side| &*side.store);
        turns::compare(pair, stores, self.disclosure)
    }

    /// The ids of a pair's conversations.
    pub fn ids_of(&self, pair: &ConversationPair) -> Sides<Option<String>> {
        pair.conversations.as_ref().map(|side| {
            let id = self.disclosure.conversation_id(side.as_ref()?.key);
            id.map(String::from)
        })
    }

    /// The first question of a pair, if it was captured and may be shown.
    pub fn question_of(&self, pair: &ConversationPair) -> Option<String> {
        if !self.disclosure.has_content() {
            return None;
        }
        let Sides { a, b } = pair.conversations.as_ref().zip(self.snapshots.as_ref());
        [b, a].into_iter().find_map(|(conversation, snapshot)| {
            pairing::questions(conversation.as_ref()?, &snapshot.store).next()
        })
    }

    /// How many pairs were found in each way.
    pub fn pairings(&self) -> Vec<(PairedBy, usize)> {
        let mut ways: Vec<_> = self.pairs.iter().filter_map(|pair| pair.by).collect();
        ways.sort_unstable();
        let runs = ways.chunk_by(PartialEq::eq);
        runs.map(|same| (same[0], same.len())).collect()
    }

    /// The ids of the conversations that only one side has, the oldest first.
    pub fn unpaired(&self) -> Sides<Vec<String>> {
        let mut unpaired = Sides::<Vec<_>>::default();
        for pair in self.pairs.iter().filter(|pair| pair.by.is_none()) {
            let ids = self.ids_of(pair);
            unpaired.a.extend(ids.a);
            unpaired.b.extend(ids.b);
        }
        unpaired
    }
}

fn are_priced(snapshots: Sides<&Snapshot>) -> bool {
    snapshots.a.tally.nanodollars > 0 && snapshots.b.tally.nanodollars > 0
}

impl ProblemChanges {
    fn between(problems: Sides<Vec<Problem>>) -> Self {
        let only_in = |own: &[Problem], other: &[Problem]| -> Vec<_> {
            let is_shared = |problem: &Problem| other.iter().any(|each| each.is_same_as(problem));
            own.iter()
                .filter(|each| !is_shared(each))
                .cloned()
                .collect()
        };
        let new = only_in(&problems.b, &problems.a);
        Self {
            gone: only_in(&problems.a, &problems.b),
            remaining: problems.b.len() - new.len(),
            new,
        }
    }
}

impl FindingChange {
    fn between(tallies: Sides<&Tally>) -> Vec<Self> {
        let found = tallies.a.counts_by_rule().chain(tallies.b.counts_by_rule());
        let mut rules: Vec<_> = found.map(|(rule, _)| rule).collect();
        rules.sort_unstable();
        rules.dedup();
        let mut changes = Vec::new();
        for rule in rules {
            let counts = tallies.map(|tally| tally.count(|finding| finding.rule == rule));
            if counts.a != counts.b {
                changes.push(Self { rule, counts });
            }
        }
        changes
    }
}

impl Serialize for FindingChange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("FindingChange", 3)?;
        fields.serialize_field("rule", self.rule.code)?;
        fields.serialize_field("a", &self.counts.a)?;
        fields.serialize_field("b", &self.counts.b)?;
        fields.end()
    }
}
