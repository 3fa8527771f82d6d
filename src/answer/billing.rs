//! What a cost means to whoever ran the agent.

use crate::conversation::Conversation;
use crate::ingest::journal::{self, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Billing {
    ByToken,
    /// Coding agents often run on a flat fee, and their records do not tell. The cost is what the API would charge.
    MaybeSubscription,
}

impl Billing {
    pub fn of<'c>(conversations: impl IntoIterator<Item = &'c Conversation>) -> Self {
        if conversations.into_iter().any(is_of_a_coding_agent) {
            Self::MaybeSubscription
        } else {
            Self::ByToken
        }
    }
}

fn is_of_a_coding_agent(conversation: &Conversation) -> bool {
    let first_turn = conversation.turns.get_min();
    let Some(span) = first_turn.and_then(|turn| turn.trace.spans().next()) else {
        return false;
    };
    let origin = &span.shape().emitter.origin;
    origin.scope_name == journal::SCOPE || Program::of_origin(origin).is_some()
}
