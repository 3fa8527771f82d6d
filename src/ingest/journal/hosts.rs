//! Finds each turn's host: the same turn from a better source, or else the turn of the agent that started it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::claims::CLOCK_SLACK;
use super::entry::{Delegation, Header, ThreadRole};
use super::thread::{JournalSource, ThreadId, TurnId};
use super::{Journal, JournalChanges};
use crate::base::Nanos;
use crate::base::intern::Name;

/// Sub-agents nest no deeper than this. One that would stands alone, and so does one of a loop of parents.
const DEPTH_LIMIT: usize = 64;

#[derive(Default)]
pub struct Ties {
    /// By the id of the sub-agent, each with the thread that tells of it.
    delegations: HashMap<Name, Vec<(Option<ThreadId>, Delegation)>>,
    /// The turns that looked for their host in the threads with an id, and must look again when those change.
    seekers: HashMap<Name, BTreeSet<TurnId>>,
    /// The conversations that the spans of a program's own trace name.
    pub named: HashMap<TurnId, BTreeSet<Name>>,
}

impl Journal {
    pub(super) fn add_delegation(&mut self, teller: Option<ThreadId>, delegation: Delegation) {
        for thread in self.threads_named(delegation.child).to_vec() {
            self.touch_thread(thread);
        }
        let known = self.ties.delegations.entry(delegation.child).or_default();
        if known.last() != Some(&(teller, delegation.clone())) {
            known.push((teller, delegation));
        }
    }

    pub(super) fn delegations_to(&self, child: Name) -> impl Iterator<Item = &Delegation> {
        self.tellings_of(child)
            .iter()
            .map(|(_, delegation)| delegation)
    }

    fn tellings_of(&self, child: Name) -> &[(Option<ThreadId>, Delegation)] {
        self.ties.delegations.get(&child).map_or(&[], Vec::as_slice)
    }

    /// A header may name only the conversation, though another sub-agent made the call.
    fn parent_of(&self, turn: TurnId) -> Option<Name> {
        let header = &self.thread_of(turn).header;
        let stated = header.parent?;
        let tellers = self
            .tellings_of(header.id)
            .iter()
            .filter_map(|(teller, _)| *teller);
        let tellers = tellers.map(|teller| &self[teller].header);
        let is_other_sub_agent =
            |teller: &&Header| teller.role == ThreadRole::SubAgent && teller.id != header.id;
        if let Some(caller) = tellers.clone().find(is_other_sub_agent) {
            return Some(caller.id);
        }
        // A chat that was moved has lost the folder that names its parent.
        if self.threads_named(stated).is_empty()
            && let Some(eldest) = tellers.min_by_key(|teller| (teller.born, teller.id))
        {
            return Some(eldest.id);
        }
        Some(stated)
    }

    /// The last turn of a thread that has started by then, or else its first.
    pub(super) fn turn_at(&self, thread: ThreadId, time: Nanos) -> Option<TurnId> {
        let turns = &self[thread].turns;
        let started = turns.partition_point(|turn| self[*turn].start <= time);
        turns.get(started.saturating_sub(1)).copied()
    }

    /// The ids under which another source would tell of this turn.
    fn names_of(&self, turn: TurnId) -> Vec<Name> {
        match self.ties.named.get(&turn) {
            Some(named) => named.iter().copied().collect(),
            None => vec![self.thread_of(turn).header.id],
        }
    }

    fn better_telling(&self, id: TurnId) -> Option<TurnId> {
        let (turn, source) = (&self[id], self.thread_of(id).source);
        let retold = turn.exchanges.iter().filter_map(|exchange| {
            Some((exchange.request.start, self.better_record(id, exchange)?))
        });
        if let Some((_, host)) = retold.min_by_key(|(start, _)| *start) {
            return Some(host);
        }
        let threads = self
            .names_of(id)
            .into_iter()
            .flat_map(|name| self.threads_named(name));
        let mut better = threads.filter(|thread| self[**thread].source < source);
        better.find_map(|thread| {
            let middle = turn.start.midpoint(turn.reach);
            let host = self.turn_at(*thread, middle.saturating_add(CLOCK_SLACK / 20))?;
            let overlaps = turn.start <= self[host].reach.saturating_add(CLOCK_SLACK / 20)
                && self[host].start <= turn.reach.saturating_add(CLOCK_SLACK);
            // Such a trace is a command of the user's, or the program's housekeeping.
            let is_idle = turn.own_trace.is_some() && turn.exchanges.is_empty();
            (overlaps || is_idle).then_some(host)
        })
    }

    fn parent_turn(&self, id: TurnId) -> Option<TurnId> {
        let parents = self.threads_named(self.parent_of(id)?);
        parents
            .iter()
            .find_map(|parent| self.turn_at(*parent, self[id].start))
    }

    pub(super) fn root_of(&self, turn: TurnId) -> TurnId {
        self.hosts_from(turn).last().unwrap_or(turn)
    }

    /// The turn itself, its host, and so on.
    fn hosts_from(&self, turn: TurnId) -> impl Iterator<Item = TurnId> {
        std::iter::successors(Some(turn), |turn| self[*turn].host)
    }

    fn may_host(&self, host: TurnId, guest: TurnId) -> bool {
        let mut chain = self.hosts_from(host).enumerate();
        chain.all(|(depth, turn)| depth < DEPTH_LIMIT && turn != guest)
    }

    pub(super) fn find_hosts(&mut self, changed: BTreeSet<TurnId>) -> JournalChanges {
        let threads: BTreeSet<_> = changed.iter().map(|turn| self[*turn].thread).collect();
        let mut seekers = changed.clone();
        for thread in threads {
            seekers.extend(
                self.ties
                    .seekers
                    .get(&self[thread].header.id)
                    .into_iter()
                    .flatten(),
            );
        }
        let mut affected = changed;
        for turn in seekers {
            let before = self[turn].host;
            if self.rehost(turn) {
                affected.insert(turn);
                affected.extend(before);
            }
        }
        let mut changes = JournalChanges::default();
        let mut drafted = BTreeSet::new();
        for turn in affected {
            let root = self.root_of(turn);
            if let Some(trace) = self[turn].own_trace {
                if root == turn {
                    continue;
                }
                changes.retold.push(trace);
            } else if self[turn].host.is_some() && std::mem::take(&mut self[turn].was_root) {
                drafted.insert(turn);
            }
            self[root].was_root = true;
            drafted.insert(root);
            // The program's running total is held against all the turns up to it.
            if let Some((holder, _)) = self.thread_of(root).total
                && self[root].number <= self[holder].number
            {
                drafted.insert(holder);
            }
        }
        changes.turns = drafted.into_iter().collect();
        changes
    }

    /// Returns whether the turn has moved.
    fn rehost(&mut self, turn: TurnId) -> bool {
        let mut sought = Vec::from_iter(self.parent_of(turn));
        let mut host = None;
        if self.thread_of(turn).source != JournalSource::OwnLog {
            sought.extend(self.names_of(turn));
            host = self.better_telling(turn);
        }
        for name in sought {
            self.ties.seekers.entry(name).or_default().insert(turn);
        }
        let host = host.or_else(|| self.parent_turn(turn));
        let host = host.filter(|host| self.may_host(*host, turn));
        let before = std::mem::replace(&mut self[turn].host, host);
        if before == host {
            return false;
        }
        if let Some(before) = before {
            self[before].guests.retain(|guest| *guest != turn);
        }
        if let Some(host) = host {
            self[host].guests.push(turn);
        }
        true
    }
}
