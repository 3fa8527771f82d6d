//! The spans of a trace as a graph. Without its overruled edges it is a forest.

use std::cmp::Reverse;

use either::{Either, Left, Right, for_both};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, IndexType, NodeIndex};
use petgraph::visit::{Dfs, EdgeFiltered, EdgeRef, Visitable};
use smallvec::SmallVec;

use super::Span;
use crate::base::{Nanos, sort_unstable_by_key};
use crate::dialect::SpanClass;
use crate::ingest::format::SpanId;
use crate::ingest::source::Locator;

pub type SpanIndex = NodeIndex<u32>;

/// From one span to a span below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edge {
    /// From the parent that the span names.
    Parent,
    /// From the parent that the span names, where it cannot stand: the edge closes a loop, or the span was adopted.
    Overruled,
    /// From an agent to work of its own that lost the way to it.
    Adopted,
}

/// An agent, and the span or placeholder that it adopts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adoption {
    pub agent: SpanIndex,
    pub work: SpanIndex,
}

type SpanGraph<Ix> = DiGraph<Span, Edge, Ix>;

/// The lists that build or walk a trace of up to so many spans need no growing.
const USUAL_SIZE: usize = 32;

/// A span that reaches no root within so many steps may be in a loop.
const USUAL_DEPTH: usize = 24;

type ShortList<T> = SmallVec<T, USUAL_SIZE>;

/// The same spans give the same graph, in whatever order they came: nodes are sorted by id, with the
/// placeholders after them, and edges by the time of the span below.
///
/// Nearly every trace is small enough for indexes of one byte, which saves a tenth of all memory.
#[derive(Debug)]
pub(super) struct Graph(Either<SpanGraph<u8>, Box<SpanGraph<u32>>>);

impl Graph {
    /// From spans with their parents' ids. Also returns how many distinct spans they are.
    pub fn of(arrived: &[(Span, SpanId)]) -> (Self, u32) {
        let mut records: ShortList<_> =
            arrived.iter().map(|record| (record.0.id, record)).collect();
        sort_unstable_by_key(&mut records, |(id, _)| *id);
        records.dedup_by(|(id, next), (kept_id, kept)| {
            if id == kept_id && next.0.precedence() > kept.0.precedence() {
                *kept = *next;
            }
            id == kept_id
        });
        // Each span may need a placeholder, and a second edge.
        let graph = if 2 * records.len() < u8::MAX.into() {
            Left(connect(&records))
        } else {
            Right(Box::new(connect(&records)))
        };
        (Self(graph), records.len() as u32)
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

    /// The span above this one along any edge but of one kind.
    #[inline]
    pub fn above(&self, index: SpanIndex, except: Edge) -> Option<SpanIndex> {
        for_both!(&self.0, graph => above(graph, cast(index), except).map(cast))
    }

    pub fn has_several_children(&self, index: SpanIndex) -> bool {
        for_both!(&self.0, graph => graph.neighbors_directed(cast(index), Outgoing).nth(1).is_some())
    }

    /// Visits each span before those below it, and siblings by time.
    #[inline]
    pub fn walk(&self, visit: impl FnMut(SpanIndex)) {
        for_both!(&self.0, graph => walk(graph, visit));
    }

    pub fn adopt(&mut self, adoptions: &[Adoption]) {
        for_both!(&mut self.0, graph => adopt(graph, adoptions));
    }
}

fn cast<From: IndexType, To: IndexType>(index: NodeIndex<From>) -> NodeIndex<To> {
    NodeIndex::new(index.index())
}

fn by_time<Ix: IndexType>(graph: &SpanGraph<Ix>, index: NodeIndex<Ix>) -> (Nanos, Nanos, usize) {
    (graph[index].start, graph[index].end, index.index())
}

#[inline]
fn above<Ix: IndexType>(
    graph: &SpanGraph<Ix>,
    index: NodeIndex<Ix>,
    except: Edge,
) -> Option<NodeIndex<Ix>> {
    let mut edges = graph.edges_directed(index, Incoming);
    Some(edges.find(|edge| *edge.weight() != except)?.source())
}

#[inline]
fn walk<Ix: IndexType>(graph: &SpanGraph<Ix>, mut visit: impl FnMut(SpanIndex)) {
    let mut roots = Vec::with_capacity(USUAL_SIZE);
    roots.extend(
        graph
            .node_indices()
            .filter(|index| above(graph, *index, Edge::Overruled).is_none()),
    );
    // The search takes from the end of its stack. petgraph lists the newest edge first, which suits that too.
    roots.sort_unstable_by_key(|root| Reverse(by_time(graph, *root)));
    let forest = EdgeFiltered::from_fn(graph, |edge| *edge.weight() != Edge::Overruled);
    let mut search = Dfs::from_parts(roots, graph.visit_map());
    while let Some(index) = search.next(&forest) {
        visit(cast(index));
    }
}

/// `records` are distinct, and sorted by id.
fn connect<Ix: IndexType>(records: &[(SpanId, &(Span, SpanId))]) -> SpanGraph<Ix> {
    let mut children = ShortList::new();
    let mut missing = Vec::new();
    for (child, (_, (span, parent))) in (0u32..).zip(records) {
        if parent.is_set() {
            let position = records.binary_search_by_key(parent, |(id, _)| *id).ok();
            if position.is_none() {
                missing.push(*parent);
            }
            children.push((span.start, span.end, child, position.map(|at| at as u32)));
        }
    }
    sort_unstable_by_key(&mut children, |&(start, end, child, _)| (start, end, child));
    missing.sort_unstable();
    missing.dedup();

    let mut graph = SpanGraph::with_capacity(records.len() + missing.len(), children.len());
    for (_, (span, _)) in records {
        graph.add_node(*span);
    }
    for id in &missing {
        graph.add_node(Span::new(
            *id,
            Nanos::MAX,
            0,
            Locator::default(),
            SpanClass::missing(),
        ));
    }
    // Around a loop, not every parent can come before its child.
    let mut suspects = ShortList::new();
    for &(start, end, child, position) in &children {
        let parent = if let Some(position) = position {
            let parent = NodeIndex::new(position as usize);
            if (graph[parent].start, Reverse(graph[parent].end)) >= (start, Reverse(end)) {
                suspects.push(parent);
            }
            parent
        } else {
            let (_, (_, wanted)) = records[child as usize];
            let parent = NodeIndex::new(records.len() + missing.partition_point(|id| id < wanted));
            let placeholder = &mut graph[parent];
            placeholder.start = start.min(placeholder.start);
            placeholder.end = end.max(start).max(placeholder.end);
            parent
        };
        graph.add_edge(parent, NodeIndex::new(child as usize), Edge::Parent);
    }
    if !suspects
        .iter()
        .all(|suspect| is_near_root(&graph, *suspect))
    {
        cut_loops(&mut graph);
    }
    graph
}

fn is_near_root<Ix: IndexType>(graph: &SpanGraph<Ix>, index: NodeIndex<Ix>) -> bool {
    let mut ancestors =
        std::iter::successors(Some(index), |index| above(graph, *index, Edge::Adopted));
    ancestors.nth(USUAL_DEPTH).is_none()
}

/// Each loop is cut above its smallest id. Unlike Tarjan's, this search does not recurse.
fn cut_loops<Ix: IndexType>(graph: &mut SpanGraph<Ix>) {
    for members in kosaraju_scc(&*graph) {
        let first = members.iter().copied().fold(members[0], Ord::min);
        if members.len() > 1 || above(graph, first, Edge::Adopted) == Some(first) {
            overrule_parent(graph, first);
        }
    }
}

fn overrule_parent<Ix: IndexType>(graph: &mut SpanGraph<Ix>, child: NodeIndex<Ix>) {
    if let Some(edge) = graph.first_edge(child, Incoming) {
        graph[edge] = Edge::Overruled;
    }
}

fn adopt<Ix: IndexType>(graph: &mut SpanGraph<Ix>, adoptions: &[Adoption]) {
    let mut edges = Vec::new();
    for adoption in adoptions {
        overrule_parent(graph, cast(adoption.work));
        edges.push((cast(adoption.agent), cast(adoption.work), Edge::Adopted));
    }
    // All edges are added anew, so that they stay in the order of time.
    edges.extend(
        graph
            .edge_references()
            .map(|edge| (edge.source(), edge.target(), *edge.weight())),
    );
    edges.sort_unstable_by_key(|(_, below, _)| by_time(graph, *below));
    graph.clear_edges();
    for (above, below, edge) in edges {
        graph.add_edge(above, below, edge);
    }
}

#[cfg(test)]
mod tests {
    use crate::trace::{NodeId, sketch};

    /// The lines at which loops are cut. Every span must still be reached.
    fn cuts(sketch: &str) -> Vec<usize> {
        let analysis = sketch::analysis(sketch);
        assert_eq!(analysis.nodes.ids().len(), analysis.trace.len());
        let is_cut = |id: &NodeId| analysis.node(*id).cuts_loop();
        let cuts = analysis.nodes.ids().filter(is_cut);
        cuts.map(|id| analysis.nodes[id].span.index() + 1).collect()
    }

    #[test]
    fn a_loop_is_cut_above_its_smallest_id() {
        let sketch = "
            POST 0-900
            POST 10-800 parent=4
              POST 20-700
                POST 30-600
                POST 40-500";
        assert_eq!(cuts(sketch), [2]);
    }

    #[test]
    fn a_span_may_be_its_own_parent() {
        let sketch = "
            POST 0-900 parent=1
              POST 10-800";
        assert_eq!(cuts(sketch), [1]);
    }

    #[test]
    fn a_child_that_starts_first_is_no_loop() {
        let sketch = "
            POST 100-900
              POST 10-800";
        assert_eq!(cuts(sketch), [0; 0]);
    }
}
