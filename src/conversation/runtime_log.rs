//! The runtime's own record of what happened, and the ways from a traced turn into it.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::Turn;
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::ingest::format::event_log::{Figures, Row, RuntimeEvent};

#[derive(Clone, Debug)]
pub struct LoggedCall {
    pub id: Option<Box<str>>,
    pub tool: Option<Name>,
    pub attempts: u32,
    pub(super) time: Nanos,
}

#[derive(Debug, Default)]
pub(super) struct LoggedTurn {
    pub index: Option<u32>,
    /// Otherwise it only holds the rows that name no turn.
    pub is_turn: bool,
    /// The times of its first and last rows.
    pub times: Option<(Nanos, Nanos)>,
    /// When it was last heard of, by our clock.
    pub heard: Nanos,
    pub calls: Vec<LoggedCall>,
    pub tokens: [u64; 2],
}

#[derive(Debug, Default)]
pub(super) struct LoggedConversation {
    pub turns: Vec<LoggedTurn>,
    pub counters: Figures,
    /// When its counters were last heard of.
    pub heard: Nanos,
    requests: u64,
    pub by_index: HashMap<u32, usize>,
}

/// A conversation, and a position among its logged turns.
pub(super) type Place = (Name, usize);

#[derive(Debug, Default)]
pub struct RuntimeLog {
    pub(super) conversations: HashMap<Name, LoggedConversation>,
    /// Whether any row tells of turns, calls, input tokens and output tokens.
    pub(super) reports: [bool; 4],
    /// By the digest of a trace, call or response id, in one conversation or in any. `None` if it is ambiguous.
    ids: HashMap<(Option<Name>, u64), Option<Place>>,
    /// The turns by how long they last, as a power of two, and then by start, so that a time is found quickly.
    intervals: BTreeSet<(u32, Nanos, Nanos, u32, usize)>,
    /// The latest call of each conversation, id and tool.
    calls: HashMap<u64, LatestCall>,
}

#[derive(Clone, Copy, Debug)]
struct LatestCall {
    turn: usize,
    call: usize,
    /// The attempt numbers that were logged for it, one bit each.
    numbers: u64,
    /// How many requests its conversation had made.
    requests: u64,
}

impl RuntimeLog {
    pub fn is_empty(&self) -> bool {
        self.conversations.is_empty()
    }

    pub fn covered(&self) -> impl Iterator<Item = Name> {
        self.conversations.keys().copied()
    }

    /// Returns whether the log now reports a figure that it did not, which bears on every conversation.
    pub fn add(&mut self, row: Row, heard: Nanos) -> bool {
        let (name, reported) = (row.conversation, self.reports);
        let conversation = self.conversations.entry(name).or_default();
        if let RuntimeEvent::Counters(figures) = row.event {
            (conversation.counters, conversation.heard) =
                (figures.or(conversation.counters), heard);
            return false;
        }
        let opens_turn = matches!(row.event, RuntimeEvent::Turn);
        let count = conversation.turns.len();
        let position = match row.turn_index {
            Some(index) => *conversation.by_index.entry(index).or_insert(count),
            None if opens_turn => count,
            None => count.saturating_sub(1),
        };
        if position == count {
            let is_turn = opens_turn || row.turn_index.is_some();
            conversation.turns.push(LoggedTurn {
                index: row.turn_index,
                is_turn,
                ..LoggedTurn::default()
            });
        }
        let turn = &mut conversation.turns[position];
        turn.heard = turn.heard.max(heard);
        if row.time != 0 {
            let interval = |(first, last): (Nanos, Nanos)| {
                (magnitude(last - first), first, last, name.slot(), position)
            };
            let (first, last) = turn
                .times
                .inspect(|times| _ = self.intervals.remove(&interval(*times)))
                .unwrap_or((row.time, row.time));
            self.intervals.insert(interval(
                *turn.times.insert((first.min(row.time), last.max(row.time))),
            ));
        }
        let id = match row.event {
            RuntimeEvent::ToolCall { id, tool, attempt } => {
                self.reports[1] = true;
                let (key, requests) = (
                    id.as_deref()
                        .map(|id| digest((crate::trace::call_digest(id.as_bytes()).get(), tool))),
                    conversation.requests,
                );
                let (slot, bit) = (
                    digest((name, key, tool)),
                    attempt.map_or(0, |number| 1 << number.min(63)),
                );
                let goes_on = |latest: &&mut LatestCall| match (attempt, &id) {
                    (Some(2..), None) => true,
                    (_, None) => false,
                    (Some(number), _) => {
                        latest.numbers & bit & (u64::MAX >> 1) == 0
                            && (number > 1 || latest.turn == position)
                    }
                    (None, _) => (latest.turn, latest.requests) == (position, requests),
                };
                if let Some(latest) = self.calls.get_mut(&slot).filter(goes_on) {
                    latest.numbers |= bit;
                    conversation.turns[latest.turn].calls[latest.call].attempts += 1;
                    None
                } else {
                    self.calls.insert(
                        slot,
                        LatestCall {
                            turn: position,
                            call: turn.calls.len(),
                            numbers: bit,
                            requests,
                        },
                    );
                    turn.calls.push(LoggedCall {
                        id,
                        tool,
                        attempts: 1,
                        time: row.time,
                    });
                    key
                }
            }
            RuntimeEvent::LlmCall { response, figures } => {
                for (at, count) in [figures.input_tokens, figures.output_tokens]
                    .into_iter()
                    .enumerate()
                {
                    self.reports[2 + at] |= count.is_some();
                    turn.tokens[at] = turn.tokens[at].saturating_add(count.unwrap_or(0));
                }
                conversation.requests += 1;
                (response != 0).then_some(response)
            }
            RuntimeEvent::Turn | RuntimeEvent::Counters(_) => None,
        };
        self.reports[0] |= opens_turn;
        for id in id
            .into_iter()
            .chain(row.trace.is_set().then(|| digest(row.trace)))
        {
            for scope in [None, Some(name)] {
                match self.ids.entry((scope, id)) {
                    Entry::Vacant(entry) => {
                        entry.insert(Some((name, position)));
                    }
                    Entry::Occupied(entry) => {
                        entry.into_mut().take_if(|place| *place != (name, position));
                    }
                }
            }
        }
        self.reports != reported
    }

    /// The conversation that a turn with no id belongs to.
    pub fn conversation_of(&self, turn: &Turn) -> Option<Name> {
        self.place(turn, None).map(|(name, _)| name)
    }

    /// The logged turn that a traced one is, by an id or else by time, looking in one conversation or in all.
    pub(super) fn place(&self, turn: &Turn, scope: Option<Name>) -> Option<Place> {
        let by_id = |id| self.ids.get(&(scope, id)).copied().flatten();
        by_id(digest(turn.trace.id)).or_else(|| {
            let analysis = turn.analysis();
            let calls = analysis
                .calls(turn.index)
                .filter_map(|call| Some((call.id?.1, call.tool)));
            let calls =
                calls.flat_map(|(id, tool)| [Some(tool), None].map(|tool| digest((id, tool))));
            let models = analysis
                .members(turn.index)
                .filter(|site| site.kind.is_model());
            let mut work = analysis
                .members(turn.index)
                .filter(|site| site.is_request || site.call.is_some());
            let by_time = || {
                self.at(turn.start, scope)
                    .or_else(|| self.at(work.next()?.start, scope))
            };
            models
                .map(|site| site.fingerprint)
                .chain(calls)
                .find_map(by_id)
                .or_else(by_time)
        })
    }

    /// The only logged turn between whose first and last row a time lies.
    fn at(&self, time: Nanos, scope: Option<Name>) -> Option<Place> {
        let longest = self.intervals.last()?.0;
        let near = (0..=longest).flat_map(|magnitude| {
            let earliest = time.saturating_sub(1u64.checked_shl(magnitude).unwrap_or(Nanos::MAX));
            self.intervals.range(
                (magnitude, earliest, 0, 0, 0)
                    ..=(magnitude, time, Nanos::MAX, u32::MAX, usize::MAX),
            )
        });
        let mut around = near.filter(|(_, _, last, slot, _)| {
            *last >= time && scope.is_none_or(|name| name.slot() == *slot)
        });
        let (.., slot, position) = around.next().filter(|_| around.next().is_none())?;
        Some((Name::from_slot(*slot)?, *position))
    }
}

fn magnitude(duration: Nanos) -> u32 {
    Nanos::BITS - duration.leading_zeros()
}
