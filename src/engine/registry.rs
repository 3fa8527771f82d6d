//! The second and third stages: files turns under their conversations, and keeps the totals.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::forest::Revision;
use super::{Recent, Snapshot};
use crate::base::Nanos;
use crate::conversation::{
    AgentKey, Change, Conversation, ConversationKey, Grace, Index, Mode, RuntimeLog,
};

/// Fewer conversations than this are not worth waking another thread for.
const PER_THREAD: usize = 32;

#[derive(Default)]
pub struct Registry {
    pub snapshot: Snapshot,
    changes: HashMap<ConversationKey, Change>,
    indexes: HashMap<ConversationKey, Box<Index>>,
    /// In how many turns each agent appears.
    agents: HashMap<AgentKey, u32>,
    /// When conversations are to be reconciled again.
    expiries: HashMap<ConversationKey, Nanos>,
}

impl Registry {
    /// A trace may be filed only once before the next [`Registry::settle`].
    pub fn file(&mut self, Revision { old, new }: Revision) {
        if let ([before], [after, ..]) = (&old[..], &new[..])
            && before.conversation != after.conversation
        {
            self.snapshot
                .moves
                .insert(after.trace.id, after.conversation);
        }
        for turn in old {
            for agent in turn.agents() {
                if self
                    .agents
                    .get_mut(&agent)
                    .is_some_and(|turns| std::mem::replace(turns, *turns - 1) == 1)
                {
                    self.agents.remove(&agent);
                }
            }
            self.changes
                .entry(turn.conversation)
                .or_default()
                .removed
                .push(turn);
        }
        for turn in new {
            turn.agents()
                .for_each(|agent| *self.agents.entry(agent).or_default() += 1);
            self.changes
                .entry(turn.conversation)
                .or_default()
                .added
                .push(turn);
        }
    }

    /// Has a conversation looked at again, though its turns are the same.
    pub fn touch(&mut self, key: ConversationKey) {
        self.changes.entry(key).or_default();
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.expiries.values().copied().min()
    }

    pub fn expire(&mut self, time: Nanos) {
        for (key, _) in self.expiries.extract_if(|_, expiry| *expiry <= time) {
            self.changes.entry(key).or_default();
        }
    }

    /// With no `runtime_log`, the conversations are not reconciled.
    pub fn settle(&mut self, runtime_log: Option<&RuntimeLog>, grace: Option<Grace>) {
        let apply = |(key, change)| {
            let mut conversation = self
                .snapshot
                .take(key)
                .unwrap_or_else(|| Conversation::new(key));
            let mut index = self.indexes.remove(&key);
            conversation.apply(change, &mut index);
            self.indexes.extend(index.map(|index| (key, index)));
            conversation
        };
        let mut changed: Vec<_> = self.changes.drain().map(apply).collect();
        if let Some(runtime_log) = runtime_log.filter(|runtime_log| !runtime_log.is_empty()) {
            changed
                .par_iter_mut()
                .with_min_len(PER_THREAD)
                .for_each(|conversation| conversation.reconcile(runtime_log, grace));
        }
        for conversation in changed
            .into_iter()
            .filter(|conversation| !conversation.is_empty())
        {
            let expiry = conversation
                .reconciliation
                .as_ref()
                .and_then(|log| log.expires);
            self.expiries
                .extend(expiry.map(|time| (conversation.key, time)));
            self.snapshot.put(conversation);
        }
        self.snapshot.tally.agents = self.agents.len() as u32;
    }
}

impl Snapshot {
    fn take(&mut self, key: ConversationKey) -> Option<Conversation> {
        let conversation = self.by_key.remove(&key)?;
        self.by_recency.remove(&Recent::of(conversation.clone()));
        self.tally -= &conversation.tally;
        self.count_of(&conversation)
            .into_iter()
            .for_each(|count| *count -= 1);
        Some(Arc::unwrap_or_clone(conversation))
    }

    pub(super) fn put(&mut self, conversation: impl Into<Arc<Conversation>>) {
        let conversation = conversation.into();
        self.tally += &conversation.tally;
        self.count_of(&conversation)
            .into_iter()
            .for_each(|count| *count += 1);
        self.by_recency.insert(Recent::of(conversation.clone()));
        self.by_key.insert(conversation.key, conversation);
    }

    fn count_of(&mut self, conversation: &Conversation) -> Option<&mut u32> {
        let count = if conversation.mode() == Mode::Advisory {
            &mut self.advisory
        } else {
            &mut self.authoritative
        };
        (conversation.key != ConversationKey::Other).then_some(count)
    }
}
