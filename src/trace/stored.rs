//! One trace: its graph of spans, their facts and its log records.

use std::cmp::Reverse;

use super::graph::{Edge, Graph};
use super::{Arrivals, LogRecord, Span, SpanIndex, adoption};
use crate::dialect::{Billing, Facts, Flags, LoggedUsage, Usage};
use crate::ingest::format::{SpanId, TraceId};

#[derive(Debug)]
pub struct Trace {
    pub id: TraceId,
    graph: Graph,
    /// How many of the nodes are real spans.
    present: u32,
    is_cut: bool,
    /// The packed facts of its spans.
    facts: Box<[u8]>,
    /// By span, then in the order of writing. Most traces have none, and pay one word for that.
    logs: Option<Box<Box<[LogRecord]>>>,
}

impl Trace {
    pub fn build(id: TraceId, arrivals: &Arrivals) -> Self {
        let (graph, present) = Graph::of(&arrivals.spans);
        let mut trace = Self {
            id,
            graph,
            present,
            is_cut: arrivals.is_cut,
            facts: arrivals.facts[..].into(),
            logs: (!arrivals.logs.is_empty()).then(|| Box::new(distinct(arrivals.logs.clone()))),
        };
        let adoptions = adoption::find(&trace);
        if !adoptions.is_empty() {
            trace.graph.adopt(&adoptions);
        }
        trace
    }

    /// Adds all that it was built from, so that it can be built again with more.
    pub fn pour_into(&self, arrivals: &mut Arrivals) {
        let parent_id = |index| {
            self.parent(index)
                .map(|parent| self.span(parent).id)
                .unwrap_or_default()
        };
        let spans = self
            .indices()
            .zip(self.spans())
            .map(|(index, span)| (*span, parent_id(index)));
        arrivals.extend(spans, &self.facts, self.all_logs());
        arrivals.is_cut |= self.is_cut;
    }

    /// Whether earlier spans were left out.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// How many spans were read; placeholders do not count.
    pub fn len(&self) -> usize {
        self.present as usize
    }

    pub fn is_empty(&self) -> bool {
        self.present == 0
    }

    /// Spans, then placeholders.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = SpanIndex> + use<> {
        (0..self.graph.len()).map(SpanIndex::new)
    }

    /// The spans that were read.
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.indices()
            .take(self.len())
            .map(|index| self.span(index))
    }

    #[inline]
    pub fn span(&self, index: SpanIndex) -> &Span {
        self.graph.span(index)
    }

    /// The parent that a span names, or its placeholder.
    #[inline]
    pub fn parent(&self, index: SpanIndex) -> Option<SpanIndex> {
        self.graph.above(index, Edge::Adopted)
    }

    /// The span that it stands under: the agent that adopted it, else its parent. None where a loop was cut.
    #[inline]
    pub(super) fn above(&self, index: SpanIndex) -> Option<SpanIndex> {
        self.graph.above(index, Edge::Overruled)
    }

    pub(super) fn has_siblings(&self, index: SpanIndex) -> bool {
        self.parent(index)
            .is_some_and(|parent| self.graph.has_several_children(parent))
    }

    /// Visits each span before those that stand under it, and siblings by time.
    #[inline]
    pub(super) fn walk(&self, visit: impl FnMut(SpanIndex)) {
        self.graph.walk(visit);
    }

    pub(super) fn has_placeholders(&self) -> bool {
        self.len() < self.graph.len()
    }

    /// Whether more is still to be expected: a parent, or the end of a span.
    pub fn is_open(&self) -> bool {
        self.has_placeholders() || self.spans().any(Span::is_unfinished)
    }

    #[inline(always)]
    pub fn facts(&self, span: &Span) -> Facts<'_> {
        match self.facts.get(span.facts_at as usize..) {
            Some(packed) => Facts::unpack(packed),
            None => Facts::default(),
        }
    }

    pub fn billing(&self, span: &Span) -> Billing {
        let packed = self.facts.get(span.facts_at as usize..);
        Billing::unpack(span.class(), packed.unwrap_or_default())
    }

    /// A model span's usage, with what only its log records have.
    #[inline]
    pub fn with_logged_usage(&self, span: &Span, mut usage: Usage) -> Usage {
        if self.logs.is_some() {
            let details = self.logs(span.id).iter().map(|log| log.details);
            LoggedUsage::complete_all(details, &mut usage, span.class());
        }
        usage
    }

    /// The usage that a span states, else that of its fullest log record, and what that shows of the cache.
    pub fn written_usage(&self, span: &Span) -> (Usage, Flags) {
        let stated = self.facts(span).usage;
        if !stated.is_zero() {
            return (stated, span.class().flags);
        }
        let fullest = LoggedUsage::fullest(self.logs(span.id).iter().map(|log| log.details));
        (fullest.usage, fullest.cache_evidence)
    }

    pub fn call_id(&self, span: &Span) -> Option<&str> {
        str::from_utf8(self.facts(span).call_id)
            .ok()
            .filter(|id| !id.is_empty())
    }

    pub(super) fn all_logs(&self) -> &[LogRecord] {
        self.logs.as_ref().map_or(&[], |logs| logs)
    }

    pub fn logs(&self, span: SpanId) -> &[LogRecord] {
        let logs = self.all_logs();
        &logs[logs.partition_point(|log| log.span < span)
            ..logs.partition_point(|log| log.span <= span)]
    }

    pub fn log_count(&self) -> usize {
        self.all_logs().len()
    }
}

/// Retried exports and overlapping files repeat log records too.
fn distinct(mut logs: Vec<LogRecord>) -> Box<[LogRecord]> {
    logs.sort_unstable_by_key(|log| {
        (
            log.span,
            log.content,
            Reverse(log.locator.segment()),
            log.locator.offset(),
        )
    });
    logs.dedup_by_key(|log| (log.span, log.content));
    logs.sort_unstable_by_key(|log| (log.span, log.locator.segment(), log.locator.offset()));
    logs.into()
}
