//! What became of an expectation.

use serde::Serialize;

use crate::answer::{CallAnswer, WholeTurn, id_of};
use crate::base::privacy;
use crate::conversation::Conversation;
use crate::dialect::Kind;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::NodeRef;

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub name: String,
    pub passed: bool,
    /// Those of the breaches.
    pub conversations: Vec<String>,
    /// What was found, in a sentence.
    pub summary: String,
    pub breaches: Vec<Breach>,
    /// Why it may not test what was meant.
    pub warnings: Vec<String>,
}

/// A verdict that lacks its name and its warnings.
pub(super) struct Ruling {
    pub passed: bool,
    pub summary: String,
    pub breaches: Vec<Breach>,
}

impl Ruling {
    /// What cannot be told fails.
    pub fn undecided(summary: impl Into<String>) -> Self {
        Self {
            passed: false,
            summary: summary.into(),
            breaches: Vec::new(),
        }
    }

    pub fn into_verdict(self, name: String, warnings: Vec<String>) -> Verdict {
        let ids = self.breaches.iter().map(|breach| &breach.conversation);
        Verdict {
            name,
            passed: self.passed,
            conversations: ids.cloned().collect(),
            summary: self.summary,
            breaches: self.breaches,
            warnings,
        }
    }
}

/// A conversation that is against an expectation, at the first step where it is.
#[derive(Clone, Debug, Serialize)]
pub struct Breach {
    pub conversation: String,
    pub turn: Option<u32>,
    /// The name of the tool, model, agent or span.
    pub step: Option<String>,
    pub trace_id: Option<TraceId>,
    pub span_id: Option<SpanId>,
    /// What the step alone does not tell.
    pub reason: Option<String>,
}

impl Breach {
    pub(super) fn of(conversation: &Conversation) -> Self {
        Self {
            conversation: id_of(conversation.key).unwrap_or_else(|| conversation.key.to_string()),
            turn: None,
            step: None,
            trace_id: None,
            span_id: None,
            reason: None,
        }
    }

    fn in_turn(turn: &WholeTurn) -> Self {
        Self {
            turn: turn.is_turn().then(|| turn.number().value()),
            ..Self::of(turn.conversation())
        }
    }

    pub(super) fn at_span(turn: &WholeTurn, span: NodeRef<'_>) -> Self {
        let label = match span.kind {
            Kind::Inference | Kind::Embeddings if span.class.model.is_some() => privacy::id,
            _ => privacy::name,
        };
        Self {
            step: Some(label(span.class.label()).into()),
            trace_id: Some(span.analysis.trace.id),
            span_id: Some(span.span().id),
            ..Self::in_turn(turn)
        }
    }

    pub(super) fn at_call(turn: &WholeTurn, call: &CallAnswer) -> Self {
        let breach = Self {
            step: call.tool.map(|tool| privacy::name(tool).into()),
            ..Self::in_turn(turn)
        };
        match &call.spans {
            Some(spans) => Self {
                trace_id: Some(spans.first.0.trace.id),
                span_id: Some(spans.span_id),
                ..breach
            },
            None => breach.because("only the runtime's log has this call"),
        }
    }

    pub(super) fn because(self, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..self
        }
    }
}
