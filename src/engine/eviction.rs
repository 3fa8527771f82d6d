//! Chooses the traces that are evicted when memory runs short. Their figures stay in the totals.

use super::Snapshot;
use crate::conversation::ConversationKey;
use crate::ingest::format::TraceId;

/// What has been evicted so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evicted {
    /// They still count among the authoritative and the advisory ones.
    pub conversations: u32,
    pub spans: u32,
}

/// Traces with at least `spans` spans between them, if there are so many: whole conversations, the longest
/// finished first. What may never end gives up its oldest turns instead.
pub fn choose(snapshot: &Snapshot, spans: usize) -> Vec<TraceId> {
    let held = snapshot.held_spans();
    let mut chosen = Vec::new();
    let mut freed = 0;
    for takes_running in [false, true] {
        for conversation in snapshot.newest_first().rev() {
            if freed >= spans {
                return chosen;
            }
            let size = conversation.tally.spans as usize;
            let is_endless = conversation.key == ConversationKey::Other || size > held / 4;
            let quota = match is_endless {
                true if !takes_running => (size * spans).div_ceil(held.max(1)),
                false if takes_running == (conversation.tally.running > 0) => size,
                _ => 0,
            };
            let mut taken = 0;
            for turn in &conversation.turns {
                if taken >= quota {
                    break;
                }
                if takes_running || !turn.is_running {
                    chosen.push(turn.trace.id);
                    taken += turn.size();
                }
            }
            freed += taken;
        }
    }
    chosen
}
