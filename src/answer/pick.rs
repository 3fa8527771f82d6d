//! Finds one conversation by what the user typed.

use std::sync::Arc;

use anyhow::bail;

use crate::base::text::{listing, suggestion};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;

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
