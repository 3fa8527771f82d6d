//! Lays a conversation's spans beside the runtime's log: what matches, what only one side has, and any drift.

use std::sync::Arc;

use foldhash::HashSet;

use super::logged_calls::{self, CallKey, Retry};
use super::runtime_log::{LoggedConversation, LoggedTurn, ToldFigures};
use super::{
    Conversation, ConversationKey, Entry, LoggedCall, Mode, Number, Presence, RuntimeLog, Tally,
    Turn, chains,
};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::event_log::Figures;
use crate::rules;
use crate::trace::NodeId;

/// Token counts may differ by this many thousandths.
const TOKEN_TOLERANCE: u128 = 3;

/// Whatever was heard of later than `now - length` may still be on its way on the other side.
#[derive(Clone, Copy, Debug)]
pub struct Grace {
    pub now: Nanos,
    pub length: Nanos,
}

impl Grace {
    /// `None` if it is over.
    fn end_for(self, heard: Nanos) -> Option<Nanos> {
        let end = heard.saturating_add(self.length);
        (heard..end).contains(&self.now).then_some(end)
    }
}

#[derive(Debug, Default)]
pub struct Reconciliation {
    /// What the spans alone give, without the turns that are within their grace.
    pub spans: Figures,
    pub log: Figures,
    /// When a turn's grace ends, and this is to be done again.
    pub expires: Option<Nanos>,
    unlogged_calls: HashSet<CallKey>,
    pub(super) retries: Vec<Retry>,
    /// The structure by the log; empty if it has only counters.
    pub(super) timeline: Vec<Entry>,
    /// The time of the log's last row.
    pub(super) latest: Nanos,
}

fn is_apart(spans: u64, log: u64, tolerance: u128) -> bool {
    u128::from(spans.abs_diff(log)) * 1000 > tolerance * u128::from(log)
}

impl Reconciliation {
    /// Each figure's name, its value by the spans and by the log, and whether the two are too far apart.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, u64, Option<u64>, bool)> {
        let Self { spans, log, .. } = self;
        let rows = [
            ("turns", spans.turns, log.turns, 0),
            ("tool calls", spans.tool_calls, log.tool_calls, 0),
            (
                "input tokens",
                spans.input_tokens,
                log.input_tokens,
                TOKEN_TOLERANCE,
            ),
            (
                "output tokens",
                spans.output_tokens,
                log.output_tokens,
                TOKEN_TOLERANCE,
            ),
        ];
        rows.into_iter().map(|(name, spans, log, tolerance)| {
            let spans = spans.unwrap_or(0);
            (
                name,
                spans,
                log,
                log.is_some_and(|log| is_apart(spans, log, tolerance)),
            )
        })
    }

    pub fn has_drift(&self) -> bool {
        self.rows().any(|(.., drifts)| drifts)
    }

    fn has_untraced_tokens(&self) -> bool {
        let falls_short = |spans: Option<u64>, log: Option<u64>| {
            spans
                .zip(log)
                .is_some_and(|(spans, log)| spans < log && is_apart(spans, log, TOKEN_TOLERANCE))
        };
        falls_short(self.spans.input_tokens, self.log.input_tokens)
            || falls_short(self.spans.output_tokens, self.log.output_tokens)
    }

    /// Whether something that was heard of at this time is within its grace. If so, this expires with it.
    fn awaits(&mut self, heard: Nanos, grace: Option<Grace>) -> bool {
        let Some(end) = grace.and_then(|grace| grace.end_for(heard)) else {
            return false;
        };
        self.expires = Some(self.expires.map_or(end, |known| known.min(end)));
        true
    }

    fn awaits_spans(&mut self, turn: &Turn, grace: Option<Grace>) -> bool {
        turn.is_running || self.awaits(turn.end, grace)
    }
}

/// The figures that are compared, while they are summed.
#[derive(Clone, Copy, Default)]
struct ComparedCounts {
    turns: u64,
    tool_calls: u64,
    input_tokens: u64,
    output_tokens: u64,
}

impl ComparedCounts {
    fn of(tally: &Tally) -> Self {
        Self {
            turns: tally.turns.into(),
            tool_calls: tally.tool_calls.into(),
            input_tokens: tally.input_tokens,
            output_tokens: tally.output_tokens,
        }
    }

    fn leave_out(&mut self, turn: &Turn) {
        let own = Self::of(&turn.tally());
        self.turns = self.turns.saturating_sub(own.turns);
        self.tool_calls = self.tool_calls.saturating_sub(own.tool_calls);
        self.input_tokens = self.input_tokens.saturating_sub(own.input_tokens);
        self.output_tokens = self.output_tokens.saturating_sub(own.output_tokens);
    }

    fn add(&mut self, turn: &LoggedTurn) {
        self.turns += u64::from(turn.is_turn);
        self.tool_calls += turn.calls.len() as u64;
        self.input_tokens = self.input_tokens.saturating_add(turn.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(turn.output_tokens);
    }

    fn all(self) -> Figures {
        self.only(ToldFigures {
            turns: true,
            tool_calls: true,
            input_tokens: true,
            output_tokens: true,
        })
    }

    fn only(self, reported: ToldFigures) -> Figures {
        Figures {
            turns: reported.turns.then_some(self.turns),
            tool_calls: reported.tool_calls.then_some(self.tool_calls),
            input_tokens: reported.input_tokens.then_some(self.input_tokens),
            output_tokens: reported.output_tokens.then_some(self.output_tokens),
        }
    }
}

/// A conversation's traced turns beside its logged ones.
struct MatchedTurns<'c> {
    logged: &'c LoggedConversation,
    /// For each logged turn, the traced turns that it is.
    traced: Vec<Vec<&'c Arc<Turn>>>,
    /// The traced turns that the log lacks, by time.
    unlogged: Vec<&'c Arc<Turn>>,
}

impl Conversation {
    /// To be called after [`Conversation::apply`]. With no `grace`, the input has ended.
    pub fn reconcile(&mut self, runtime_log: &RuntimeLog, grace: Option<Grace>) {
        let ConversationKey::Named(name) = self.key else {
            return;
        };
        let Some(logged) = runtime_log.conversations.get(&name) else {
            return;
        };
        let turns = MatchedTurns::new(self, name, logged, runtime_log);
        let calls = logged_calls::match_calls(self, logged, &turns.traced);
        let mut result = turns.compare(&self.tally, runtime_log.reported, grace);
        result.timeline = turns.timeline(self, calls.untraced);
        if runtime_log.reported.tool_calls && !logged.turns.is_empty() {
            result.unlogged_calls = calls.unlogged;
        }
        self.tally.mark(rules::drift(), result.has_drift().into());
        self.tally.short_of_log = result.has_untraced_tokens().into();
        if self.mode() == Mode::Advisory && !result.timeline.is_empty() {
            result.retries = calls.retries;
            self.take_structure(&result);
        }
        self.reconciliation = Some(Arc::new(result));
    }

    /// Counts the turns and calls by the log.
    fn take_structure(&mut self, log: &Reconciliation) {
        self.tally.turns = super::whole_turns(&log.timeline).count() as u32;
        for [(turn, node), (next_turn, next_node)] in &log.retries {
            self.tally.tool_calls -= 1;
            let recovered = chains::recovered_by(
                turn.analysis().node(*node),
                next_turn.analysis().node(*next_node),
            );
            self.tally.unrecovered = self.tally.unrecovered.saturating_sub(recovered);
        }
        for call in log.timeline.iter().flat_map(|entry| &entry.untraced_calls) {
            self.tally.tool_calls += 1;
            self.tally.tool_attempts += call.attempts;
        }
    }

    /// Whether the log lacks the call that starts at this node.
    pub fn is_unlogged(&self, turn: &Turn, node: NodeId) -> bool {
        self.reconciliation
            .as_ref()
            .is_some_and(|log| log.unlogged_calls.contains(&(turn.key(), node)))
    }
}

impl<'c> MatchedTurns<'c> {
    fn new(
        conversation: &'c Conversation,
        name: Name,
        logged: &'c LoggedConversation,
        runtime_log: &RuntimeLog,
    ) -> Self {
        let mut traced = vec![Vec::new(); logged.turns.len()];
        let mut unlogged = Vec::new();
        for turn in &conversation.turns {
            let by_ordinal = turn
                .ordinal
                .and_then(|ordinal| logged.by_index.get(&ordinal.get()).copied());
            match by_ordinal.or_else(|| Some(runtime_log.place(turn, Some(name))?.1)) {
                Some(position) if logged.turns[position].is_turn => traced[position].push(turn),
                _ => unlogged.push(turn),
            }
        }
        Self {
            logged,
            traced,
            unlogged,
        }
    }

    /// Sums both sides, but for the turns that either may still add to.
    fn compare(
        &self,
        tally: &Tally,
        reported: ToldFigures,
        grace: Option<Grace>,
    ) -> Reconciliation {
        let logged = self.logged;
        let mut result = Reconciliation::default();
        let mut spans = ComparedCounts::of(tally);
        let mut log = ComparedCounts::default();
        let mut is_settled = !result.awaits(logged.heard, grace);
        for (entry, turns) in logged.turns.iter().zip(&self.traced) {
            if result.awaits(entry.heard, grace)
                || turns.iter().any(|turn| result.awaits_spans(turn, grace))
            {
                is_settled = false;
                for turn in turns {
                    spans.leave_out(turn);
                }
            } else {
                log.add(entry);
            }
            if let Some((_, last)) = entry.times {
                result.latest = result.latest.max(last);
            }
        }
        for turn in &self.unlogged {
            if result.awaits_spans(turn, grace) {
                is_settled = false;
                spans.leave_out(turn);
            }
        }
        result.spans = spans.all();
        // Counters, and rows that name no turn, cannot be set aside turn by turn.
        if !logged.turns.is_empty() && (is_settled || logged.turns.iter().all(|turn| turn.is_turn))
        {
            result.log = log.only(reported);
        }
        if is_settled {
            result.log = logged.counters.or(result.log);
        }
        result
    }

    /// `untraced` has the calls of each logged turn that no span stands for.
    fn timeline(
        &self,
        conversation: &Conversation,
        mut untraced: Vec<Vec<LoggedCall>>,
    ) -> Vec<Entry> {
        let turns = &self.logged.turns;
        let mut entries = if turns.iter().any(|turn| turn.is_turn) {
            self.entries_by_log(&mut untraced)
        } else if turns.is_empty() {
            Vec::new()
        } else {
            conversation.traced_timeline()
        };
        // What is left are the calls of rows that name no turn.
        let unplaced: Vec<_> = untraced.into_iter().flatten().collect();
        if entries.is_empty() && !unplaced.is_empty() {
            entries.push(Entry::new(Number::Inferred(1), Presence::NotTraced, None));
        }
        if let Some(last) = entries.last_mut() {
            last.untraced_calls.extend(unplaced);
        }
        entries
    }

    /// The logged turns in their order, with the turns that the log lacks between them by time.
    fn entries_by_log(&self, untraced: &mut [Vec<LoggedCall>]) -> Vec<Entry> {
        let turns = &self.logged.turns;
        let mut order: Vec<_> = (0..turns.len()).filter(|at| turns[*at].is_turn).collect();
        order.sort_by_key(|at| turns[*at].index);
        let mut entries = Vec::new();
        let mut unlogged = self.unlogged.iter().peekable();
        for position in order {
            let first = self.traced[position].first().copied();
            let logged_start = turns[position].times.map(|(first, _)| first);
            let start = logged_start.or(first.map(|turn| turn.start)).unwrap_or(0);
            while let Some(turn) = unlogged.next_if(|turn| turn.start < start) {
                push_unlogged(&mut entries, turn);
            }
            let number = number_after(&entries, turns[position].index);
            let presence = if first.is_some() {
                Presence::Traced
            } else {
                Presence::NotTraced
            };
            entries.push(Entry {
                untraced_calls: std::mem::take(&mut untraced[position]),
                ..Entry::new(number, presence, first)
            });
            for turn in self.traced[position].iter().skip(1) {
                entries.push(Entry::new(number, Presence::Continued, Some(turn)));
            }
        }
        for turn in unlogged {
            push_unlogged(&mut entries, turn);
        }
        entries
    }
}

fn push_unlogged(entries: &mut Vec<Entry>, turn: &Arc<Turn>) {
    let number = number_after(entries, turn.ordinal.map(|ordinal| ordinal.get()));
    entries.push(Entry::new(number, Presence::NotInLog, Some(turn)));
}

/// A turn's own number, or else the next one.
fn number_after(entries: &[Entry], own: Option<u32>) -> Number {
    match (own, entries.last()) {
        (Some(own), _) => Number::Explicit(own),
        (None, Some(last)) => Number::Inferred(last.number.value().saturating_add(1)),
        (None, None) => Number::Inferred(1),
    }
}
