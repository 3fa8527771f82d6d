//! Joins a tool call with its result, and with the request that asked for it.

use super::{Fold, RECENT};
use crate::base::digest;
use crate::ingest::journal::entry::CallEntry;

impl Fold<'_> {
    pub(super) fn call(&mut self, mut call: CallEntry) {
        let thread = self.thread();
        let request = self.focus().request;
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

    pub(super) fn outcome(&mut self, outcome: CallEntry) {
        let Some((turn, _)) = self.focus().request else {
            return;
        };
        self.touch(turn);
        let calls = &mut self.journal[turn].calls;
        let last_asker = calls.last().and_then(|(asker, _)| *asker);
        let last_set = calls
            .iter_mut()
            .rev()
            .take(RECENT)
            .take_while(|(asker, _)| *asker == last_asker);
        let best = last_set
            .map(|(_, call)| call)
            .filter(|call| call.tool == outcome.tool)
            .max_by_key(|call| {
                (
                    call.arguments_digest == outcome.arguments_digest,
                    call.id.is_none(),
                )
            });
        if let Some(call) = best {
            call.id = call.id.take().or(outcome.id);
            call.result = call.result.or(outcome.result);
            call.failure = outcome.failure.or(call.failure);
        }
    }
}
