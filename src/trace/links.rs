//! What a turn may have in common with the other turns of its conversation.
//!
//! A *chain* is all that one conversation has of one call id, one agent and so on. A *link* is one
//! turn's part of a chain. Links are kept when the turn's analysis is not.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Analysis, Bucket, NodeId, NodeRef};
use crate::base::digest;
use crate::base::intern::Name;
use crate::dialect::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ChainKind {
    /// The numbered turns, ranked by ordinal.
    Ordinals,
    /// The invocations of one agent id, ranked by name.
    Agent,
    /// The calls with one id.
    Call,
    /// The roll-ups of one agent.
    RollUp,
    /// The turns that have a call which they did not ask for, or that leave one for the next turn to run.
    Handover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub kind: ChainKind,
    /// Tells the chains of one kind apart.
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    /// Orders the links of a chain. Where ranks are equal, their turns do.
    pub rank: u32,
    pub node: NodeId,
    pub role: LinkRole,
}

/// Some links are a finding unless the link before them explains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LinkRole {
    Explains,
    NeedsExplaining,
    Both,
}

impl Link {
    fn new(kind: ChainKind, key: u64, node: NodeId) -> Self {
        Self {
            kind,
            key,
            rank: 0,
            node,
            role: LinkRole::Explains,
        }
    }

    fn of_agent(node: NodeRef<'_>) -> Self {
        let id = node.class.agent_id.map(Name::as_str);
        let name = node.class.agent_name.map(Name::as_str);
        let key = match id {
            Some(id) => digest(("id", id)),
            None => digest(name),
        };
        Self {
            rank: digest(name) as u32,
            ..Self::new(ChainKind::Agent, key, node.id)
        }
    }

    fn of_roll_up(node: NodeRef<'_>) -> Self {
        let [own, below] = [node.usage.tokens(), node.tokens_below()];
        let has_excess = own[0] > below[0] || own[1] > below[1];
        Self {
            role: if has_excess {
                LinkRole::Both
            } else {
                LinkRole::Explains
            },
            ..Self::new(ChainKind::RollUp, digest(node.class.label()), node.id)
        }
    }

    fn of_handover(analysis: &Analysis, turn: u32) -> Option<Self> {
        let (node, role) = match (analysis.unasked_call(turn), analysis.leaves_call_open(turn)) {
            (None, false) => return None,
            (None, true) => (analysis.turns[turn as usize].head, LinkRole::Explains),
            (Some(call), false) => (call, LinkRole::NeedsExplaining),
            (Some(call), true) => (call, LinkRole::Both),
        };
        Some(Self {
            role,
            ..Self::new(ChainKind::Handover, 0, node)
        })
    }

    pub fn needs_explaining(self) -> bool {
        self.role != LinkRole::Explains
    }

    pub fn chain(self) -> (ChainKind, u64) {
        (self.kind, self.key)
    }
}

impl Analysis {
    /// A turn's links, sorted. An agent has one, however often it is invoked.
    pub fn links(&self, turn: u32) -> SmallVec<Link, 8> {
        let mut links = SmallVec::<Link, 8>::new();
        let outline = &self.turns[turn as usize];
        if let Some(ordinal) = outline.ordinal {
            links.push(Link {
                rank: ordinal.get(),
                ..Link::new(ChainKind::Ordinals, 0, outline.head)
            });
        }
        for node in self.members(turn) {
            if node.kind == Kind::Agent {
                links.push(Link::of_agent(node));
            }
            if let Some(id) = node.opened_call().and_then(|call| call.id) {
                links.push(Link::new(ChainKind::Call, id.digest, node.id));
            }
            if node.bucket == Some(Bucket::RollUp) {
                links.push(Link::of_roll_up(node));
            }
        }
        links.extend(Link::of_handover(self, turn));
        links.sort_unstable();
        links.dedup_by(|next, first| {
            next.kind == ChainKind::Agent
                && next.chain() == first.chain()
                && next.rank == first.rank
        });
        links
    }
}
