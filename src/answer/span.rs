//! One span, with its own share of the figures. A model request is the span that `is_request`.

use std::sync::Arc;

use super::time::milliseconds;
use super::{Disclosure, Time, Totals, WholeTurn};
use crate::base::intern::Name;
use crate::base::privacy;
use crate::conversation::{Prices, Tally, Turn};
use crate::dialect::Kind;
use crate::ingest::format::{SpanId, TraceId};
use crate::rules::{FindingKey, RuleId, quarantine};
use crate::trace::{Bucket, NodeRef, Outcome};

#[derive(Clone, Debug)]
pub struct SpanAnswer {
    pub trace_id: TraceId,
    pub span_id: SpanId,
    pub parent_span_id: Option<SpanId>,
    pub name: &'static str,
    pub kind: Kind,
    pub operation: Option<&'static str>,
    pub agent: Option<&'static str>,
    pub tool: Option<&'static str>,
    pub call_id: Option<String>,
    pub model: Option<&'static str>,
    pub provider: Option<&'static str>,
    pub emitter: Option<&'static str>,
    pub start: Option<Time>,
    pub duration_ms: Option<f64>,
    pub outcome: Outcome,
    pub error_type: Option<&'static str>,
    pub is_request: bool,
    /// The rule that quarantines it.
    pub quarantine: Option<RuleId>,
    pub bucket: Option<Bucket>,
    /// With its findings.
    pub totals: Totals,
}

impl SpanAnswer {
    pub fn disclosed(mut self, disclosure: Disclosure) -> Self {
        self.name = disclosure.name(self.name);
        for name in [&mut self.operation, &mut self.agent, &mut self.tool] {
            *name = name.map(|name| disclosure.name(name));
        }
        for id in [&mut self.model, &mut self.provider, &mut self.emitter] {
            *id = id.map(|id| disclosure.id(id));
        }
        if let Some(id) = &mut self.call_id {
            disclosure.reduce(id, privacy::id);
        }
        self.error_type = self.error_type.map(|error| disclosure.error_type(error));
        self
    }
}

impl WholeTurn {
    /// `node` is a span of `part`, which is one of [`WholeTurn::parts`].
    pub fn span(&self, part: &Arc<Turn>, node: NodeRef<'_>, prices: &Prices) -> SpanAnswer {
        let trace = &node.analysis.trace;
        let class = node.class;
        let call = node.tool_call();
        let mut tally = Tally::default();
        self.add_span(&mut tally, part, node, prices);
        SpanAnswer {
            trace_id: trace.id,
            span_id: node.span().id,
            parent_span_id: trace.parent(node.span).map(|parent| trace.span(parent).id),
            name: class.name.as_str(),
            kind: node.kind,
            operation: class.operation.map(Name::as_str),
            agent: agent_of(node),
            tool: call.map(|call| call.tool.as_str()),
            call_id: call.and_then(|call| node.analysis.call_id(call).map(str::to_owned)),
            model: class.model.map(Name::as_str),
            provider: class.provider.map(Name::as_str),
            emitter: class.emitter.name.map(Name::as_str),
            start: Time::of(node.start),
            duration_ms: milliseconds(node.start, node.span().end),
            outcome: node.outcome(),
            error_type: class.error_type.map(Name::as_str),
            is_request: node.is_request,
            quarantine: quarantine(class),
            bucket: node.bucket,
            totals: tally.into(),
        }
    }

    /// Adds a span's share of the turn's figures.
    pub(super) fn add_span(
        &self,
        tally: &mut Tally,
        part: &Turn,
        node: NodeRef<'_>,
        prices: &Prices,
    ) {
        tally.add_span(node, prices);
        self.correct(tally, part, node);
        for finding in self.findings_at(part, node) {
            tally.mark(finding, 1);
            tally.orphans += u32::from(finding.rule.is_orphan());
        }
    }

    /// A span's own findings, and those that only its conversation shows.
    pub(super) fn findings_at(
        &self,
        part: &Turn,
        node: NodeRef<'_>,
    ) -> impl Iterator<Item = FindingKey> {
        let between = self.findings_between(part);
        let from = between.partition_point(|finding| finding.node() < Some(node.id));
        let here =
            (between[from..].iter()).take_while(move |finding| finding.node() == Some(node.id));
        node.marks().chain(here.map(|finding| finding.mark))
    }
}

/// The name of the agent that a span is, or else of the nearest one above it.
pub fn agent_of(node: NodeRef<'_>) -> Option<&'static str> {
    if node.kind == Kind::Agent {
        return Some(node.class.label());
    }
    Some(node.analysis.node(node.nearest_agent?).class.label())
}
