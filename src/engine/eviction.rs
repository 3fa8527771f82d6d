//! Chooses the traces that are evicted when memory runs short. Their figures stay in the totals.

use std::sync::Arc;

use super::Snapshot;
use crate::conversation::{Conversation, ConversationKey, Turn};
use crate::ingest::format::TraceId;

/// What has been evicted so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evicted {
    /// They still count among the authoritative and the advisory ones.
    pub conversations: u32,
    pub spans: u32,
}

/// Traces with at least `spans` spans between them, if there are so many: whole conversations, the longest
/// finished first. What may never end gives up its oldest turns instead, and running turns go last.
pub fn choose(snapshot: &Snapshot, spans: usize) -> Vec<TraceId> {
    let held = snapshot.held_spans().max(1);
    let is_endless = |conversation: &Conversation| {
        conversation.key == ConversationKey::Other || conversation.tally.spans as usize > held / 4
    };
    let mut choice = ChosenTraces::default();
    for conversation in snapshot.newest_first().rev() {
        if choice.spans >= spans {
            break;
        }
        let size = conversation.tally.spans as usize;
        let finished = conversation.turns.iter().filter(|turn| !turn.is_running);
        if is_endless(conversation) {
            choice.take(finished, (size * spans).div_ceil(held));
        } else if conversation.tally.running == 0 {
            choice.take(finished, size);
        }
    }
    for conversation in snapshot.newest_first().rev() {
        if choice.spans >= spans {
            break;
        }
        if conversation.tally.running > 0 {
            choice.take(conversation.turns.iter(), spans - choice.spans);
        }
    }
    choice.traces
}

#[derive(Default)]
struct ChosenTraces {
    /// One may be here twice.
    traces: Vec<TraceId>,
    spans: usize,
}

impl ChosenTraces {
    /// Takes the first turns, until they have so many spans.
    fn take<'t>(&mut self, turns: impl Iterator<Item = &'t Arc<Turn>>, spans: usize) {
        let enough = self.spans + spans;
        for turn in turns {
            if self.spans >= enough {
                break;
            }
            self.traces.push(turn.trace.id);
            self.spans += turn.size();
        }
    }
}
