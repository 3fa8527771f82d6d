//! A tool call with all its attempts, in whichever turns they ran.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::time::milliseconds;
use super::{Disclosure, Time, WholeTurn, agent_of};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::conversation::{LoggedCall, Turn};
use crate::ingest::format::SpanId;
use crate::trace::{Analysis, Call, NodeId, Outcome};

/// The calls that answer one model response.
#[derive(Clone, Debug, Serialize)]
pub struct CallSet {
    /// Whether the order of the calls means anything.
    pub ordered: bool,
    pub calls: Vec<CallAnswer>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallAnswer {
    pub id: Option<String>,
    pub tool: Option<&'static str>,
    pub attempts: usize,
    /// Of the last attempt; `None` if only the runtime's log has the call.
    #[serde(serialize_with = "outcome_by_name")]
    pub outcome: Option<Outcome>,
    /// `log` or `spans`, if the other lacks it; or `messages`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only_in: Option<&'static str>,
    #[serde(skip)]
    pub spans: Option<CallSpans>,
}

/// What its spans tell of a call.
#[derive(Clone, Debug)]
pub struct CallSpans {
    /// The turn and the span of its first attempt.
    pub first: (Arc<Turn>, NodeId),
    /// Those of its last attempt, which has its result.
    pub last: (Arc<Turn>, NodeId),
    pub span_id: SpanId,
    pub agent: Option<&'static str>,
    /// Equal for the calls of one set, within a trace.
    pub set: u32,
    /// Whether the order within its set means anything.
    pub is_ordered: bool,
    pub start: Option<Time>,
    /// In the turn where it began.
    pub duration_ms: Option<f64>,
    /// The digest of its arguments; 0 if they were not captured.
    pub arguments: u64,
}

impl CallAnswer {
    pub(super) fn traced(
        turn: &WholeTurn,
        part: &Arc<Turn>,
        analysis: &Analysis,
        call: &Call,
    ) -> Self {
        let mut attempts = analysis.attempts(call).len();
        let mut last_attempt = *analysis.last_attempt(call);
        let mut last_part = part;
        let mut node = call.node;
        let continuations = &turn.continuations().next;
        while let Some((next_part, next_node)) = continuations.get(&(last_part.key(), node)) {
            let analysis = next_part.analysis();
            let Some(resumed) = analysis.node(*next_node).tool_call() else {
                break;
            };
            attempts += analysis.attempts(resumed).len();
            last_attempt = *analysis.last_attempt(resumed);
            last_part = next_part;
            node = *next_node;
        }
        let first = analysis.node(call.node);
        let is_unlogged = turn.conversation().is_unlogged(part, call.node);
        Self {
            id: analysis.call_id(call).map(str::to_owned),
            tool: Some(call.tool.as_str()),
            attempts,
            outcome: Some(last_attempt.outcome),
            only_in: is_unlogged.then_some("spans"),
            spans: Some(CallSpans {
                first: (part.clone(), call.node),
                last: (last_part.clone(), last_attempt.node),
                span_id: first.span().id,
                agent: agent_of(first),
                set: call.set,
                is_ordered: analysis.set_of(call).is_ordered,
                start: Time::of(first.start),
                duration_ms: milliseconds(first.start, call.end),
                arguments: first.fingerprint,
            }),
        }
    }

    pub(super) fn disclosed(mut self, disclosure: Disclosure) -> Self {
        if let Some(id) = &mut self.id {
            disclosure.reduce(id, privacy::id);
        }
        self.tool = self.tool.map(|tool| disclosure.name(tool));
        if let Some(spans) = &mut self.spans {
            spans.agent = spans.agent.map(|agent| disclosure.name(agent));
        }
        self
    }

    pub(super) fn logged(call: &LoggedCall) -> Self {
        Self {
            id: call.id.as_deref().map(str::to_owned),
            tool: call.tool.map(Name::as_str),
            attempts: call.attempts as usize,
            outcome: None,
            only_in: Some("log"),
            spans: None,
        }
    }
}

fn outcome_by_name<S: Serializer>(
    outcome: &Option<Outcome>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    outcome.map(Outcome::name).serialize(serializer)
}
