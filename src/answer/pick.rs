//! Finds one conversation by what the user typed.

use std::sync::Arc;

use anyhow::bail;

use super::id_of;
use crate::base::text::{listing, suggestion};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;

/// By its id, by the stand-in that `report` prints for it, or by any start of its id that no other has. `latest` is
/// the newest.
pub fn pick<'s>(snapshot: &'s Snapshot, wanted: &str) -> anyhow::Result<&'s Arc<Conversation>> {
    let mut near = Vec::new();
    for conversation in snapshot.newest_first() {
        let id = conversation.key.to_string();
        if id == wanted || id_of(conversation.key).as_deref() == Some(wanted) {
            return Ok(conversation);
        }
        if id.starts_with(wanted) {
            near.push(conversation);
        }
    }
    if wanted == "latest"
        && let Some(newest) = snapshot.newest_first().next()
        && newest.key != ConversationKey::Other
    {
        return Ok(newest);
    }
    match near[..] {
        [only] => Ok(only),
        [] => bail!(
            "no conversation is called `{wanted}`{}",
            advice(snapshot, wanted)
        ),
        _ => bail!(
            "`{wanted}` is the start of {} conversations, such as {}",
            near.len(),
            listing(near.iter().take(3).map(|conversation| conversation.key))
        ),
    }
}

fn advice(snapshot: &Snapshot, wanted: &str) -> String {
    let ids: Vec<_> = snapshot
        .newest_first()
        .map(|each| each.key.to_string())
        .collect();
    let advice = suggestion(wanted, ids.iter().map(String::as_str));
    if advice.is_empty() {
        return "; `tracetail report` lists them".into();
    }
    advice
}
