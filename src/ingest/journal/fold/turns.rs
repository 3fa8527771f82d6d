//! Where turns begin and end, and what else happens to a turn as a whole.

use super::{Fold, RECENT};
use crate::base::{Nanos, SECOND, digest};
use crate::ingest::journal::entry::{Opening, PromptEntry};
use crate::ingest::journal::thread::{JournalTurn, TurnId};

impl Fold<'_> {
    pub(super) fn prompt(&mut self, prompt: PromptEntry) {
        let time = self.time;
        let focus = self.focus();
        if focus
            .restating_since
            .is_some_and(|since| time.abs_diff(since) < SECOND)
        {
            return;
        }
        focus.command = None;
        if prompt.key != 0
            && let Some(turn) = self.replayed_turn()
        {
            self.enter_turn(self.journal[turn].key, time);
            return;
        }
        match (prompt.opening, self.focus().turn) {
            (Opening::IfAnswered, _) => self.focus().command = Some((time, prompt)),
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
        let JournalTurn {
            start, last_step, ..
        } = self.journal[turn];
        (start == self.time && start < last_step).then_some(turn)
    }

    fn is_listening(&self, turn: TurnId) -> bool {
        let turn = &self.journal[turn];
        // A second copy of a log comes to a turn that the first has already ended.
        let is_during = (turn.start..=turn.last_step).contains(&self.time);
        is_during || !turn.is_ended && (turn.opening == Some(Opening::Always) || !turn.is_over())
    }

    fn hear(&mut self, id: TurnId, prompt: &PromptEntry) {
        self.touch(id);
        let turn = &mut self.journal[id];
        let mut recent = turn.heard.iter().rev().take(RECENT);
        if let Some(words) = prompt.words
            && !recent.any(|(_, heard)| heard.has_same_bytes(words))
        {
            turn.heard.push((turn.exchanges.len() as u32, words));
        }
    }

    pub(super) fn open_turn(&mut self, start: Nanos, prompt: &PromptEntry) -> TurnId {
        self.feed.has_work = true;
        let mut key = prompt.key;
        if key == 0 {
            self.feed.keyless_prompts += 1;
            key = digest((self.lineage(), self.feed.keyless_prompts));
        }
        // A turn that is followed at once was steered or cut off, and not killed.
        if let Some(previous) = self.focus().turn
            && start.abs_diff(self.journal[previous].last_step) < SECOND / 10
        {
            self.journal[previous].is_ended = true;
            self.touch(previous);
        }
        let thread = self.thread();
        let is_new = !self.journal.turns_by_key.contains_key(&(thread, key));
        if is_new && let Some(&abandoned) = self.feed.turns_after.get(&prompt.follows) {
            self.rewind_to(abandoned);
        }
        let turn = self.enter_turn(key, start);
        if self.journal[turn].opening.is_none() {
            self.journal[turn].opening = Some(prompt.opening);
            self.journal.claim(key, turn, 0);
        }
        if is_new && prompt.follows != 0 {
            self.feed.turns_after.insert(prompt.follows, turn);
        }
        self.hear(turn, prompt);
        turn
    }

    /// What has no id is known by its place in the history, which a fork shares with its origin.
    fn lineage(&mut self) -> &'static str {
        let thread = self.thread();
        let header = &self.journal[thread].header;
        header.origin.unwrap_or(header.id).as_str()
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
        let focus = self.focus();
        focus.turn = Some(id);
        focus.request = None;
        focus.asking_since = None;
        self.touch(id);
        id
    }

    /// The turn for work that comes now. Work with no prompt before it makes one.
    pub(super) fn current_turn(&mut self) -> TurnId {
        let time = self.time;
        let turn = match self.focus().turn {
            Some(turn) => turn,
            None => self.enter_turn(digest(time), time),
        };
        self.touch(turn);
        turn
    }

    pub(super) fn compaction(&mut self, key: u64) {
        let (id, time) = (self.current_turn(), self.time);
        let turn = &mut self.journal[id];
        if turn
            .compactions
            .iter()
            .rev()
            .take(RECENT)
            .all(|(known, _)| *known != key)
        {
            turn.compactions.push((key, time));
            turn.reach = turn.reach.max(time);
            self.journal.claim(key, id, 0);
        }
    }

    pub(super) fn rewind_to(&mut self, first: TurnId) {
        let (thread, number) = (self.journal[first].thread, self.journal[first].number);
        let standing = &self.journal[thread].standing;
        let kept = standing.partition_point(|turn| self.journal[*turn].number < number);
        self.rewind_by(standing.len() - kept);
    }

    pub(super) fn rewind_by(&mut self, count: usize) {
        let thread = self.thread();
        let standing = &mut self.journal[thread].standing;
        for turn in standing.split_off(standing.len().saturating_sub(count)) {
            self.journal[turn].is_rewound = true;
            self.touch(turn);
        }
    }

    pub(super) fn end(&mut self, id: TurnId) {
        self.touch(id);
        let turn = &mut self.journal[id];
        if !std::mem::replace(&mut turn.is_ended, true) {
            turn.note_step(self.time);
        }
    }

    pub(super) fn total(&mut self, total: [u64; 2]) {
        let thread = self.thread();
        if let Some(turn) = self.focus().turn {
            if let Some((earlier, _)) = self.journal[thread].total.replace((turn, total)) {
                self.touch(earlier);
            }
            self.touch(turn);
        }
    }
}
