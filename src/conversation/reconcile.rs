//! Lays a conversation's spans beside the runtime's log: what matches, what only one side has, and any drift.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::runtime_log::{LoggedConversation, LoggedTurn};
use super::{
    Conversation, ConversationKey, Entry, LoggedCall, Mode, Number, Presence, RuntimeLog, Turn,
    TurnKey,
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

#[derive(Debug, Default)]
pub struct Reconciliation {
    /// What the spans alone give, without the turns that are within their grace.
    pub spans: Figures,
    pub log: Figures,
    /// When a turn's grace ends, and this is to be done again.
    pub expires: Option<Nanos>,
    /// The first spans of calls that the log lacks.
    unlogged_calls: HashSet<(TurnKey, NodeId)>,
    /// Pairs of calls with no ids that the log knows to be attempts of one.
    pub(super) retries: Vec<[(Arc<Turn>, NodeId); 2]>,
    /// The structure by the log; empty if it has only counters.
    pub(super) timeline: Vec<Entry>,
    pub(super) latest: Nanos,
}

impl Reconciliation {
    /// Each figure's name, its value by the spans and by the log, and whether the two are too far apart.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, u64, Option<u64>, bool)> {
        let names = [
            ("turns", 0),
            ("tool calls", 0),
            ("input tokens", TOKEN_TOLERANCE),
            ("output tokens", TOKEN_TOLERANCE),
        ];
        names
            .into_iter()
            .zip(self.spans.values())
            .zip(self.log.values())
            .map(|(((name, tolerance), spans), log)| {
                let spans = spans.unwrap_or(0);
                (
                    name,
                    spans,
                    log,
                    log.is_some_and(|log| {
                        u128::from(spans.abs_diff(log)) * 1000 > tolerance * u128::from(log)
                    }),
                )
            })
    }

    pub fn has_drift(&self) -> bool {
        self.rows().any(|(.., drifts)| drifts)
    }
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
        let (mut traced, mut strays) = (vec![Vec::new(); logged.turns.len()], Vec::new());
        for turn in &self.turns {
            let by_ordinal = turn
                .ordinal
                .and_then(|ordinal| logged.by_index.get(&ordinal.get()).copied());
            match by_ordinal
                .or_else(|| Some(runtime_log.place(turn, Some(name))?.1))
                .filter(|at| logged.turns[*at].is_turn)
            {
                Some(position) => traced[position].push(turn),
                None => strays.push(turn),
            }
        }
        let mut result = self.compare(runtime_log, logged, &traced, &strays, grace);
        let untraced = self.match_calls(logged, &traced, &mut result);
        if !runtime_log.reports[1] || logged.turns.is_empty() {
            result.unlogged_calls.clear();
        }
        self.tally.mark(rules::drift(), result.has_drift().into());
        result.timeline = self.logged_timeline(logged, &traced, strays, untraced);
        if self.mode() == Mode::Advisory && !result.timeline.is_empty() {
            self.tally.turns = super::whole_turns(&result.timeline).count() as u32;
            self.tally.tool_calls -= result.retries.len() as u32;
            for call in result
                .timeline
                .iter()
                .flat_map(|entry| &entry.untraced_calls)
            {
                self.tally.tool_calls += 1;
                self.tally.tool_attempts += call.attempts;
            }
        }
        result
            .retries
            .retain(|_| self.mode() == Mode::Advisory && !result.timeline.is_empty());
        self.reconciliation = Some(Arc::new(result));
    }

    /// Whether the log lacks the call that starts at this node.
    pub fn is_unlogged(&self, turn: &Turn, node: NodeId) -> bool {
        self.reconciliation
            .as_ref()
            .is_some_and(|log| log.unlogged_calls.contains(&(turn.key(), node)))
    }

    fn compare(
        &self,
        runtime_log: &RuntimeLog,
        logged: &LoggedConversation,
        traced: &[Vec<&Arc<Turn>>],
        strays: &[&Arc<Turn>],
        grace: Option<Grace>,
    ) -> Reconciliation {
        let mut expires: Option<Nanos> = None;
        let mut is_fresh = |heard: Nanos| {
            let end = grace
                .map(|grace| (heard.saturating_add(grace.length), grace.now))
                .filter(|(end, now)| heard <= *now && now < end);
            expires = expires.into_iter().chain(end.map(|(end, _)| end)).min();
            end.is_some()
        };
        let tally = &self.tally;
        let mut spans = [
            tally.turns.into(),
            tally.tool_calls.into(),
            tally.input_tokens,
            tally.output_tokens,
        ];
        let (mut log, mut is_settled) = ([0u64; 4], !is_fresh(logged.heard));
        let strays = strays.iter().map(|turn| (None, std::slice::from_ref(turn)));
        for (entry, turns) in logged
            .turns
            .iter()
            .map(Some)
            .zip(traced.iter().map(Vec::as_slice))
            .chain(strays)
        {
            if entry.is_some_and(|entry| is_fresh(entry.heard))
                || turns
                    .iter()
                    .any(|turn| turn.is_running || is_fresh(turn.end))
            {
                is_settled = false;
                for own in turns.iter().map(|turn| turn.tally()) {
                    let own = [
                        1,
                        own.tool_calls.into(),
                        own.input_tokens,
                        own.output_tokens,
                    ];
                    spans = std::array::from_fn(|at| spans[at].saturating_sub(own[at]));
                }
            } else if let Some(entry) = entry {
                let own = [
                    entry.is_turn.into(),
                    entry.calls.len() as u64,
                    entry.tokens[0],
                    entry.tokens[1],
                ];
                log = std::array::from_fn(|at| log[at].saturating_add(own[at]));
            }
        }
        // Rows that name no turn cannot be set aside turn by turn.
        let is_comparable = !logged.turns.is_empty()
            && (is_settled || logged.turns.iter().all(|turn| turn.is_turn));
        let log = Figures::from(std::array::from_fn(|at| {
            Some(log[at]).filter(|_| runtime_log.reports[at] && is_comparable)
        }));
        let latest = logged
            .turns
            .iter()
            .filter_map(|turn| turn.times)
            .map(|(_, last)| last)
            .max()
            .unwrap_or(0);
        let log = if is_settled {
            logged.counters.or(log)
        } else {
            log
        };
        Reconciliation {
            spans: spans.map(Some).into(),
            log,
            expires,
            latest,
            ..Reconciliation::default()
        }
    }

    /// Returns the calls of each logged turn that no span stands for.
    fn match_calls(
        &self,
        logged: &LoggedConversation,
        traced: &[Vec<&Arc<Turn>>],
        result: &mut Reconciliation,
    ) -> Vec<Vec<LoggedCall>> {
        let Reconciliation {
            unlogged_calls: unlogged,
            retries,
            ..
        } = result;
        struct Traced {
            turn: Arc<Turn>,
            has_failed: bool,
            key: (TurnKey, NodeId),
            has_id: bool,
            times: (Nanos, Nanos),
        }
        let positions: HashMap<_, _> = traced
            .iter()
            .enumerate()
            .flat_map(|(at, turns)| turns.iter().map(move |turn| (turn.key(), at)))
            .collect();
        let continuations = self.continuations();
        let mut by_id: HashMap<Box<str>, VecDeque<_>> = HashMap::default();
        let mut by_tool: HashMap<(Option<usize>, Name), VecDeque<Traced>> = HashMap::default();
        for turn in &self.turns {
            let analysis = turn.analysis();
            for call in analysis
                .calls(turn.index)
                .filter(|call| !continuations.is_resumed(turn, call))
            {
                let (key, id) = ((turn.key(), call.node), analysis.call_id(call));
                unlogged.insert(key);
                id.into_iter()
                    .for_each(|id| by_id.entry(id.into()).or_default().push_back(key));
                let own = Traced {
                    turn: turn.clone(),
                    has_failed: analysis.last_attempt(call).outcome
                        != crate::trace::Outcome::Succeeded,
                    key,
                    has_id: id.is_some(),
                    times: (call.start, call.end),
                };
                by_tool
                    .entry((positions.get(&turn.key()).copied(), call.tool))
                    .or_default()
                    .push_back(own);
            }
        }
        let mut is_matched_by_id = |call: &LoggedCall| {
            let found = call
                .id
                .as_ref()
                .and_then(|id| by_id.get_mut(id)?.pop_front());
            found.is_some_and(|key| unlogged.remove(&key))
        };
        let rest = |turn: &LoggedTurn| {
            turn.calls
                .iter()
                .filter(|call| !is_matched_by_id(call))
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut untraced: Vec<_> = logged.turns.iter().map(rest).collect();
        for calls in by_tool.values_mut() {
            calls.retain(|call| unlogged.contains(&call.key));
            calls.make_contiguous().sort_by_key(|call| call.times);
        }
        for (position, calls) in untraced.iter_mut().enumerate() {
            calls.retain(|call| {
                // Two ids that differ are two calls. In a matched turn the name is enough; elsewhere the times must fit.
                ![Some(position), None].into_iter().any(|place| {
                    let Some(candidates) =
                        call.tool.and_then(|tool| by_tool.get_mut(&(place, tool)))
                    else {
                        return false;
                    };
                    let covers = |own: &Traced| {
                        (own.times.0..=own.times.1).contains(&call.time)
                            || !logged.turns[position].is_turn
                    };
                    let fits = |own: &Traced| {
                        !(own.has_id && call.id.is_some()) && (place.is_some() || covers(own))
                    };
                    let Some(at) = candidates.iter().take(64).position(fits) else {
                        return false;
                    };
                    let mut tries = Vec::from_iter(candidates.remove(at));
                    while let Some(last) = tries.last().filter(|last| {
                        last.has_failed && !last.has_id && tries.len() < call.attempts as usize
                    }) {
                        let next = candidates
                            .iter()
                            .take(64)
                            .position(|own| !own.has_id && own.times.0 >= last.times.1);
                        let Some(next) = next.and_then(|at| candidates.remove(at)) else {
                            break;
                        };
                        retries.push([last, &next].map(|own| (own.turn.clone(), own.key.1)));
                        tries.push(next);
                    }
                    tries.iter().all(|own| unlogged.remove(&own.key))
                })
            });
        }
        untraced
    }

    fn logged_timeline(
        &self,
        logged: &LoggedConversation,
        traced: &[Vec<&Arc<Turn>>],
        strays: Vec<&Arc<Turn>>,
        mut untraced: Vec<Vec<LoggedCall>>,
    ) -> Vec<Entry> {
        let mut order: Vec<_> = (0..logged.turns.len())
            .filter(|at| logged.turns[*at].is_turn)
            .collect();
        order.sort_by_key(|at| logged.turns[*at].index);
        let mut entries = if order.is_empty() && !logged.turns.is_empty() {
            self.traced_timeline()
        } else {
            Vec::new()
        };
        let mut strays = strays.into_iter().filter(|_| !order.is_empty()).peekable();
        let next_number = |entries: &[Entry]| {
            Number::Inferred(
                entries
                    .last()
                    .map_or(1, |last| last.number.value().saturating_add(1)),
            )
        };
        for position in order.iter().copied().map(Some).chain([None]) {
            let start = position.map(|at| {
                logged.turns[at]
                    .times
                    .map(|(first, _)| first)
                    .or(traced[at].first().map(|turn| turn.start))
            });
            while let Some(stray) = strays.next_if(|stray| {
                start.is_none_or(|start| start.is_some_and(|start| stray.start < start))
            }) {
                let number = stray.ordinal.map_or_else(
                    || next_number(&entries),
                    |ordinal| Number::Explicit(ordinal.get()),
                );
                entries.push(Entry::new(number, Presence::NotInLog, Some(stray)));
            }
            let Some(position) = position else { break };
            let number = logged.turns[position]
                .index
                .map_or_else(|| next_number(&entries), Number::Explicit);
            let first = traced[position].first().copied();
            let presence = if first.is_some() {
                Presence::Traced
            } else {
                Presence::NotTraced
            };
            entries.push(Entry {
                untraced_calls: std::mem::take(&mut untraced[position]),
                ..Entry::new(number, presence, first)
            });
            entries.extend(
                traced[position]
                    .iter()
                    .skip(1)
                    .map(|turn| Entry::new(number, Presence::Continued, Some(turn))),
            );
        }
        // What is left are the calls of rows that name no turn.
        let mut unplaced: Vec<_> = untraced.into_iter().flatten().collect();
        if entries.is_empty() && !unplaced.is_empty() {
            entries.push(Entry::new(Number::Inferred(1), Presence::NotTraced, None));
        }
        entries
            .last_mut()
            .into_iter()
            .for_each(|last| last.untraced_calls.append(&mut unplaced));
        entries
    }
}
