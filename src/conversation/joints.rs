//! What only shows across turns: reused ids, resumed calls, ordinals and running totals.
//!
//! Each turn leaves links on chains, one chain for each call id, agent and so on. All that is to be said of a
//! chain can be said of neighbouring pairs, its joints, so a new turn changes only the joints next to it.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Tally, Turn};
use crate::base::digest;
use crate::base::intern::Name;
use crate::dialect::Kind;
use crate::rules::{self, FindingKey};
use crate::trace::{Analysis, Bucket, NodeId, NodeRef, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Chain {
    /// The numbered turns, ranked by ordinal.
    Ordinals,
    /// The invocations of one agent id, ranked by name.
    Agent,
    /// The calls with one id.
    Call,
    /// The roll-ups of one agent.
    RollUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub chain: Chain,
    #[serde(with = "postcard::fixint::le")]
    key: u64,
    pub rank: u32,
    pub node: NodeId,
    /// A roll-up that is larger than what is below it.
    pub has_excess: bool,
}

type Links = SmallVec<[Link; 8]>;

/// Equal for the invocations of one agent: one id under one name.
pub type AgentKey = (u64, u32);

pub(super) fn links(analysis: &Analysis, turn: u32) -> Links {
    let mut links = Links::new();
    let link = |chain, key, rank, node| Link {
        chain,
        key,
        rank,
        node,
        has_excess: false,
    };
    let outline = &analysis.turns[turn as usize];
    links.extend(
        outline
            .ordinal
            .map(|ordinal| link(Chain::Ordinals, 0, ordinal.get(), outline.head)),
    );
    for site in analysis.members(turn) {
        let shape = site.shape;
        if site.kind == Kind::Agent {
            let [id, name] = [shape.agent_id, shape.agent_name].map(|name| name.map(Name::as_str));
            links.push(link(
                Chain::Agent,
                digest((id, name.filter(|_| id.is_none()))),
                digest(name) as u32,
                site.id,
            ));
        }
        links.extend(
            site.opened_call()
                .and_then(|call| call.id)
                .map(|(_, id)| link(Chain::Call, id, 0, site.id)),
        );
        if site.bucket == Some(Bucket::RollUp) {
            let has_excess = site
                .usage
                .tokens()
                .into_iter()
                .zip(site.tokens_below())
                .any(|(own, below)| own > below);
            links.push(Link {
                has_excess,
                ..link(Chain::RollUp, digest(shape.label()), 0, site.id)
            });
        }
    }
    links.sort_unstable();
    links.dedup_by(|next, first| {
        next.chain == Chain::Agent
            && (next.chain, next.key, next.rank) == (first.chain, first.key, first.rank)
    });
    links
}

impl Turn {
    pub fn agents(&self) -> impl Iterator<Item = AgentKey> {
        self.links()
            .take_while(|link| link.chain <= Chain::Agent)
            .filter(|link| link.chain == Chain::Agent)
            .map(|link| (link.key, link.rank))
    }
}

/// A link in its place on its chain.
#[derive(Clone, Copy, Debug)]
pub struct End<'t> {
    pub turn: &'t Arc<Turn>,
    pub link: Link,
}

impl End<'_> {
    pub fn with_site<T>(self, read: impl FnOnce(NodeRef<'_>) -> T) -> T {
        read(self.turn.analysis().site(self.link.node))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Joint<'t> {
    /// `None` at the start of a chain.
    pub before: Option<End<'t>>,
    pub after: End<'t>,
}

impl<'t> Joint<'t> {
    fn between(before: Option<End<'t>>, after: End<'t>) -> Self {
        let is_on_chain = |before: &End<'_>| {
            (before.link.chain, before.link.key) == (after.link.chain, after.link.key)
        };
        Self {
            before: before.filter(is_on_chain),
            after,
        }
    }

    /// Both ends, if this is inside a chain of the given kind.
    #[inline]
    pub fn on(self, chain: Chain) -> Option<(End<'t>, End<'t>)> {
        self.before
            .filter(|_| self.after.link.chain == chain)
            .map(|before| (before, self.after))
    }

    /// For a call id that two turns share: how the earlier attempt ended if they are one call, else `None`.
    pub fn continuation(self) -> Option<Option<Outcome>> {
        let (before, after) = self
            .on(Chain::Call)
            .filter(|(before, after)| before.turn != after.turn)?;
        let last = before.with_site(|site| {
            site.tool_call()
                .map(|call| *site.analysis.last_attempt(call))
        })?;
        let next =
            after.with_site(|site| site.tool_call().map(|call| site.analysis.attempts(call)[0]))?;
        Some(last.is_continued_by(&next, false).then_some(last.outcome))
    }

    /// How many ordinals are skipped here.
    pub fn skipped(self) -> u32 {
        self.on(Chain::Ordinals).map_or(0, |(before, after)| {
            (after.link.rank - before.link.rank).saturating_sub(1)
        })
    }

    pub fn marks(self, found: impl FnMut(FindingKey)) {
        if self.before.is_some() || self.after.link.has_excess {
            rules::check_joint(self, found);
        }
    }

    /// Adds this joint's share of the conversation's figures, or with `u32::MAX` for `times` takes it out.
    pub fn add_to(self, tally: &mut Tally, times: u32) {
        if self.after.link.chain == Chain::Agent
            && self
                .before
                .is_none_or(|before| before.link.rank != self.after.link.rank)
        {
            tally.agents = tally.agents.wrapping_add(times);
        }
        if let Some(Some(outcome)) = self.continuation() {
            tally.tool_calls = tally.tool_calls.wrapping_sub(times);
            tally.unrecovered = tally
                .unrecovered
                .wrapping_sub(if outcome == Outcome::Failed { times } else { 0 });
        }
        self.marks(|mark| tally.mark(mark, times));
    }
}

fn place(link: Link, turn: &Turn) -> (Chain, u64, u32, &Turn, NodeId) {
    (link.chain, link.key, link.rank, turn, link.node)
}

/// Visits every joint that some links make.
pub fn for_each<'t>(mut ends: Vec<End<'t>>, mut visit: impl FnMut(Joint<'t>)) {
    ends.sort_unstable_by(|a, b| place(a.link, a.turn).cmp(&place(b.link, b.turn)));
    let befores = std::iter::once(None).chain(ends.iter().copied().map(Some));
    befores
        .zip(&ends)
        .for_each(|(before, after)| visit(Joint::between(before, *after)));
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Placed((Chain, u64, u32), Arc<Turn>, NodeId, bool);

impl Placed {
    fn new(End { turn, link }: End<'_>) -> Self {
        Self(
            (link.chain, link.key, link.rank),
            turn.clone(),
            link.node,
            link.has_excess,
        )
    }

    fn end(&self) -> End<'_> {
        let Self((chain, key, rank), ref turn, node, has_excess) = *self;
        End {
            turn,
            link: Link {
                chain,
                key,
                rank,
                node,
                has_excess,
            },
        }
    }
}

/// The chains of a long conversation, kept so that a new turn does not cost a walk over all of them.
#[derive(Debug, Default)]
pub struct Index {
    links: BTreeSet<Placed>,
    /// The turns' own figures and their joints'.
    pub(super) tally: Tally,
    gaps: BTreeSet<[Placed; 2]>,
}

impl Index {
    pub(super) fn insert(&mut self, turn: &Arc<Turn>) {
        self.tally += &turn.tally();
        for placed in turn.links().map(|link| Placed::new(End { turn, link })) {
            self.splice(&placed, 1);
            self.links.insert(placed);
        }
    }

    pub(super) fn remove(&mut self, turn: &Arc<Turn>) {
        self.tally -= &turn.tally();
        for placed in turn.links().map(|link| Placed::new(End { turn, link })) {
            self.links.remove(&placed);
            self.splice(&placed, u32::MAX);
        }
    }

    fn splice(&mut self, placed: &Placed, times: u32) {
        let before = self.links.range(..placed).next_back().map(Placed::end);
        let after = self
            .links
            .range((Excluded(placed), Unbounded))
            .next()
            .map(Placed::end);
        let own = Some(placed.end());
        for (before, after, times) in [
            (before, after, times.wrapping_neg()),
            (before, own, times),
            (own, after, times),
        ] {
            let Some(joint) = after.map(|after| Joint::between(before, after)) else {
                continue;
            };
            joint.add_to(&mut self.tally, times);
            if let Some(gap) = joint
                .before
                .filter(|_| joint.skipped() > 0)
                .map(|before| [before, joint.after].map(Placed::new))
            {
                if times == 1 {
                    self.gaps.insert(gap)
                } else {
                    self.gaps.remove(&gap)
                };
            }
        }
    }

    pub(super) fn gaps(&self) -> impl Iterator<Item = Joint<'_>> {
        self.gaps.iter().map(|[before, after]| Joint {
            before: Some(before.end()),
            after: after.end(),
        })
    }
}
