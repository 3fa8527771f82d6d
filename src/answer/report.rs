//! What `report` tells.

use std::sync::Arc;

use serde::Serialize;

use super::groups::Groups;
use super::{Order, Totals};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::{Input, Snapshot};

#[derive(Clone, Debug)]
pub struct Report {
    pub input: Arc<Input>,
    pub totals: Totals,
    pub groups: Option<Groups>,
    /// `None` if only the totals are wanted.
    pub list: Option<ConversationList>,
}

/// A conversation's answer is made when it is printed, so that a large report is never held whole.
#[derive(Clone, Debug)]
pub struct ConversationList {
    /// With the traces that are no turn as one of them.
    pub conversations: Vec<Arc<Conversation>>,
    pub order: Order,
    pub other: Option<OtherTraces>,
}

/// The traces that are no turn.
#[derive(Clone, Debug, Serialize)]
pub struct OtherTraces {
    pub traces: usize,
    pub totals: Totals,
}

impl Report {
    pub fn of_totals(snapshot: &Snapshot) -> Self {
        Self {
            input: snapshot.input.clone(),
            totals: Totals::of_snapshot(snapshot),
            groups: None,
            list: None,
        }
    }

    pub fn of(snapshot: &Snapshot, order: Order) -> Self {
        let mut conversations: Vec<_> = snapshot.oldest_first().into_iter().cloned().collect();
        order.sort(&mut conversations);
        let other = snapshot.get(ConversationKey::Other);
        let list = ConversationList {
            conversations,
            order,
            other: other.map(|other| OtherTraces {
                traces: other.turns.len(),
                totals: Totals::of_conversation(other),
            }),
        };
        Self {
            list: Some(list),
            ..Self::of_totals(snapshot)
        }
    }
}

impl ConversationList {
    /// The newest or the greatest, in the order of the list.
    pub fn foremost(&self, count: usize) -> &[Arc<Conversation>] {
        let all = &self.conversations;
        let count = count.min(all.len());
        match self.order {
            Order::Time => &all[all.len() - count..],
            _ => &all[..count],
        }
    }
}
