//! The runtime's own record of what happened, and the ways from a traced turn into it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Turn;
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::ingest::format::event_log::{EventRow, Figures, RuntimeEvent};
use crate::trace::call_digest;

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
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Default)]
pub(super) struct LoggedConversation {
    pub turns: Vec<LoggedTurn>,
    pub counters: Figures,
    /// When its counters were last heard of.
    pub heard: Nanos,
    pub by_index: HashMap<u32, usize>,
    requests: u64,
    /// The latest call of each id and tool.
    latest_calls: HashMap<u64, LatestCall>,
}

/// Which figures any row tells of. The others are not compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ToldFigures {
    pub turns: bool,
    pub tool_calls: bool,
    pub input_tokens: bool,
    pub output_tokens: bool,
}

/// A conversation, and a position among its logged turns.
pub(super) type LogPosition = (Name, usize);

#[derive(Debug, Default)]
pub struct RuntimeLog {
    pub(super) conversations: HashMap<Name, LoggedConversation>,
    pub(super) reported: ToldFigures,
    /// By the digest of a trace, call or response id, in one conversation or in any. `None` if it is ambiguous.
    ids: HashMap<(Option<Name>, u64), Option<LogPosition>>,
    intervals: BTreeSet<Interval>,
}

/// The time of a logged turn. They sort by how long they last and then by start, so that a time is found quickly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Interval {
    /// It lasts less than two to this power.
    magnitude: u32,
    first: Nanos,
    last: Nanos,
    conversation_slot: u32,
    position: usize,
}

impl Interval {
    fn new((first, last): (Nanos, Nanos), (conversation, position): LogPosition) -> Self {
        Self {
            magnitude: Nanos::BITS - (last - first).leading_zeros(),
            first,
            last,
            conversation_slot: conversation.slot(),
            position,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct LatestCall {
    turn: usize,
    call: usize,
    /// The attempt numbers below 64 that were logged for it, one bit each.
    numbers: u64,
    /// How many requests its conversation had made.
    requests: u64,
}

fn bit_of(attempt: Option<u64>) -> u64 {
    attempt
        .and_then(|number| 1u64.checked_shl(number.try_into().ok()?))
        .unwrap_or(0)
}

/// What a call is looked up by.
fn call_key(id_digest: u64, tool: Option<Name>) -> u64 {
    digest((id_digest, tool))
}

impl LoggedConversation {
    /// The position of a row's turn, which is added if it is new.
    fn turn_of(&mut self, row: &EventRow) -> usize {
        let opens_turn = matches!(row.event, RuntimeEvent::Turn);
        let count = self.turns.len();
        let position = match row.turn_index {
            Some(index) => *self.by_index.entry(index).or_insert(count),
            None if opens_turn => count,
            None => count.saturating_sub(1),
        };
        if position == count {
            self.turns.push(LoggedTurn {
                index: row.turn_index,
                is_turn: opens_turn || row.turn_index.is_some(),
                ..LoggedTurn::default()
            });
        }
        position
    }

    /// Returns whether the execution begins a call, instead of being another attempt of one.
    fn add_execution(&mut self, position: usize, call: LoggedCall, attempt: Option<u64>) -> bool {
        let key = digest((&call.id, call.tool));
        if let Some(latest) = self.latest_calls.get_mut(&key) {
            let is_in_same_turn = latest.turn == position;
            let is_retry = match (&call.id, attempt) {
                (None, attempt) => attempt > Some(1),
                (Some(_), Some(number)) => {
                    latest.numbers & bit_of(attempt) == 0 && (number > 1 || is_in_same_turn)
                }
                (Some(_), None) => is_in_same_turn && latest.requests == self.requests,
            };
            if is_retry {
                latest.numbers |= bit_of(attempt);
                self.turns[latest.turn].calls[latest.call].attempts += 1;
                return false;
            }
        }
        let calls = &mut self.turns[position].calls;
        let latest = LatestCall {
            turn: position,
            call: calls.len(),
            numbers: bit_of(attempt),
            requests: self.requests,
        };
        self.latest_calls.insert(key, latest);
        calls.push(call);
        true
    }
}

impl RuntimeLog {
    pub fn is_empty(&self) -> bool {
        self.conversations.is_empty()
    }

    pub fn covered(&self) -> impl Iterator<Item = Name> {
        self.conversations.keys().copied()
    }

    /// Returns whether the log now reports a figure that it did not, which bears on every conversation.
    pub fn add(&mut self, row: EventRow, heard: Nanos) -> bool {
        let reported_before = self.reported;
        let conversation = self.conversations.entry(row.conversation).or_default();
        if let RuntimeEvent::Counters(figures) = row.event {
            conversation.counters = figures.or(conversation.counters);
            conversation.heard = heard;
            return false;
        }
        let position = conversation.turn_of(&row);
        let place = (row.conversation, position);
        let turn = &mut conversation.turns[position];
        turn.heard = turn.heard.max(heard);
        if row.time != 0 {
            let (first, last) = turn.times.unwrap_or((row.time, row.time));
            let times = (first.min(row.time), last.max(row.time));
            turn.times = Some(times);
            self.intervals.remove(&Interval::new((first, last), place));
            self.intervals.insert(Interval::new(times, place));
        }
        match row.event {
            RuntimeEvent::Turn => self.reported.turns = true,
            RuntimeEvent::ToolCall { id, tool, attempt } => {
                self.reported.tool_calls = true;
                let key = id
                    .as_ref()
                    .map(|id| call_key(call_digest(id.as_bytes()).get(), tool));
                let call = LoggedCall {
                    id,
                    tool,
                    attempts: 1,
                    time: row.time,
                };
                if conversation.add_execution(position, call, attempt)
                    && let Some(key) = key
                {
                    self.add_id(key, place);
                }
            }
            RuntimeEvent::LlmCall { response, figures } => {
                self.reported.input_tokens |= figures.input_tokens.is_some();
                self.reported.output_tokens |= figures.output_tokens.is_some();
                turn.input_tokens = turn
                    .input_tokens
                    .saturating_add(figures.input_tokens.unwrap_or(0));
                turn.output_tokens = turn
                    .output_tokens
                    .saturating_add(figures.output_tokens.unwrap_or(0));
                conversation.requests += 1;
                if response != 0 {
                    self.add_id(response, place);
                }
            }
            RuntimeEvent::Counters(_) => {}
        }
        if row.trace.is_set() {
            self.add_id(digest(row.trace), place);
        }
        self.reported != reported_before
    }

    fn add_id(&mut self, id: u64, place: LogPosition) {
        for scope in [None, Some(place.0)] {
            let known = self.ids.entry((scope, id)).or_insert(Some(place));
            if *known != Some(place) {
                *known = None;
            }
        }
    }

    /// The conversation that a turn with no id belongs to.
    pub fn conversation_of(&self, turn: &Turn) -> Option<Name> {
        self.place(turn, None).map(|(name, _)| name)
    }

    /// The logged turn that a traced one is, by an id or else by time, looking in one conversation or in all.
    pub(super) fn place(&self, turn: &Turn, scope: Option<Name>) -> Option<LogPosition> {
        let by_id = |id| self.ids.get(&(scope, id)).copied().flatten();
        if let Some(place) = by_id(digest(turn.trace.id)) {
            return Some(place);
        }
        let analysis = turn.analysis();
        let members = || analysis.members(turn.index);
        let responses = members()
            .filter(|node| node.kind.is_model())
            .map(|node| node.fingerprint);
        let calls = analysis
            .calls(turn.index)
            .filter_map(|call| Some((call.id?.digest, call.tool)))
            .flat_map(|(id, tool)| [call_key(id, Some(tool)), call_key(id, None)]);
        let by_first_work = || {
            let work = members().find(|node| node.is_request || node.call.is_some())?;
            self.at(work.start, scope)
        };
        responses
            .chain(calls)
            .find_map(by_id)
            .or_else(|| self.at(turn.start, scope))
            .or_else(by_first_work)
    }

    /// The only logged turn between whose first and last row a time lies.
    fn at(&self, time: Nanos, scope: Option<Name>) -> Option<LogPosition> {
        let begun_in_reach = |magnitude: u32| {
            let reach = 1u64.checked_shl(magnitude).unwrap_or(Nanos::MAX);
            let starting_at = |first| Interval {
                magnitude,
                first,
                ..Interval::default()
            };
            self.intervals
                .range(starting_at(time.saturating_sub(reach))..starting_at(time.saturating_add(1)))
        };
        let mut around = (0..=self.intervals.last()?.magnitude)
            .flat_map(begun_in_reach)
            .filter(|turn| {
                turn.last >= time && scope.is_none_or(|name| name.slot() == turn.conversation_slot)
            });
        match (around.next(), around.next()) {
            (Some(only), None) => Some((Name::from_slot(only.conversation_slot)?, only.position)),
            _ => None,
        }
    }
}
