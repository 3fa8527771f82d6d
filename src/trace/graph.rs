//! The spans of a trace, with an edge from each parent to each child.

use std::cmp::Reverse;

use either::{Either, Left, Right, for_both};
use petgraph::Direction;
use petgraph::graph::{DiGraph, IndexType, NodeIndex};
use smallvec::SmallVec;

use super::Span;
use crate::base::{Nanos, sort_unstable_by_key};
use crate::dialect::SpanClass;
use crate::ingest::format::SpanId;
use crate::ingest::source::Locator;

pub type SpanIndex = NodeIndex<u32>;

type Spans<Ix> = DiGraph<Span, (), Ix>;

/// The lists that build a trace of up to so many spans stay on the stack.
type List<T> = SmallVec<T, 32>;

/// The same spans give the same graph, in whatever order they came: nodes are sorted by id, with the
/// placeholders for missing parents after them, and children by time.
///
/// Nearly every trace is small enough for indexes of one byte, which saves a tenth of all memory.
#[derive(Debug)]
pub(super) struct Graph(Either<Spans<u8>, Box<Spans<u32>>>);

impl Graph {
    /// From spans with their parents' ids. Also returns how many distinct spans they are.
    pub fn of(arrived: &[(Span, SpanId)]) -> (Self, u32) {
        let mut records = List::new();
        records.extend(arrived.iter().map(|record| (record.0.id, record)));
        sort_unstable_by_key(&mut records, |(id, _)| *id);
        records.dedup_by(|next, kept| {
            if next.0 == kept.0 && next.1.0.precedence() > kept.1.0.precedence() {
                *kept = *next;
            }
            next.0 == kept.0
        });
        // Each span may need a placeholder.
        let is_small = 2 * records.len() < u8::MAX.into();
        (
            Self(if is_small {
                Left(connect(&records))
            } else {
                Right(Box::new(connect(&records)))
            }),
            records.len() as u32,
        )
    }

    /// With the placeholders.
    #[inline]
    pub fn len(&self) -> usize {
        for_both!(&self.0, graph => graph.node_count())
    }

    #[inline]
    pub fn span(&self, index: SpanIndex) -> &Span {
        for_both!(&self.0, graph => &graph.raw_nodes()[index.index()].weight)
    }

    #[inline]
    pub fn neighbours(
        &self,
        index: SpanIndex,
        direction: Direction,
    ) -> impl Iterator<Item = SpanIndex> {
        self.0.as_ref().map_either(
            |small| {
                small
                    .neighbors_directed(NodeIndex::new(index.index()), direction)
                    .map(|found| SpanIndex::new(found.index()))
            },
            |large| large.neighbors_directed(index, direction),
        )
    }
}

/// `records` are distinct, and sorted by id.
fn connect<Ix: IndexType>(records: &[(SpanId, &(Span, SpanId))]) -> Spans<Ix> {
    let mut edges: List<(Nanos, Nanos, u32, Option<u32>)> = List::new();
    let mut missing = Vec::new();
    for (child, (_, (span, parent))) in (0..)
        .zip(records)
        .filter(|(_, (_, (_, parent)))| parent.is_set())
    {
        let position = records.binary_search_by_key(parent, |(id, _)| *id).ok();
        missing.extend(position.is_none().then_some(*parent));
        edges.push((span.start, span.end, child, position.map(|at| at as u32)));
    }
    missing.sort_unstable();
    missing.dedup();

    let mut graph = DiGraph::with_capacity(records.len() + missing.len(), edges.len());
    records
        .iter()
        .for_each(|(_, (span, _))| _ = graph.add_node(*span));
    for id in &missing {
        graph.add_node(Span::new(
            *id,
            0,
            0,
            Locator::default(),
            SpanClass::missing(),
        ));
    }
    // petgraph lists a node's neighbours newest first.
    sort_unstable_by_key(&mut edges, |&(start, end, child, _)| {
        Reverse((start, end, child))
    });
    for &(start, end, child, parent) in &edges {
        let parent = parent.map(|parent| parent as usize).unwrap_or_else(|| {
            let index =
                records.len() + missing.partition_point(|id| *id < records[child as usize].1.1);
            let placeholder: &mut Span = &mut graph[NodeIndex::new(index)];
            (placeholder.start, placeholder.end) = (start, placeholder.end.max(end).max(start));
            index
        });
        graph.add_edge(NodeIndex::new(parent), NodeIndex::new(child as usize), ());
    }
    graph
}
