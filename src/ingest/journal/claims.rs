//! Which of the turns that have a prompt or a request owns it, so that it counts once.

use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Journal;
use super::entry::ThreadRole;
use super::thread::{JournalRequest, JournalSource, ThreadId, TurnId};
use crate::base::{Nanos, SECOND};

/// Two sources time one request so far apart at most.
pub const CLOCK_SLACK: Nanos = 2 * SECOND;

/// A turn, and for a request its place there.
type Claimant = (TurnId, u32);

/// Nothing is taken out when a turn is cleared, so each use checks that a claim still holds.
#[derive(Default)]
pub struct Claims {
    by_key: HashMap<u64, SmallVec<Claimant, 1>>,
    /// Sources share no id, but they agree on a request's time and input. For each source, by that input.
    by_input: HashMap<(JournalSource, u32), SmallVec<Claimant, 1>>,
    has_telemetry: bool,
}

fn add(claims: &mut SmallVec<Claimant, 1>, claim: Claimant) {
    if !claims.iter().rev().take(16).any(|known| *known == claim) {
        claims.push(claim);
    }
}

impl Journal {
    pub(super) fn claim(&mut self, key: u64, turn: TurnId, index: u32) {
        add(self.claims.by_key.entry(key).or_default(), (turn, index));
    }

    pub(super) fn claim_request(&mut self, turn: TurnId, index: u32) {
        let request = &self[turn].exchanges[index as usize].request;
        let (key, input) = (request.key, request.tokens.input);
        if key != 0 {
            self.claim(key, turn, index);
        }
        if input != 0 {
            let source = self.thread_of(turn).source;
            self.claims.has_telemetry |= source != JournalSource::OwnLog;
            add(
                self.claims.by_input.entry((source, input)).or_default(),
                (turn, index),
            );
        }
    }

    fn claims_to(&self, key: u64) -> &[Claimant] {
        self.claims.by_key.get(&key).map_or(&[], SmallVec::as_slice)
    }

    fn exchange_at(&self, (turn, index): Claimant) -> Option<&JournalRequest> {
        self[turn].exchanges.get(index as usize)
    }

    /// Every record of the request with this key.
    pub(super) fn records_of(&self, key: u64) -> impl Iterator<Item = (Claimant, &JournalRequest)> {
        self.claims_to(key).iter().filter_map(move |claim| {
            let exchange = self.exchange_at(*claim)?;
            (exchange.request.key == key).then_some((*claim, exchange))
        })
    }

    pub(super) fn request_in(&self, thread: ThreadId, key: u64) -> Option<Claimant> {
        let mut claims = self.records_of(key).map(|(claim, _)| claim);
        claims.find(|(turn, _)| self[*turn].thread == thread)
    }

    /// The least is the original: a sub-agent may copy its parent, and a fork is born after what it copies.
    fn seniority(&self, turn: TurnId) -> impl Ord + use<> {
        let header = &self.thread_of(turn).header;
        (
            header.role != ThreadRole::Main,
            header.born,
            header.id,
            self[turn].number,
        )
    }

    /// The turn that owns a prompt or a compaction.
    pub(super) fn owner_of(&self, key: u64) -> Option<TurnId> {
        let turns = self.claims_to(key).iter().map(|(turn, _)| *turn);
        turns
            .filter(|turn| self[*turn].number != 0)
            .min_by_key(|turn| {
                let is_copy = self[*turn]
                    .requests()
                    .next()
                    .is_some_and(|first| first.is_copy);
                (is_copy, self.seniority(*turn))
            })
    }

    /// A replay may give a prompt a new id, but not the response to it.
    pub(super) fn owns_prompt(&self, id: TurnId) -> bool {
        let turn = &self[id];
        let answer = turn
            .exchanges
            .iter()
            .find(|exchange| !exchange.request.tokens.is_zero());
        self.owner_of(turn.key) == Some(id)
            && answer.is_none_or(|answer| self.owner_of_request(id, answer) == id)
    }

    /// The turn that owns a request which `turn` has. One with no key goes with its prompt.
    pub(super) fn owner_of_request(&self, turn: TurnId, exchange: &JournalRequest) -> TurnId {
        let owner = match exchange.request.key {
            0 => self.owner_of(self[turn].key),
            key => self
                .records_of(key)
                .min_by_key(|((turn, _), JournalRequest { request, .. })| {
                    (
                        request.tokens.is_zero(),
                        request.is_copy,
                        self.seniority(*turn),
                    )
                })
                .map(|((turn, _), _)| turn),
        };
        owner.unwrap_or(turn)
    }

    /// The turns in which one source has a request that `turn` has from another.
    fn echoes(
        &self,
        turn: TurnId,
        exchange: &JournalRequest,
        source: JournalSource,
    ) -> impl Iterator<Item = TurnId> {
        let program = self.thread_of(turn).program;
        let claims = self
            .claims
            .by_input
            .get(&(source, exchange.request.tokens.input));
        claims.into_iter().flatten().filter_map(move |claim| {
            let other = self.exchange_at(*claim)?;
            let is_same = other.request.tokens.input == exchange.request.tokens.input
                && self.thread_of(claim.0).program == program
                && other.request.start <= exchange.end.saturating_add(CLOCK_SLACK)
                && exchange.request.start <= other.end.saturating_add(CLOCK_SLACK);
            is_same.then(|| self.owner_of_request(claim.0, other))
        })
    }

    /// The turn in which a better source has this request.
    pub(super) fn better_record(&self, turn: TurnId, exchange: &JournalRequest) -> Option<TurnId> {
        let own = self.thread_of(turn).source;
        [JournalSource::OwnLog, JournalSource::LogRecords]
            .into_iter()
            .filter(|source| *source < own)
            .find_map(|source| self.echoes(turn, exchange, source).next())
    }

    /// The turns that share something with these, and may have won or lost it.
    pub(super) fn rivals_of(&self, turns: &BTreeSet<TurnId>) -> Vec<TurnId> {
        let mut rivals = Vec::new();
        for &id in turns {
            let turn = &self[id];
            let requests = turn.requests().map(|request| request.key);
            let compactions = turn.compactions.iter().map(|(key, _)| *key);
            for key in requests.chain(compactions).chain([turn.key]) {
                rivals.extend(
                    self.claims_to(key)
                        .iter()
                        .map(|(rival, _)| *rival)
                        .filter(|rival| !turns.contains(rival)),
                );
            }
            if !self.claims.has_telemetry {
                continue;
            }
            let own = self.thread_of(id).source;
            for source in [
                JournalSource::OwnLog,
                JournalSource::LogRecords,
                JournalSource::Spans,
            ] {
                if source == own {
                    continue;
                }
                for exchange in &turn.exchanges {
                    rivals.extend(self.echoes(id, exchange, source));
                }
            }
        }
        rivals
    }
}
