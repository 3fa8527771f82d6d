//! A turn as its user would count it.
//!
//! What is kept of a turn knows one trace only. A *whole turn* is resolved against the rest of its conversation: the
//! runtime's log may put it together from several traces or add calls to it, and a call that a later turn resumes
//! counts once, in the turn where it began. This is the only place where that is worked out.

use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

use super::{CallAnswer, CallSet, Disclosure, Time, Totals};
use crate::conversation::{
    Continuations, Conversation, Entry, Finding, LoggedCall, Number, Tally, Turn, whole_turns,
};
use crate::engine::Snapshot;
use crate::ingest::format::TraceId;
use crate::trace::NodeRef;

/// What the turns of a conversation need to know of each other.
#[derive(Debug)]
struct TurnRelations {
    conversation: Arc<Conversation>,
    continuations: Continuations,
    /// Those that lie between turns, sorted by turn.
    findings: Vec<Finding>,
}

/// Cheap to make and to clone. Its spans are looked at only when its calls are asked for.
#[derive(Clone, Debug)]
pub struct WholeTurn {
    neighbours: Arc<TurnRelations>,
    /// Never empty.
    entries: Vec<Entry>,
}

/// A turn and its calls, as `report --json` has them.
#[derive(Clone, Debug, Serialize)]
pub struct TurnAnswer {
    pub ordinal: Option<u32>,
    pub number: u32,
    pub complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_in: Option<&'static str>,
    pub trace_id: Option<TraceId>,
    pub start: Option<Time>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub sibling_sets: Vec<CallSet>,
}

impl WholeTurn {
    /// In the order in which they are shown. A missing turn is none.
    pub fn all_of(conversation: &Arc<Conversation>) -> Vec<Self> {
        let neighbours = Arc::new(TurnRelations {
            conversation: conversation.clone(),
            continuations: conversation.continuations(),
            findings: conversation.findings_between(|_| true),
        });
        let whole = |entries: &[Entry]| Self {
            neighbours: neighbours.clone(),
            entries: entries.into(),
        };
        whole_turns(&conversation.timeline()).map(whole).collect()
    }

    /// Those of all conversations, the oldest first, and then the traces that are no turn.
    pub fn all_in(snapshot: &Snapshot) -> Vec<Self> {
        let conversations = snapshot.oldest_first().into_par_iter();
        conversations
            .with_min_len(64)
            .flat_map_iter(Self::all_of)
            .collect()
    }

    pub fn conversation(&self) -> &Arc<Conversation> {
        &self.neighbours.conversation
    }

    /// The entries of the conversation's timeline that it is made of.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Its share of each trace: usually one, and none if only the runtime's log has the turn.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Arc<Turn>> {
        self.entries.iter().filter_map(|entry| entry.turn.as_ref())
    }

    pub fn number(&self) -> Number {
        self.entries[0].number
    }

    /// Otherwise it is a trace with no model, tool or agent work.
    pub fn is_turn(&self) -> bool {
        self.entries.iter().all(Entry::is_turn)
    }

    pub fn is_complete(&self) -> bool {
        self.parts().next().is_some() && self.parts().all(|part| part.is_complete)
    }

    /// `log` or `spans`, if the other lacks it.
    pub fn only_in(&self) -> Option<&'static str> {
        self.entries[0].presence.only_in()
    }

    pub fn trace_id(&self) -> Option<TraceId> {
        self.parts().next().map(|part| part.trace.id)
    }

    pub fn start(&self) -> Option<Time> {
        Time::of(self.parts().next()?.start)
    }

    pub fn duration_ms(&self) -> Option<f64> {
        let timed = self.parts().filter(|part| part.start != 0);
        timed
            .map(|part| part.duration() as f64 / 1e6)
            .reduce(|a, b| a + b)
    }

    pub fn span_count(&self) -> usize {
        self.parts().map(|part| part.size()).sum()
    }

    /// The findings of one of its parts that only the conversation shows, sorted by span.
    pub(super) fn findings_between(&self, part: &Turn) -> &[Finding] {
        Finding::of_turn(&self.neighbours.findings, part)
    }

    pub(super) fn continuations(&self) -> &Continuations {
        &self.neighbours.continuations
    }

    /// The calls that only the runtime's log has.
    pub(super) fn logged_calls(&self) -> &[LoggedCall] {
        &self.entries[0].untraced_calls
    }

    /// Those of a conversation's turns add up to its own.
    pub fn totals(&self) -> Totals {
        let mut tally = Tally::default();
        let mut agents = Vec::new();
        for part in self.parts() {
            tally += &part.tally();
            agents.extend(part.agents());
            for finding in self.findings_between(part) {
                tally.mark(finding.mark, 1);
            }
            if !self.continuations().is_empty() {
                for node in part.analysis().members(part.index) {
                    self.correct(&mut tally, part, node);
                }
            }
        }
        for call in self.logged_calls() {
            add_logged_call(&mut tally, call);
        }
        tally.turns = self.is_turn().into();
        agents.sort_unstable();
        agents.dedup();
        tally.with_agents(agents.len()).into()
    }

    /// Takes out of a tally what a span seemed to be while its turn was seen alone: a new call, or a lasting failure.
    pub(super) fn correct(&self, tally: &mut Tally, part: &Turn, node: NodeRef<'_>) {
        let continuations = self.continuations();
        let Some(call) = node.tool_call() else {
            return;
        };
        if node.id == call.node && continuations.is_resumed(part, call) {
            tally.tool_calls -= 1;
        }
        let goes_on = continuations.next.contains_key(&(part.key(), call.node));
        if goes_on && node.is_failure() && !node.is_recovered() {
            tally.unrecovered -= 1;
        }
    }

    /// Each of its calls is in exactly one. A call that only the runtime's log has is a set by itself, at the end.
    pub fn sets(&self, disclosure: Disclosure) -> Vec<CallSet> {
        let mut sets = Vec::new();
        for part in self.parts() {
            let analysis = part.analysis();
            for set in analysis.sets(part.index) {
                let mut calls = Vec::new();
                for call in analysis.calls_in(set) {
                    if !self.continuations().is_resumed(part, call) {
                        calls.push(
                            CallAnswer::traced(self, part, &analysis, call).disclosed(disclosure),
                        );
                    }
                }
                if !calls.is_empty() {
                    sets.push(CallSet {
                        ordered: set.is_ordered,
                        calls,
                    });
                }
            }
        }
        for call in self.logged_calls() {
            sets.push(CallSet {
                ordered: false,
                calls: vec![CallAnswer::logged(call).disclosed(disclosure)],
            });
        }
        sets
    }

    /// Set by set.
    pub fn calls(&self, disclosure: Disclosure) -> impl Iterator<Item = CallAnswer> + use<> {
        let sets = self.sets(disclosure).into_iter();
        sets.flat_map(|set| set.calls)
    }

    /// It holds no content.
    pub fn answer(&self) -> TurnAnswer {
        let totals = self.totals();
        TurnAnswer {
            ordinal: self.number().explicit(),
            number: self.number().value(),
            complete: self.is_complete(),
            only_in: self.only_in(),
            trace_id: self.trace_id(),
            start: self.start(),
            input_tokens: totals.input_tokens,
            output_tokens: totals.output_tokens,
            sibling_sets: self.sets(Disclosure::WithoutContent),
        }
    }
}

pub(super) fn add_logged_call(tally: &mut Tally, call: &LoggedCall) {
    tally.tool_calls += 1;
    tally.tool_attempts += call.attempts;
}
