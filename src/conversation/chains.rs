//! What only shows across turns: reused ids, resumed calls, ordinals and running totals.
//!
//! All that is to be said of a chain of [`Link`]s can be said of its *neighbours*, two links at a
//! time. So a new turn changes only what lies next to it.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use super::{Tally, Turn};
use crate::base::Nanos;
use crate::rules::{self, LinkedTurn, Pair, Side};
use crate::trace::{Analysis, ChainKind, Link, NodeRef, Outcome};

/// Equal for the invocations of one agent: one id under one name.
pub type AgentKey = (u64, u32);

impl Turn {
    pub fn agents(&self) -> impl Iterator<Item = AgentKey> {
        self.links()
            .take_while(|link| link.kind <= ChainKind::Agent)
            .filter(|link| link.kind == ChainKind::Agent)
            .map(|link| (link.key, link.rank))
    }
}

impl LinkedTurn for Turn {
    fn start(&self) -> Nanos {
        self.start
    }

    fn is_running(&self) -> bool {
        self.is_running
    }

    fn analysis(&self) -> Arc<Analysis> {
        Turn::analysis(self)
    }
}

/// A link with its turn, in the order of the chains.
#[derive(Clone, Copy, Debug)]
pub(super) struct TurnLink<'t> {
    pub turn: &'t Arc<Turn>,
    pub link: Link,
}

impl<'t> TurnLink<'t> {
    fn place(&self) -> impl Ord + use<'t> {
        (self.link.chain(), self.link.rank, self.turn, self.link.node)
    }

    fn side(self) -> Side<'t> {
        Side {
            turn: &**self.turn,
            link: self.link,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Neighbours<'t> {
    /// `None` at the start of a chain.
    pub before: Option<TurnLink<'t>>,
    pub after: TurnLink<'t>,
}

impl<'t> Neighbours<'t> {
    fn new(before: Option<TurnLink<'t>>, after: TurnLink<'t>) -> Self {
        Self {
            before: before.filter(|before| before.link.chain() == after.link.chain()),
            after,
        }
    }

    /// As the rules see them.
    pub fn pair(self) -> Pair<'t> {
        Pair {
            before: self.before.map(TurnLink::side),
            after: self.after.side(),
            is_across_turns: self
                .before
                .is_some_and(|before| before.turn != self.after.turn),
        }
    }

    /// Adds their share of the conversation's figures.
    pub fn add_to(self, tally: &mut Tally) {
        let link = self.after.link;
        let is_new_rank = self
            .before
            .is_none_or(|before| before.link.rank != link.rank);
        if link.kind == ChainKind::Agent && is_new_rank {
            tally.agents = tally.agents.wrapping_add(1);
        }
        if self.before.is_none() && !link.needs_explaining() {
            return;
        }
        let pair = self.pair();
        if let Some(before) = pair.before
            && pair.is_one_call()
        {
            tally.tool_calls = tally.tool_calls.wrapping_sub(1);
            let recovered = before
                .with_node(|earlier| pair.after.with_node(|later| recovered_by(earlier, later)));
            tally.unrecovered = tally.unrecovered.wrapping_sub(recovered);
        }
        rules::check_pair(pair, |mark| tally.mark(mark, 1));
    }
}

/// How many failures in the earlier part of a call only its later part makes good.
pub(super) fn recovered_by(earlier: NodeRef<'_>, later: NodeRef<'_>) -> u32 {
    if later
        .attempts()
        .last()
        .is_none_or(|last| last.outcome != Outcome::Succeeded)
    {
        return 0;
    }
    let attempts = earlier.attempts().iter();
    attempts
        .map(|attempt| earlier.analysis.node(attempt.node))
        .filter(|node| node.is_failure() && !node.is_recovered())
        .count() as u32
}

/// Visits all the neighbours that some turns make.
pub(super) fn visit<'t>(
    turns: impl ExactSizeIterator<Item = &'t Arc<Turn>>,
    mut visit: impl FnMut(Neighbours<'t>),
) {
    const USUAL_LINKS: usize = 8;
    let mut links = Vec::with_capacity(USUAL_LINKS * turns.len());
    for turn in turns {
        links.extend(turn.links().map(|link| TurnLink { turn, link }));
    }
    links.sort_unstable_by_key(TurnLink::place);
    let mut before = None;
    for after in links {
        visit(Neighbours::new(before, after));
        before = Some(after);
    }
}

/// A [`TurnLink`] that can be kept.
#[derive(Clone, Debug)]
struct OwnedLink {
    turn: Arc<Turn>,
    link: Link,
}

impl OwnedLink {
    fn new(TurnLink { turn, link }: TurnLink<'_>) -> Self {
        Self {
            turn: turn.clone(),
            link,
        }
    }

    fn borrowed(&self) -> TurnLink<'_> {
        TurnLink {
            turn: &self.turn,
            link: self.link,
        }
    }
}

impl Ord for OwnedLink {
    fn cmp(&self, other: &Self) -> Ordering {
        self.borrowed().place().cmp(&other.borrowed().place())
    }
}

crate::base::ordered_by_cmp!(OwnedLink);

#[derive(Debug, Default)]
struct Links(BTreeSet<OwnedLink>);

impl Links {
    /// The links before and after the place of one.
    fn around(&self, own: &OwnedLink) -> [Option<TurnLink<'_>>; 2] {
        let before = self.0.range(..own).next_back();
        let after = self.0.range((Excluded(own), Unbounded)).next();
        [before, after].map(|found| found.map(OwnedLink::borrowed))
    }
}

/// The chains of a long conversation, kept so that a new turn does not cost a walk over all of them.
#[derive(Debug, Default)]
pub struct Index {
    links: Links,
    pub(super) sums: ChainSums,
}

/// What the turns of an [`Index`] and their neighbours add up to.
#[derive(Debug, Default)]
pub(super) struct ChainSums {
    pub tally: Tally,
    /// The neighbours between which an ordinal is skipped.
    gaps: BTreeSet<[OwnedLink; 2]>,
}

impl Index {
    pub(super) fn insert(&mut self, turn: &Arc<Turn>) {
        self.sums.tally += &turn.tally();
        for link in turn.links() {
            let own = OwnedLink::new(TurnLink { turn, link });
            let [before, after] = self.links.around(&own);
            self.sums.part(before, after);
            self.sums.join(before, Some(own.borrowed()));
            self.sums.join(Some(own.borrowed()), after);
            self.links.0.insert(own);
        }
    }

    pub(super) fn remove(&mut self, turn: &Arc<Turn>) {
        self.sums.tally -= &turn.tally();
        for link in turn.links() {
            let own = OwnedLink::new(TurnLink { turn, link });
            self.links.0.remove(&own);
            let [before, after] = self.links.around(&own);
            self.sums.part(before, Some(own.borrowed()));
            self.sums.part(Some(own.borrowed()), after);
            self.sums.join(before, after);
        }
    }
}

impl ChainSums {
    /// Two links have become neighbours.
    fn join(&mut self, before: Option<TurnLink<'_>>, after: Option<TurnLink<'_>>) {
        let Some(after) = after else { return };
        let neighbours = Neighbours::new(before, after);
        neighbours.add_to(&mut self.tally);
        self.gaps.extend(as_gap(neighbours));
    }

    /// Two links are neighbours no longer.
    fn part(&mut self, before: Option<TurnLink<'_>>, after: Option<TurnLink<'_>>) {
        let Some(after) = after else { return };
        let neighbours = Neighbours::new(before, after);
        let mut share = Tally::default();
        neighbours.add_to(&mut share);
        self.tally -= &share;
        if let Some(gap) = as_gap(neighbours) {
            self.gaps.remove(&gap);
        }
    }

    pub fn gaps(&self) -> impl Iterator<Item = Neighbours<'_>> {
        self.gaps.iter().map(|[before, after]| Neighbours {
            before: Some(before.borrowed()),
            after: after.borrowed(),
        })
    }
}

fn as_gap(neighbours: Neighbours<'_>) -> Option<[OwnedLink; 2]> {
    let sides = [neighbours.before?, neighbours.after];
    (neighbours.pair().skipped() > 0).then(|| sides.map(OwnedLink::new))
}
