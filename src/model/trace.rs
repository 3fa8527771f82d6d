//! One trace as a graph, with an edge from each parent to each child.

use std::cmp::Reverse;
use std::num::NonZeroU32;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Arrival, Arrivals, LogRecord, Span};
use crate::dialect::{Facts, Kind};
use crate::format::{SpanId, TraceId};
use crate::source::Locator;

pub type SpanIndex = NodeIndex<u32>;

/// Ends each call id in the trace's text.
const SEPARATOR: char = '\0';

/// The same spans give the same graph, in whatever order they came: nodes are sorted by id, with the
/// placeholders for missing parents after them, and children by time.
#[derive(Debug)]
pub struct Trace {
    pub id: TraceId,
    graph: DiGraph<Span, ()>,
    /// How many of the nodes are real spans.
    present: u32,
    call_ids: Box<str>,
    /// By span, then in the order of writing.
    logs: Box<[LogRecord]>,
}

impl Trace {
    /// The trace that `previous` becomes with `arrivals`.
    pub fn build(id: TraceId, previous: Option<&Self>, arrivals: Arrivals) -> Self {
        let Arrivals { spans: arrived, mut logs } = arrivals;
        let mut records: Vec<_> =
            arrived.iter().map(|Arrival { span, parent, call_id }| (span, *parent, call_id.as_deref())).collect();
        if let Some(old) = previous {
            let parent_id = |index| old.parent(index).map(|parent| old.span(parent).id).unwrap_or_default();
            records.extend(
                old.indices()
                    .take(old.len())
                    .map(|index| (old.span(index), parent_id(index), old.call_id(old.span(index)))),
            );
            logs.extend_from_slice(&old.logs);
        }
        records.sort_unstable_by(|(a, ..), (b, ..)| a.id.cmp(&b.id).then_with(|| b.precedence().cmp(&a.precedence())));
        records.dedup_by_key(|(span, ..)| span.id);

        let position = |id: SpanId| records.binary_search_by_key(&id, |(span, ..)| span.id).ok();
        let children = records.iter().enumerate().filter(|(_, (_, parent, _))| parent.is_set());
        let mut edges: Vec<_> = children.map(|(child, (_, parent, _))| (position(*parent), child)).collect();
        let mut missing: Vec<_> =
            edges.iter().filter(|(parent, _)| parent.is_none()).map(|(_, child)| records[*child].1).collect();
        missing.sort_unstable();
        missing.dedup();

        let mut graph = DiGraph::with_capacity(records.len() + missing.len(), edges.len());
        let mut call_ids =
            String::with_capacity(records.iter().filter_map(|(.., id)| *id).map(|id| id.len() + 1).sum());
        for (span, _, call_id) in &records {
            let start = call_id.and_then(|id| {
                let start = NonZeroU32::new(u32::try_from(call_ids.len() + 1).ok()?);
                id.split(SEPARATOR).for_each(|part| call_ids.push_str(part));
                call_ids.push(SEPARATOR);
                start
            });
            graph.add_node(Span { call_id: start, ..**span });
        }
        for id in &missing {
            graph.add_node(Span::new(*id, 0, 0, Locator::default(), Facts::missing()));
        }
        // petgraph lists a node's neighbours newest first.
        edges.sort_unstable_by_key(|(_, child)| Reverse((records[*child].0.start, records[*child].0.end, *child)));
        for (parent, child) in edges {
            let (span, parent_id, _) = records[child];
            let parent = parent.unwrap_or_else(|| {
                let index = records.len() + missing.partition_point(|id| *id < parent_id);
                let placeholder: &mut Span = &mut graph[NodeIndex::new(index)];
                (placeholder.start, placeholder.end) = (span.start, placeholder.end.max(span.end).max(span.start));
                index
            });
            graph.add_edge(NodeIndex::new(parent), NodeIndex::new(child), ());
        }
        Self { id, graph, present: records.len() as u32, call_ids: call_ids.into(), logs: distinct(logs) }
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

    pub fn call_id(&self, span: &Span) -> Option<&str> {
        self.call_ids.get(span.call_id?.get() as usize - 1..)?.split(SEPARATOR).next()
    }

    pub fn logs(&self, span: SpanId) -> &[LogRecord] {
        let logs = &self.logs;
        &logs[logs.partition_point(|log| log.span < span)..logs.partition_point(|log| log.span <= span)]
    }

    pub fn log_count(&self) -> usize {
        self.logs.len()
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
