//! The second and third stages: files turns under their conversations, and keeps the totals.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rayon::prelude::*;

use super::Snapshot;
use super::forest::Revision;
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::conversation::{
    AgentKey, Change, Conversation, ConversationKey, Grace, Index, Mode, RuntimeLog, Turn,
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
    /// The evicted conversations that may go on, and how each was counted.
    evicted: HashMap<Name, Mode>,
}

impl Registry {
    /// Turns that were added since the last [`Registry::settle`] must not be removed before the next.
    pub fn file(&mut self, revisions: Vec<Revision>) {
        for Revision { old, new } in revisions {
            match (&old[..], &new[..]) {
                ([before], [after, ..]) if before.conversation != after.conversation => {
                    self.snapshot
                        .moves
                        .insert(after.trace.id, after.conversation);
                }
                ([before, ..], []) => {
                    self.snapshot.moves.remove(&before.trace.id);
                }
                _ => {}
            }
            for turn in old {
                self.uncount_agents(&turn);
                self.change_of(&turn).removed.push(turn);
            }
            for turn in new {
                for agent in turn.agents() {
                    *self.agents.entry(agent).or_default() += 1;
                }
                self.change_of(&turn).added.push(turn);
            }
        }
    }

    fn change_of(&mut self, turn: &Turn) -> &mut Change {
        self.changes.entry(turn.conversation).or_default()
    }

    fn uncount_agents(&mut self, turn: &Turn) {
        for agent in turn.agents() {
            if let Entry::Occupied(mut turns) = self.agents.entry(agent) {
                *turns.get_mut() -= 1;
                if *turns.get() == 0 {
                    turns.remove();
                }
            }
        }
    }

    /// Takes the old turns out of their conversations, and leaves the totals as they are. All else must be settled.
    pub fn evict(&mut self, revisions: Vec<Revision>) {
        let mut totals = self.snapshot.tally.clone();
        let mut modes = HashMap::default();
        for turn in revisions.into_iter().flat_map(|revision| revision.old) {
            if let Some(conversation) = self.snapshot.get(turn.conversation) {
                modes
                    .entry(conversation.key)
                    .or_insert_with(|| conversation.mode());
            }
            totals.running -= u32::from(turn.is_running);
            self.snapshot.evicted.spans =
                self.snapshot.evicted.spans.wrapping_add(turn.size() as u32);
            self.snapshot.moves.remove(&turn.trace.id);
            self.change_of(&turn).removed.push(turn);
        }
        self.settle(None, None);
        self.snapshot.tally = totals;
        for (key, mode) in modes {
            self.expiries.remove(&key);
            if self.snapshot.get(key).is_some() {
                self.snapshot.shortened.insert(key, ());
            } else if key != ConversationKey::Other {
                self.snapshot.evicted.conversations += 1;
                *self.snapshot.count_of(mode) += 1;
                if let ConversationKey::Named(name) = key {
                    self.evicted.insert(name, mode);
                }
            }
        }
    }

    /// An evicted conversation that goes on is still one conversation.
    fn resume(&mut self, key: ConversationKey) {
        if let ConversationKey::Named(name) = key
            && let Some(mode) = self.evicted.remove(&name)
        {
            self.snapshot.evicted.conversations -= 1;
            *self.snapshot.count_of(mode) -= 1;
            self.snapshot.shortened.insert(key, ());
        }
    }

    /// Has a conversation reconciled again, though its turns are the same.
    pub fn touch(&mut self, name: Name) {
        if !self.evicted.contains_key(&name) {
            self.changes
                .entry(ConversationKey::Named(name))
                .or_default();
        }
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
        let mut changes = std::mem::take(&mut self.changes);
        let mut changed: Vec<_> = changes
            .drain()
            .map(|(key, change)| self.apply(key, change))
            .collect();
        self.changes = changes;
        if let Some(runtime_log) = runtime_log.filter(|runtime_log| !runtime_log.is_empty()) {
            // One that lacks its early turns would only seem to differ from the log.
            let snapshot = &self.snapshot;
            changed
                .par_iter_mut()
                .with_min_len(PER_THREAD)
                .filter(|conversation| !snapshot.lacks_early_turns(conversation.key))
                .for_each(|conversation| conversation.reconcile(runtime_log, grace));
        }
        for conversation in changed {
            let key = conversation.key;
            if conversation.is_empty() {
                self.indexes.remove(&key);
                self.snapshot.shortened.remove(&key);
                continue;
            }
            if let Some(time) = conversation
                .reconciliation
                .as_ref()
                .and_then(|log| log.expires)
            {
                self.expiries.insert(key, time);
            }
            self.snapshot.put(conversation);
        }
        self.snapshot.tally.agents = self.agents.len() as u32;
    }

    /// Takes a conversation out of the snapshot, and returns it changed.
    fn apply(&mut self, key: ConversationKey, change: Change) -> Conversation {
        self.resume(key);
        let mut conversation = self
            .snapshot
            .take(key)
            .unwrap_or_else(|| Conversation::new(key));
        let mut index = self.indexes.remove(&key);
        conversation.apply(change, &mut index);
        if let Some(index) = index {
            self.indexes.insert(key, index);
        }
        conversation
    }
}
