//! A conversation and its findings, as data that holds no content.

use std::sync::Arc;

use serde::Serialize;

use super::{Disclosure, Totals, TurnAnswer, WholeTurn};
use crate::base::intern::Name;
use crate::conversation::{Conversation, ConversationKey, Finding};
use crate::ingest::format::event_log::Figures;
use crate::ingest::format::{SpanId, TraceId};
use crate::rules::Severity;

#[derive(Clone, Debug, Serialize)]
pub struct ConversationAnswer {
    pub id: Option<String>,
    pub mode: &'static str,
    /// The codes of the findings that make it advisory.
    pub reasons: Vec<&'static str>,
    pub totals: Totals,
    pub turns: Vec<TurnAnswer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reconciliation: Option<ReconciliationAnswer>,
}

/// What the spans alone give, beside the runtime's log.
#[derive(Clone, Debug, Serialize)]
pub struct ReconciliationAnswer {
    pub drift: bool,
    pub spans: Figures,
    pub log: Figures,
}

impl ConversationAnswer {
    pub fn of(conversation: &Arc<Conversation>) -> Self {
        let reasons = conversation.tally.reasons();
        let turns = WholeTurn::all_of(conversation);
        let reconciliation = conversation.reconciliation.as_ref();
        Self {
            id: id_of(conversation.key),
            mode: conversation.mode().name(),
            reasons: reasons.map(|rule| rule.get().code).collect(),
            totals: Totals::of_conversation(conversation),
            turns: turns.iter().map(WholeTurn::answer).collect(),
            reconciliation: reconciliation.map(|compared| ReconciliationAnswer {
                drift: compared.has_drift(),
                spans: compared.spans,
                log: compared.log,
            }),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FindingAnswer {
    pub rule: &'static str,
    pub severity: Severity,
    pub conversation: Option<String>,
    pub trace_id: Option<TraceId>,
    pub span_id: Option<SpanId>,
    /// The attributes at fault.
    pub keys: Vec<Name>,
    pub message: String,
}

impl FindingAnswer {
    pub fn new(finding: &Finding, conversation: ConversationKey) -> Self {
        let ids = finding.with_node(|node| (node.analysis.trace.id, node.span().id));
        let (trace_id, span_id) = ids.unzip();
        Self {
            rule: finding.mark.rule.get().code,
            severity: finding.mark.severity,
            conversation: id_of(conversation),
            trace_id,
            span_id,
            keys: finding.keys(),
            message: finding.message(),
        }
    }

    pub fn all_of(conversation: &Conversation) -> Vec<Self> {
        let findings = conversation.findings(|_| true);
        findings
            .map(|finding| Self::new(&finding, conversation.key))
            .collect()
    }
}

/// As an output without content has it; `None` for the traces that are no turn.
pub fn id_of(key: ConversationKey) -> Option<String> {
    Disclosure::WithoutContent
        .conversation_id(key)
        .map(String::from)
}
