//! Folds the entries of a feed into threads. An entry that comes again adds nothing.

mod calls;
mod requests;
mod turns;

use std::path::Path;

use foldhash::HashMap;

use super::entry::{Header, JournalEvent};
use super::thread::{Focus, JournalSource, ThreadId, TurnId};
use super::{Journal, Program};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::source::SegmentId;

/// What may have come before is looked for among so many of the latest of its kind.
const RECENT: usize = 64;

/// How far a feed has come.
#[derive(Default)]
pub struct FoldState {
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
    feed: &'j mut FoldState,
    program: Program,
    source: JournalSource,
    segment: SegmentId,
    /// Of the entry at hand.
    time: Nanos,
    /// The turn that was last noted as changed.
    touched: Option<TurnId>,
}

impl<'j> Fold<'j> {
    pub fn new(
        journal: &'j mut Journal,
        feed: &'j mut FoldState,
        program: Program,
        source: JournalSource,
        segment: SegmentId,
    ) -> Self {
        Self {
            journal,
            feed,
            program,
            source,
            segment,
            time: 0,
            touched: None,
        }
    }

    pub fn add(&mut self, time: Nanos, event: JournalEvent) {
        self.time = time;
        let is_inherited = self
            .feed
            .row
            .is_some_and(|row| row < self.feed.first_own_row);
        match event {
            JournalEvent::Row(row) => self.feed.row = Some(row),
            _ if is_inherited => {}
            JournalEvent::Header(header) => self.header(&header),
            JournalEvent::SignOfLife => match self.feed.thread {
                Some(thread) => self.journal.note_life(thread, time),
                None => self.feed.born = time,
            },
            JournalEvent::Delegation(delegation) => {
                self.journal.add_delegation(self.feed.thread, *delegation)
            }
            JournalEvent::Settings { model, tier } => {
                let focus = self.focus();
                focus.model = model.or(focus.model);
                focus.tier = tier.or(focus.tier);
            }
            JournalEvent::Prompt(prompt) => self.prompt(*prompt),
            JournalEvent::Asking { since } => self.focus().asking_since = Some(since),
            JournalEvent::Request(request) => {
                self.feed.has_request_rows |= !request.tokens.is_zero();
                self.request(*request);
            }
            JournalEvent::Rise { total, request } => self.rise(total, *request),
            JournalEvent::Said(said) => self.said(said),
            JournalEvent::Call(call) => self.call(*call),
            JournalEvent::Outcome(outcome) => self.outcome(*outcome),
            JournalEvent::Compaction { key } => self.compaction(key),
            JournalEvent::Restating(is_on) => self.focus().restating_since = is_on.then_some(time),
            JournalEvent::RewindTo(key) => {
                let thread = self.thread();
                if let Some(&turn) = self.journal.turns_by_key.get(&(thread, key)) {
                    self.rewind_to(turn);
                }
            }
            JournalEvent::RewindBy(count) => self.rewind_by(count as usize),
            JournalEvent::TurnEnd => {
                if let Some(turn) = self.focus().turn {
                    self.end(turn);
                }
            }
            JournalEvent::Total(total) => self.total(total),
        }
    }

    fn header(&mut self, header: &Header) {
        let is_replayed = self
            .feed
            .thread
            .is_some_and(|thread| self.journal[thread].header.origin.is_some());
        if is_replayed {
            return;
        }
        let thread = self.journal.enter_thread(self.program, self.source, header);
        self.journal
            .note_life(thread, std::mem::take(&mut self.feed.born));
        self.feed.thread = Some(thread);
        self.feed.first_own_row = header.first_own_row;
    }

    /// A piece of a log may lack its header, and is then named after its file.
    fn thread(&mut self) -> ThreadId {
        *self.feed.thread.get_or_insert_with(|| {
            let file = Path::new(self.journal.store.label(self.segment));
            let id = Name::new(&file.file_stem().unwrap_or_default().to_string_lossy());
            self.journal
                .enter_thread(self.program, self.source, &Header::new(id, None))
        })
    }

    fn focus(&mut self) -> &mut Focus {
        let thread = self.thread();
        &mut self.journal[thread].focus
    }

    fn touch(&mut self, turn: TurnId) {
        if self.touched.replace(turn) != Some(turn) {
            self.journal.changed.insert(turn);
        }
    }
}
