//! One trace as a graph, with an edge from each parent to each child.

use std::cmp::Reverse;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

use super::{Arrivals, LogRecord, Span};
use crate::dialect::{Facts, Kind, Shape};
use crate::format::{SpanId, TraceId};
use crate::source::Locator;

pub type SpanIndex = NodeIndex<u32>;

/// The lists that build a trace of up to so many spans stay on the stack.
type List<T> = SmallVec<[T; 32]>;

/// The same spans give the same graph, in whatever order they came: nodes are sorted by id, with the
/// placeholders for missing parents after them, and children by time.
#[derive(Debug)]
pub struct Trace {
    pub id: TraceId,
    graph: DiGraph<Span, ()>,
    /// How many of the nodes are real spans.
    present: u32,
    /// The packed facts of its spans.
    facts: Box<[u8]>,
    /// By span, then in the order of writing. Most traces have none, and pay one word for that.
    logs: Option<Box<Box<[LogRecord]>>>,
}

impl Trace {
    /// The trace that `previous` becomes with `arrivals`.
    pub fn build(id: TraceId, previous: Option<&Self>, mut arrivals: Arrivals) -> Self {
        if let Some(old) = previous {
            let parent_id = |index| old.parent(index).map(|parent| old.span(parent).id).unwrap_or_default();
            arrivals.extend(
                old.indices().zip(old.spans()).map(|(index, span)| (*span, parent_id(index))),
                &old.facts,
                old.all_logs(),
            );
        }
        let (mut records, mut edges) = (List::new(), List::new());
        records.extend(arrivals.spans.iter().map(|(span, parent)| (span.id, *parent, span)));
        records.sort_unstable_by_key(|(id, ..)| *id);
        records.dedup_by(|next, kept| {
            if next.0 == kept.0 && next.2.precedence() > kept.2.precedence() {
                *kept = *next;
            }
            next.0 == kept.0
        });

        let position = |id: SpanId| records.binary_search_by_key(&id, |(id, ..)| *id).ok();
        let children = records.iter().enumerate().filter(|(_, (_, parent, _))| parent.is_set());
        edges.extend(children.map(|(child, (_, parent, span))| ((span.start, span.end, child), position(*parent))));
        let mut missing: Vec<_> =
            edges.iter().filter(|(_, parent)| parent.is_none()).map(|((.., child), _)| records[*child].1).collect();
        missing.sort_unstable();
        missing.dedup();

        let mut graph = DiGraph::with_capacity(records.len() + missing.len(), edges.len());
        records.iter().for_each(|(.., span)| _ = graph.add_node(**span));
        for id in &missing {
            graph.add_node(Span::new(*id, 0, 0, Locator::default(), Shape::missing()));
        }
        // petgraph lists a node's neighbours newest first.
        edges.sort_unstable_by_key(|(order, _)| Reverse(*order));
        for &((start, end, child), parent) in &edges {
            let parent = parent.unwrap_or_else(|| {
                let index = records.len() + missing.partition_point(|id| *id < records[child].1);
                let placeholder: &mut Span = &mut graph[NodeIndex::new(index)];
                (placeholder.start, placeholder.end) = (start, placeholder.end.max(end).max(start));
                index
            });
            graph.add_edge(NodeIndex::new(parent), NodeIndex::new(child), ());
        }
        let present = records.len() as u32;
        drop(records);
        Self {
            id,
            graph,
            present,
            facts: arrivals.facts[..].into(),
            logs: (!arrivals.logs.is_empty()).then(|| Box::new(distinct(arrivals.logs))),
        }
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
        self.graph.node_indices()
    }

    /// The spans that were read.
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.graph.node_weights().take(self.len())
    }

    #[inline]
    pub fn span(&self, index: SpanIndex) -> &Span {
        &self.graph[index]
    }

    #[inline]
    pub fn parent(&self, index: SpanIndex) -> Option<SpanIndex> {
        self.graph.neighbors_directed(index, Direction::Incoming).next()
    }

    /// By start time.
    #[inline]
    pub fn children(&self, index: SpanIndex) -> impl Iterator<Item = SpanIndex> {
        self.graph.neighbors(index)
    }

    /// Whether more is still to be expected: a parent, or the end of a span.
    pub fn is_open(&self) -> bool {
        self.graph.node_weights().any(|span| span.is_unfinished() || span.shape().kind == Kind::Missing)
    }

    #[inline]
    pub fn facts(&self, span: &Span) -> Facts<'_> {
        self.facts.get(span.facts_at as usize..).map(Facts::unpack).unwrap_or_default()
    }

    pub fn call_id(&self, span: &Span) -> Option<&str> {
        str::from_utf8(self.facts(span).call_id).ok().filter(|id| !id.is_empty())
    }

    fn all_logs(&self) -> &[LogRecord] {
        self.logs.as_ref().map_or(&[], |logs| logs)
    }

    pub fn logs(&self, span: SpanId) -> &[LogRecord] {
        let logs = self.all_logs();
        &logs[logs.partition_point(|log| log.span < span)..logs.partition_point(|log| log.span <= span)]
    }

    pub fn log_count(&self) -> usize {
        self.all_logs().len()
    }
}

/// Retried exports and overlapping files repeat log records too.
fn distinct(mut logs: Vec<LogRecord>) -> Box<[LogRecord]> {
    logs.sort_unstable_by_key(|log| {
        (log.span, log.locator.content(), Reverse(log.locator.segment()), log.locator.offset())
    });
    logs.dedup_by_key(|log| (log.span, log.locator.content()));
    logs.sort_unstable_by_key(|log| (log.span, log.locator.segment(), log.locator.offset()));
    logs.into()
}
