//! Folds the entries of a feed into threads. An entry that comes again adds nothing.

use std::path::Path;

use foldhash::HashMap;

use super::entry::{Call, Event, Header, Opening, Prompt, Purpose, Request, Said};
use super::thread::{Cursor, Exchange, Source, ThreadId, Turn, TurnId};
use super::{Journal, Program};
use crate::base::intern::Name;
use crate::base::{Nanos, SECOND, digest};
use crate::ingest::source::SegmentId;

/// So many of a response's latest texts are compared with a new one, which may be one of them again.
const RECENT_TEXTS: usize = 64;
/// A result with no id belongs to one of so many latest calls.
const RECENT_CALLS: usize = 64;

/// How far a feed has come.
#[derive(Default)]
pub struct Place {
    pub thread: Option<ThreadId>,
    pub has_work: bool,
    pub has_usage: bool,
    /// A sign of life from before the first header.
    born: Nanos,
    row: Option<u64>,
    first_own_row: u64,
    /// How many prompts with no key it has had.
    keyless_prompts: u32,
    /// The turn that was last opened after each row.
    turns_after: HashMap<u64, TurnId>,
    running_total: Option<[u64; 2]>,
    /// Its requests have rows of their own, so that its running total only repeats them.
    has_request_rows: bool,
}

pub struct Fold<'j> {
    journal: &'j mut Journal,
    place: &'j mut Place,
    program: Program,
    source: Source,
    segment: SegmentId,
    /// Of the entry at hand.
    time: Nanos,
    /// The turn that was last noted as changed.
    touched: Option<TurnId>,
}

impl<'j> Fold<'j> {
    pub fn new(
        journal: &'j mut Journal,
        place: &'j mut Place,
        program: Program,
        source: Source,
        segment: SegmentId,
    ) -> Self {
        Self {
            journal,
            place,
            program,
            source,
            segment,
            time: 0,
            touched: None,
        }
    }

    pub fn add(&mut self, time: Nanos, event: Event) {
        self.time = time;
        let is_inherited = self
            .place
            .row
            .is_some_and(|row| row < self.place.first_own_row);
        match event {
            Event::Row(row) => self.place.row = Some(row),
            _ if is_inherited => {}
            Event::Header(header) => self.header(&header),
            Event::SignOfLife => match self.place.thread {
                Some(thread) => self.journal.note_life(thread, time),
                None => self.place.born = time,
            },
            Event::Delegation(delegation) => {
                self.journal.add_delegation(self.place.thread, *delegation)
            }
            Event::Settings { model, tier } => {
                let cursor = self.cursor();
                cursor.model = model.or(cursor.model);
                cursor.tier = tier.or(cursor.tier);
            }
            Event::Prompt(prompt) => self.prompt(*prompt),
            Event::Asking { since } => self.cursor().asking_since = Some(since),
            Event::Request(request) => {
                self.place.has_request_rows |= !request.tokens.is_zero();
                self.request(*request);
            }
            Event::Rise { total, request } => self.rise(total, *request),
            Event::Said(said) => self.said(said),
            Event::Call(call) => self.call(*call),
            Event::Outcome(outcome) => self.outcome(&outcome),
            Event::Compaction { key } => self.compaction(key),
            Event::Restating(is_on) => self.cursor().restating_since = is_on.then_some(time),
            Event::RewindTo(key) => {
                let thread = self.thread();
                if let Some(&turn) = self.journal.turns_by_key.get(&(thread, key)) {
                    self.rewind_to(turn);
                }
            }
            Event::RewindBy(count) => self.rewind_by(count as usize),
            Event::TurnEnd => {
                if let Some(turn) = self.cursor().turn {
                    self.end(turn);
                }
            }
            Event::Total(total) => self.total(total),
        }
    }

    fn header(&mut self, header: &Header) {
        let is_replayed = self
            .place
            .thread
            .is_some_and(|thread| self.journal[thread].header.origin.is_some());
        if is_replayed {
            return;
        }
        let thread = self.journal.enter_thread(self.program, self.source, header);
        self.journal
            .note_life(thread, std::mem::take(&mut self.place.born));
        self.place.thread = Some(thread);
        self.place.first_own_row = header.first_own_row;
    }

    /// A piece of a log may lack its header, and is then named after its file.
    fn thread(&mut self) -> ThreadId {
        *self.place.thread.get_or_insert_with(|| {
            let file = Path::new(self.journal.store.label(self.segment));
            let id = Name::new(&file.file_stem().unwrap_or_default().to_string_lossy());
            self.journal
                .enter_thread(self.program, self.source, &Header::new(id, None))
        })
    }

    fn cursor(&mut self) -> &mut Cursor {
        let thread = self.thread();
        &mut self.journal[thread].cursor
    }

    fn touch(&mut self, turn: TurnId) {
        if self.touched.replace(turn) != Some(turn) {
            self.journal.changed.insert(turn);
        }
    }

    /// What has no id is known by its place in the history, which a fork shares with its origin.
    fn lineage(&mut self) -> &'static str {
        let thread = self.thread();
        let header = &self.journal[thread].header;
        header.origin.unwrap_or(header.id).as_str()
    }

    fn prompt(&mut self, prompt: Prompt) {
        let time = self.time;
        let cursor = self.cursor();
        if cursor
            .restating_since
            .is_some_and(|since| time.abs_diff(since) < SECOND)
        {
            return;
        }
        cursor.command = None;
        if let Some(turn) = self.replayed_turn() {
            self.enter_turn(self.journal[turn].key, time);
            return;
        }
        match (prompt.opening, self.cursor().turn) {
            (Opening::IfAnswered, _) => self.cursor().command = Some((time, prompt)),
            (Opening::IfIdle, Some(turn)) if self.is_listening(turn) => self.hear(turn, &prompt),
            _ => {
                self.open_turn(time, &prompt);
            }
        }
    }

    /// A session that is moved to another machine is written again with new ids and the old times.
    fn replayed_turn(&mut self) -> Option<TurnId> {
        let thread = self.thread();
        let turn = self.journal.turn_at(thread, self.time)?;
        let Turn {
            start, last_step, ..
        } = self.journal[turn];
        (start == self.time && start < last_step).then_some(turn)
    }

    fn is_listening(&self, turn: TurnId) -> bool {
        let turn = &self.journal[turn];
        !turn.is_ended && (turn.opening == Some(Opening::Always) || !turn.is_over())
    }

    fn hear(&mut self, id: TurnId, prompt: &Prompt) {
        self.touch(id);
        let turn = &mut self.journal[id];
        let mut recent = turn.heard.iter().rev().take(RECENT_TEXTS);
        if let Some(words) = prompt.words
            && !recent.any(|(_, heard)| heard.has_same_bytes(words))
        {
            turn.heard.push((turn.exchanges.len() as u32, words));
        }
    }

    fn open_turn(&mut self, start: Nanos, prompt: &Prompt) -> TurnId {
        self.place.has_work = true;
        let mut key = prompt.key;
        if key == 0 {
            self.place.keyless_prompts += 1;
            key = digest((self.lineage(), self.place.keyless_prompts));
        }
        // A turn that is followed at once was steered or cut off, and not killed.
        if let Some(previous) = self.cursor().turn
            && start.abs_diff(self.journal[previous].last_step) < SECOND / 10
        {
            self.journal[previous].is_ended = true;
            self.touch(previous);
        }
        let thread = self.thread();
        let is_new = !self.journal.turns_by_key.contains_key(&(thread, key));
        if is_new && let Some(&abandoned) = self.place.turns_after.get(&prompt.follows) {
            self.rewind_to(abandoned);
        }
        let turn = self.enter_turn(key, start);
        if self.journal[turn].opening.is_none() {
            self.journal[turn].opening = Some(prompt.opening);
            self.journal.claim(key, turn, 0);
        }
        if is_new && prompt.follows != 0 {
            self.place.turns_after.insert(prompt.follows, turn);
        }
        self.hear(turn, prompt);
        turn
    }

    /// Makes the turn with this key the thread's current one.
    fn enter_turn(&mut self, key: u64, start: Nanos) -> TurnId {
        let thread = self.thread();
        let id = self.journal.enter_turn(thread, key, self.segment, start);
        if self.journal[id].number == 0 {
            self.journal[thread].standing.push(id);
            self.journal[thread].turns.push(id);
            self.journal[id].number = self.journal[thread].turns.len() as u32;
            self.journal[id].start = start;
        }
        let cursor = self.cursor();
        cursor.turn = Some(id);
        cursor.request = None;
        cursor.asking_since = None;
        self.touch(id);
        id
    }

    /// The turn for work that comes now. Work with no prompt before it makes one.
    fn current_turn(&mut self) -> TurnId {
        let time = self.time;
        let turn = match self.cursor().turn {
            Some(turn) => turn,
            None => self.enter_turn(digest(time), time),
        };
        self.touch(turn);
        turn
    }

    fn request(&mut self, request: Request) {
        self.place.has_work = true;
        self.place.has_usage |= !request.tokens.is_zero();
        let thread = self.thread();
        let open = self.cursor().request.filter(|(turn, index)| {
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
        let cursor = self.cursor();
        cursor.request = Some((turn, index));
        let (model, tier) = (cursor.model, cursor.tier);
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
        if purpose == Purpose::Step {
            self.journal[turn].note_step(time);
            self.cursor().model = model;
        } else {
            self.journal[turn].reach = self.journal[turn].reach.max(time);
        }
        self.journal.claim_request(turn, index);
    }

    fn new_exchange(&mut self, request: &Request) -> (TurnId, u32) {
        let is_step = request.purpose == Purpose::Step;
        if is_step && let Some((start, command)) = self.cursor().command.take() {
            self.open_turn(start, &command);
        }
        let id = self.current_turn();
        let start = if is_step {
            let asking_since = self.cursor().asking_since.take();
            asking_since
                .unwrap_or(self.journal[id].last_step)
                .min(self.time)
        } else {
            self.time
        };
        let exchanges = &mut self.journal[id].exchanges;
        exchanges.push(Exchange::new(Request {
            start,
            is_copy: request.is_copy,
            ..Request::open(request.key)
        }));
        (id, exchanges.len() as u32 - 1)
    }

    /// The total is written again unchanged, and a fork starts with its origin's.
    fn rise(&mut self, total: [u64; 2], mut request: Request) {
        let before = self.place.running_total.replace(total);
        if self.place.has_request_rows || request.tokens.is_zero() {
            return;
        }
        let latest = self.cursor().request;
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
                && self.place.row.is_some() =>
            {
                return;
            }
            None => {}
        }
        let turn = self.current_turn();
        request.key = digest((self.journal[turn].key, total));
        self.request(request);
    }

    fn said(&mut self, said: Said) {
        if let Some((turn, index)) = self.cursor().request {
            let texts = &mut self.journal[turn].exchanges[index as usize].said;
            let mut recent = texts.iter().rev().take(RECENT_TEXTS);
            if !recent.any(|text| text.excerpt().has_same_bytes(said.excerpt())) {
                texts.push(said);
            }
        }
    }

    fn call(&mut self, mut call: Call) {
        let thread = self.thread();
        let request = self.cursor().request;
        let key = call.id.as_ref().map(|id| digest((thread, id)));
        let known = key.and_then(|key| self.journal.calls_by_id.get(&key).copied());
        if let Some((turn, index)) = known
            && let Some((asker, earlier)) = self.journal[turn].calls.get(index as usize)
            && earlier.id == call.id
        {
            // Some gateways give the first call of every response one id.
            let is_same_request = asker.map(|asker| (turn, asker)) == request;
            let is_past = self.time <= earlier.end;
            if call.tool.is_none() || earlier.end == 0 || is_same_request || is_past {
                self.touch(turn);
                self.journal[turn].note_step(call.end);
                return self.journal[turn].calls[index as usize].1.merge(call);
            }
        }
        if call.tool.is_none() {
            return;
        }
        let id = match request {
            Some((turn, _)) => turn,
            None => self.current_turn(),
        };
        self.touch(id);
        if call.start == 0 {
            call.start = self.time;
        }
        let turn = &mut self.journal[id];
        turn.note_step(call.start.max(call.end));
        let asker = request.map(|(_, index)| index);
        if let Some(asker) = asker {
            turn.exchanges[asker as usize].has_calls = true;
        }
        let index = turn.calls.len() as u32;
        turn.calls.push((asker, call));
        if let Some(key) = key {
            self.journal.calls_by_id.insert(key, (id, index));
        }
    }

    fn outcome(&mut self, outcome: &Call) {
        let Some((turn, _)) = self.cursor().request else {
            return;
        };
        self.touch(turn);
        let calls = &mut self.journal[turn].calls;
        let last_asker = calls.last().and_then(|(asker, _)| *asker);
        let last_set = calls
            .iter_mut()
            .rev()
            .take(RECENT_CALLS)
            .take_while(|(asker, _)| *asker == last_asker);
        let best = last_set
            .map(|(_, call)| call)
            .filter(|call| call.tool == outcome.tool)
            .max_by_key(|call| {
                (
                    call.arguments_digest == outcome.arguments_digest,
                    call.result.is_none(),
                )
            });
        if let Some(call) = best {
            call.result = call.result.or(outcome.result);
            call.failure = outcome.failure.or(call.failure);
        }
    }

    fn compaction(&mut self, key: u64) {
        let (id, time) = (self.current_turn(), self.time);
        let turn = &mut self.journal[id];
        if turn
            .compactions
            .iter()
            .rev()
            .take(RECENT_TEXTS)
            .all(|(known, _)| *known != key)
        {
            turn.compactions.push((key, time));
            turn.reach = turn.reach.max(time);
            self.journal.claim(key, id, 0);
        }
    }

    fn rewind_to(&mut self, first: TurnId) {
        let (thread, number) = (self.journal[first].thread, self.journal[first].number);
        let standing = &self.journal[thread].standing;
        let kept = standing.partition_point(|turn| self.journal[*turn].number < number);
        self.rewind_by(standing.len() - kept);
    }

    fn rewind_by(&mut self, count: usize) {
        let thread = self.thread();
        let standing = &mut self.journal[thread].standing;
        for turn in standing.split_off(standing.len().saturating_sub(count)) {
            self.journal[turn].is_rewound = true;
            self.touch(turn);
        }
    }

    fn end(&mut self, id: TurnId) {
        self.touch(id);
        let turn = &mut self.journal[id];
        if !std::mem::replace(&mut turn.is_ended, true) {
            turn.note_step(self.time);
        }
    }

    fn total(&mut self, total: [u64; 2]) {
        let thread = self.thread();
        if let Some(turn) = self.cursor().turn {
            if let Some((earlier, _)) = self.journal[thread].total.replace((turn, total)) {
                self.touch(earlier);
            }
            self.touch(turn);
        }
    }
}
