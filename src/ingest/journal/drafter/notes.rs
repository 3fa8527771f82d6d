//! What the logged requests leave unsaid: the copies of their usage, and the requests that are in no log.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{COMPACTION, Drafter, Piece};
use crate::ingest::format::SpanId;
use crate::ingest::journal::entry::{JournalTokens, RequestPurpose, ThreadRole};
use crate::ingest::journal::thread::{JournalRequest, JournalSource, TurnId};
use crate::ingest::journal::{COMPACTION_NAME, Journal};

/// Why usage was left out. Each names a span.
const RESTATED: &str = "copies: several rows for one response";
const FORKED: &str = "copies: history in a fork";
const HANDED_DOWN: &str = "copies: history given to a sub-agent";
const IN_TELEMETRY: &str = "copies: also in the telemetry";

impl Drafter<'_> {
    /// Drafts the requests that only this guest has.
    pub(super) fn side_requests(&mut self, id: TurnId, agent: SpanId) {
        let journal = self.journal;
        let (turn, source) = (&journal[id], journal.thread_of(id).source);
        // Not every log has the attempts that failed, and nothing tells which are the same.
        let host = turn.host.map(|host| &journal[host]);
        let lacks_failures =
            host.is_some_and(|host| host.requests().all(|request| request.failure.is_none()));
        for (index, exchange) in turn.exchanges.iter().enumerate() {
            let request = &exchange.request;
            if journal.better_record(id, exchange).is_some() {
                // The program's own spans show as copies themselves.
                if source != JournalSource::Spans {
                    self.leave_out(IN_TELEMETRY, request.tokens);
                }
            } else if !request.tokens.is_zero() || request.failure.is_some() && lacks_failures {
                let span = self.request(id, index, agent);
                self.spans.push(span);
            }
        }
    }

    pub(super) fn count_copies(&mut self, owner: TurnId, exchange: &JournalRequest) {
        let journal = self.journal;
        self.leave_out(RESTATED, exchange.stated.minus(exchange.request.tokens));
        for ((turn, _), copy) in journal.records_of(exchange.request.key) {
            if turn != owner {
                let is_fork = journal.thread_of(turn).header.role == ThreadRole::Main;
                self.leave_out(if is_fork { FORKED } else { HANDED_DOWN }, copy.stated);
            }
        }
    }

    fn leave_out(&mut self, reason: &'static str, tokens: JournalTokens) {
        if !tokens.is_zero() {
            let sum = self.copies.entry(reason).or_default();
            *sum = sum.plus(tokens);
        }
    }

    /// A compaction shows as its request, if that is logged. If not, it was billed all the same.
    pub(super) fn compactions(&mut self, turns: &[TurnId], agents: &HashMap<TurnId, SpanId>) {
        let journal = self.journal;
        let requests = turns.iter().flat_map(|turn| journal[*turn].requests());
        let mut logged = requests
            .filter(|request| request.purpose == RequestPurpose::Compaction)
            .count();
        for &turn in turns.iter().filter(|turn| !journal.is_inline(**turn)) {
            for (index, &(key, time)) in journal[turn].compactions.iter().enumerate() {
                if journal.owner_of(key).is_some_and(|owner| owner != turn) {
                    continue;
                }
                if logged > 0 {
                    logged -= 1;
                    continue;
                }
                let mut span = self.span(
                    turn,
                    self.id(turn, Piece::Compaction, index),
                    agents[&turn],
                    COMPACTION_NAME,
                );
                span.start = time.max(journal[turn].start);
                span.end = span.start;
                span.flag(COMPACTION);
                self.spans.push(span);
                self.lacks_usage = true;
            }
        }
    }

    pub(super) fn notes(&mut self, agent: SpanId) {
        let time = self.journal[self.root].last_step;
        let note = |drafter: &Self, name: &'static str, key: &'static str| {
            let mut span = drafter.span(
                drafter.root,
                drafter.id(drafter.root, Piece::Note(name), 0),
                agent,
                name,
            );
            span.start = time;
            span.end = time;
            span.flag(key);
            span
        };
        for (reason, tokens) in std::mem::take(&mut self.copies) {
            let mut span = note(self, reason, "tracetail.copy");
            span.usage(tokens);
            self.spans.push(span);
        }
        let surplus = self.journal.unlogged_after(self.root);
        if surplus.is_some() || self.lacks_usage {
            let mut span = note(self, "unlogged requests", "tracetail.unlogged");
            if let Some([input, output]) = surplus {
                span.count("tracetail.unlogged.input_tokens", input);
                span.count("tracetail.unlogged.output_tokens", output);
            }
            self.spans.push(span);
        }
    }
}

impl Journal {
    /// By how much the program's running total, if it was last stated after this turn, exceeds all that is logged.
    /// A fork inherits a total and only some of the rows, so all of its origins' requests are allowed for.
    fn unlogged_after(&self, holder: TurnId) -> Option<[u64; 2]> {
        let thread = self.thread_of(holder);
        let (_, total) = thread.total.filter(|(turn, _)| *turn == holder)?;
        let mut turns = thread.turns.get(..self[holder].number as usize)?.to_vec();
        let mut seen = BTreeSet::from([self[holder].thread]);
        let mut logged = [0u64; 2];
        while let Some(root) = turns.pop() {
            for turn in self.with_guests(root) {
                for exchange in &self[turn].exchanges {
                    let owner = self.owner_of_request(turn, exchange);
                    if owner == turn && self.better_record(turn, exchange).is_none() {
                        logged[0] += u64::from(exchange.request.tokens.input);
                        logged[1] += u64::from(exchange.request.tokens.output);
                    } else if self[owner].host.is_none() && seen.insert(self[owner].thread) {
                        turns.extend(&self.thread_of(owner).turns);
                    }
                }
            }
        }
        Some([0, 1].map(|side| total[side].saturating_sub(logged[side])))
            .filter(|surplus| *surplus != [0; 2])
    }
}
