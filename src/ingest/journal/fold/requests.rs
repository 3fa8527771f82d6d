//! Joins the rows of one request, which may come apart and in pieces.

use super::{Fold, RECENT};
use crate::base::digest;
use crate::ingest::journal::entry::{RequestEntry, RequestPurpose, Utterance};
use crate::ingest::journal::thread::{JournalRequest, TurnId};

impl Fold<'_> {
    pub(super) fn request(&mut self, request: RequestEntry) {
        self.feed.has_work = true;
        self.feed.has_usage |= !request.tokens.is_zero();
        let thread = self.thread();
        let open = self.focus().request.filter(|(turn, index)| {
            let latest = &self.journal[*turn].exchanges[*index as usize].request;
            latest.key == 0 && request.failure.is_none()
        });
        let known = self.journal.request_in(thread, request.key);
        if let (Some(_), Some((turn, index))) = (known, open) {
            // Its items have come a second time, and so have opened a second request.
            self.journal[turn].exchanges.truncate(index as usize);
        }
        let (turn, index) = match known.or(open) {
            Some(place) => place,
            None => self.new_exchange(&request),
        };
        self.touch(turn);
        let time = self.time;
        let focus = self.focus();
        focus.request = Some((turn, index));
        let (model, tier) = (focus.model, focus.tier);
        let exchange = &mut self.journal[turn].exchanges[index as usize];
        if exchange.request.is_open || !request.is_open {
            exchange.end = exchange.end.max(time);
        }
        exchange.stated = exchange.stated.plus(request.tokens);
        exchange.request.merge(request);
        let request = &mut exchange.request;
        request.model = request.model.or(model);
        request.tier = request.tier.or(tier);
        let (purpose, model) = (request.purpose, request.model);
        if purpose == RequestPurpose::Step {
            self.journal[turn].note_step(time);
            self.focus().model = model;
        } else {
            self.journal[turn].reach = self.journal[turn].reach.max(time);
        }
        self.journal.claim_request(turn, index);
    }

    fn new_exchange(&mut self, request: &RequestEntry) -> (TurnId, u32) {
        let is_step = request.purpose == RequestPurpose::Step;
        if is_step && let Some((start, command)) = self.focus().command.take() {
            self.open_turn(start, &command);
        }
        let id = self.current_turn();
        let start = if is_step {
            let asking_since = self.focus().asking_since.take();
            asking_since
                .unwrap_or(self.journal[id].last_step)
                .min(self.time)
        } else {
            self.time
        };
        let exchanges = &mut self.journal[id].exchanges;
        exchanges.push(JournalRequest::new(RequestEntry {
            start,
            is_copy: request.is_copy,
            ..RequestEntry::open(request.key)
        }));
        (id, exchanges.len() as u32 - 1)
    }

    /// The total is written again unchanged, and a fork starts with its origin's.
    pub(super) fn rise(&mut self, total: [u64; 2], mut request: RequestEntry) {
        let before = self.feed.running_total.replace(total);
        if self.feed.has_request_rows || request.tokens.is_zero() {
            return;
        }
        let latest = self.focus().request;
        let latest = latest.map(|(turn, index)| &mut self.journal[turn].exchanges[index as usize]);
        if before == Some(total) {
            if let Some(exchange) = latest {
                exchange.stated = exchange.stated.plus(request.tokens);
            }
            return;
        }
        match latest.filter(|exchange| exchange.request.is_open) {
            // It is written after the calls have run.
            Some(exchange) => self.time = exchange.end,
            None if before.is_none()
                && total[0] > request.tokens.input.into()
                && self.feed.row.is_some() =>
            {
                return;
            }
            None => {}
        }
        let turn = self.current_turn();
        request.key = digest((self.journal[turn].key, total));
        self.request(request);
    }

    pub(super) fn said(&mut self, said: Utterance) {
        if let Some((turn, index)) = self.focus().request {
            let texts = &mut self.journal[turn].exchanges[index as usize].said;
            let mut recent = texts.iter().rev().take(RECENT);
            if !recent.any(|text| text.excerpt().has_same_bytes(said.excerpt())) {
                texts.push(said);
            }
        }
    }
}
