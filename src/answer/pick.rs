//! Finds one conversation by what the user typed, and puts many in order.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::bail;

use crate::base::text::{listing, suggestion};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;
use crate::rules::Severity;

/// By its id, or by any start of it that no other has; `latest` is the newest.
pub fn pick<'s>(snapshot: &'s Snapshot, wanted: &str) -> anyhow::Result<&'s Arc<Conversation>> {
    let all: Vec<_> = snapshot
        .newest_first()
        .map(|conversation| (conversation.key.to_string(), conversation))
        .collect();
    let near: Vec<_> = all
        .iter()
        .filter(|(id, _)| id.starts_with(wanted))
        .collect();
    let latest = all
        .first()
        .filter(|(_, newest)| wanted == "latest" && newest.key != ConversationKey::Other);
    match (
        near.iter().copied().find(|(id, _)| id == wanted).or(latest),
        &near[..],
    ) {
        (Some((_, conversation)), _) | (None, &[(_, conversation)]) => Ok(conversation),
        (None, []) => {
            let advice = suggestion(wanted, all.iter().map(|(id, _)| id.as_str()));
            bail!(
                "no conversation is called `{wanted}`{}",
                if advice.is_empty() {
                    "; `tracetail report` lists them"
                } else {
                    &advice
                }
            )
        }
        (None, _) => bail!(
            "`{wanted}` is the start of {} conversations, such as {}",
            near.len(),
            listing(near.iter().take(3).map(|(id, _)| id))
        ),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Order {
    #[default]
    Time,
    Cost,
    Tokens,
    Duration,
    Findings,
}

impl Order {
    pub fn name(self) -> &'static str {
        ["time", "cost", "tokens", "duration", "findings"][self as usize]
    }

    pub fn next(self) -> Self {
        [
            Self::Cost,
            Self::Tokens,
            Self::Duration,
            Self::Findings,
            Self::Time,
        ][self as usize]
    }

    /// The greatest first. Ties keep their order, and so `Time` changes nothing.
    pub fn sort(self, conversations: &mut [impl std::borrow::Borrow<Arc<Conversation>>]) {
        conversations.sort_by_cached_key(|conversation| {
            let tally = &conversation.borrow().tally;
            Reverse(match self {
                Self::Time => 0,
                Self::Cost => tally.nanodollars,
                Self::Tokens => tally.tokens().into(),
                Self::Duration => tally.nanos,
                Self::Findings => {
                    let counts = [Severity::Error, Severity::Warning, Severity::Note]
                        .map(|severity| tally.of_severity(severity));
                    counts
                        .into_iter()
                        .fold(0, |rank, count| rank << 32 | u128::from(count))
                }
            })
        });
    }
}
