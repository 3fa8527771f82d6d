//! Matches a conversation's traced calls with the calls in the runtime's log.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::runtime_log::LoggedConversation;
use super::{Conversation, LoggedCall, Turn, TurnKey};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::trace::{NodeId, Outcome};

/// How many traced calls of one tool are tried for a logged one, so that a mismatch cannot take quadratic time.
const SEARCH_LIMIT: usize = 64;

/// A turn, and the first span of a call in it.
pub(super) type CallKey = (TurnKey, NodeId);

/// Two calls with no ids that the log knows to be attempts of one.
pub(super) type Retry = [(Arc<Turn>, NodeId); 2];

pub(super) struct MatchedCalls {
    /// The calls of each logged turn that no span stands for.
    pub untraced: Vec<Vec<LoggedCall>>,
    /// The traced calls that the log lacks.
    pub unlogged: HashSet<CallKey>,
    pub retries: Vec<Retry>,
}

struct TracedCall {
    turn: Arc<Turn>,
    node: NodeId,
    has_id: bool,
    has_succeeded: bool,
    start: Nanos,
    end: Nanos,
}

impl TracedCall {
    fn key(&self) -> CallKey {
        (self.turn.key(), self.node)
    }
}

/// The traced calls that are still to be matched.
#[derive(Default)]
struct Matcher {
    by_id: HashMap<Box<str>, VecDeque<CallKey>>,
    /// By the position of their logged turn, if they have one, and their tool.
    by_tool: HashMap<(Option<usize>, Name), VecDeque<TracedCall>>,
    unmatched: HashSet<CallKey>,
    retries: Vec<Retry>,
}

/// `traced` has the turns that were matched with each logged turn.
pub(super) fn match_calls(
    conversation: &Conversation,
    logged: &LoggedConversation,
    traced: &[Vec<&Arc<Turn>>],
) -> MatchedCalls {
    let mut matcher = Matcher::new(conversation, traced);
    let mut untraced = Vec::new();
    for turn in &logged.turns {
        let rest = turn.calls.iter().filter(|call| !matcher.take_by_id(call));
        untraced.push(rest.cloned().collect::<Vec<_>>());
    }
    for calls in matcher.by_tool.values_mut() {
        calls.retain(|call| matcher.unmatched.contains(&call.key()));
        calls
            .make_contiguous()
            .sort_by_key(|call| (call.start, call.end));
    }
    for (position, calls) in untraced.iter_mut().enumerate() {
        let is_of_turn = logged.turns[position].is_turn;
        calls.retain(|call| {
            // In the matched turn the name is enough. In a turn that the log lacks, the times must fit too.
            let covers_row =
                |own: &TracedCall| !is_of_turn || (own.start..=own.end).contains(&call.time);
            !(matcher.take_by_name(call, Some(position), |_| true)
                || matcher.take_by_name(call, None, covers_row))
        });
    }
    MatchedCalls {
        untraced,
        unlogged: matcher.unmatched,
        retries: matcher.retries,
    }
}

impl Matcher {
    fn new(conversation: &Conversation, traced: &[Vec<&Arc<Turn>>]) -> Self {
        let mut positions = HashMap::default();
        for (position, turns) in traced.iter().enumerate() {
            positions.extend(turns.iter().map(|turn| (turn.key(), position)));
        }
        let continuations = conversation.continuations();
        let mut matcher = Self::default();
        for turn in &conversation.turns {
            let analysis = turn.analysis();
            let position = positions.get(&turn.key()).copied();
            for call in analysis.calls(turn.index) {
                if continuations.is_resumed(turn, call) {
                    continue;
                }
                let id = analysis.call_id(call);
                let own = TracedCall {
                    turn: turn.clone(),
                    node: call.node,
                    has_id: id.is_some(),
                    has_succeeded: analysis.last_attempt(call).outcome == Outcome::Succeeded,
                    start: call.start,
                    end: call.end,
                };
                matcher.unmatched.insert(own.key());
                if let Some(id) = id {
                    matcher
                        .by_id
                        .entry(id.into())
                        .or_default()
                        .push_back(own.key());
                }
                matcher
                    .by_tool
                    .entry((position, call.tool))
                    .or_default()
                    .push_back(own);
            }
        }
        matcher
    }

    fn take_by_id(&mut self, call: &LoggedCall) -> bool {
        let found = call
            .id
            .as_ref()
            .and_then(|id| self.by_id.get_mut(id)?.pop_front());
        found.is_some_and(|key| self.unmatched.remove(&key))
    }

    /// Takes the first call of the tool that fits, and as many later ones as the log has further attempts.
    fn take_by_name(
        &mut self,
        call: &LoggedCall,
        position: Option<usize>,
        fits: impl Fn(&TracedCall) -> bool,
    ) -> bool {
        let Some(candidates) = call
            .tool
            .and_then(|tool| self.by_tool.get_mut(&(position, tool)))
        else {
            return false;
        };
        // Two ids that differ are two calls.
        let Some(mut last) = take_first(candidates, |own| {
            !(own.has_id && call.id.is_some()) && fits(own)
        }) else {
            return false;
        };
        self.unmatched.remove(&last.key());
        for _ in 1..call.attempts {
            if last.has_succeeded || last.has_id {
                break;
            }
            let Some(next) = take_first(candidates, |own| !own.has_id && own.start >= last.end)
            else {
                break;
            };
            self.unmatched.remove(&next.key());
            self.retries
                .push([(last.turn, last.node), (next.turn.clone(), next.node)]);
            last = next;
        }
        true
    }
}

fn take_first(
    calls: &mut VecDeque<TracedCall>,
    fits: impl Fn(&TracedCall) -> bool,
) -> Option<TracedCall> {
    let at = calls.iter().take(SEARCH_LIMIT).position(fits)?;
    calls.remove(at)
}
