//! Holds the usage in a trace's log records against its requests.
//!
//! Only a model span takes usage from its records. A record that names another span, or a lost one, is not counted,
//! so some request must have its tokens.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::doubts::exceeds;
use super::preorder::Nodes;
use super::tokens::{Below, RequestSums};
use super::{Doubt, LogRecord, Node, NodeId, Trace};
use crate::base::Nanos;
use crate::dialect::{Flags, Kind};
use crate::ingest::journal::Program;

/// How many spans with its output a record is compared with, so that no input takes quadratic time.
const SEARCH_LIMIT: usize = 256;

/// Sets a doubt for each record that nothing explains. Buckets must be known by now.
#[inline]
pub fn check(trace: &Trace, nodes: &mut Nodes, belows: &[Below]) {
    if trace.all_logs().iter().any(|log| log.details.shows_request) {
        for id in doubted(trace, nodes, belows) {
            nodes[id].doubt.get_or_insert(Doubt::LoggedUsage);
        }
    }
}

fn doubted(trace: &Trace, nodes: &Nodes, belows: &[Below]) -> Vec<NodeId> {
    let present = nodes.ids().filter(|id| nodes[*id].kind != Kind::Missing);
    let mut by_span: Vec<_> = present
        .map(|id| (trace.span(nodes[id].span).id, id))
        .collect();
    by_span.sort_unstable();
    let evidence = LazyCell::new(|| LoggedEvidence::of(nodes));
    let mut doubted = Vec::new();
    for log in trace
        .all_logs()
        .iter()
        .filter(|log| log.details.shows_request)
    {
        let place = by_span.binary_search_by_key(&log.span, |(span, _)| *span);
        let named = place.ok().map(|place| by_span[place].1);
        if named.is_some_and(|id| is_within_own_span(trace, &nodes[id], log))
            || is_coding_agents(log)
        {
            continue;
        }
        if let Some(id) = named.or_else(|| evidence.turn_at(log.time))
            && !evidence.has_request(log, named.is_some() && nodes[id].kind.is_model())
            && !evidence.has_sum(log, &nodes[id], belows[id as usize])
        {
            doubted.push(id);
        }
    }
    doubted
}

/// A coding agent's records are made into spans of other traces, and count there.
fn is_coding_agents(log: &LogRecord) -> bool {
    Program::of_origin(&log.emitter.origin).is_some()
}

fn is_within_own_span(trace: &Trace, node: &Node, log: &LogRecord) -> bool {
    if !node.kind.is_model() {
        return node.class.is(Flags::MIRROR);
    }
    let logged = log.details.usage;
    // A span that states counts may sum several requests. One that does not has taken a single record's.
    let may_be_part =
        node.usage.has_same_input(logged) || !trace.facts(trace.span(node.span)).usage.is_zero();
    may_be_part && !exceeds(logged, node.usage.tokens())
}

struct LoggedEvidence<'a> {
    /// The response ids of the model spans.
    responses: HashSet<u64>,
    /// The spans with usage, sorted by their output.
    with_usage: Vec<&'a Node>,
    sums: RequestSums,
    /// The start of each span that is the outermost of its turn. Sorted.
    outermost: Vec<(Nanos, NodeId)>,
}

impl<'a> LoggedEvidence<'a> {
    fn of(nodes: &'a Nodes) -> Self {
        let models = nodes.iter().filter(|node| node.kind.is_model());
        let mut with_usage: Vec<_> = nodes.iter().filter(|node| !node.usage.is_zero()).collect();
        with_usage.sort_by_key(|node| node.usage.output);
        let is_outermost = |node: &Node| {
            let above = node.parent.map(|parent| &nodes[parent]);
            let is_top =
                above.is_none_or(|above| above.kind == Kind::Missing || above.turn != node.turn);
            is_top && node.kind != Kind::Missing
        };
        let outermost = nodes.ids().filter(|id| is_outermost(&nodes[*id]));
        let mut outermost: Vec<_> = outermost.map(|id| (nodes[id].start, id)).collect();
        outermost.sort_unstable();
        Self {
            responses: models
                .map(|node| node.fingerprint)
                .filter(|id| *id != 0)
                .collect(),
            with_usage,
            sums: RequestSums::of(nodes),
            outermost,
        }
    }

    /// The span that stands in for a lost one: the outermost of the turn that began last before this time.
    fn turn_at(&self, time: Nanos) -> Option<NodeId> {
        let after = self.outermost.partition_point(|(start, _)| *start <= time);
        self.outermost
            .get(after.saturating_sub(1))
            .map(|(_, id)| *id)
    }

    /// Whether some span has the record's response id or its usage.
    fn has_request(&self, log: &LogRecord, is_on_model: bool) -> bool {
        let logged = log.details;
        let is_its_request =
            |node: &&Node| node.usage.has_same_input(logged.usage) && !is_other_response(node, log);
        let outputs = [
            logged.usage.output,
            logged.usage.output.saturating_add(logged.reasoning),
        ];
        // On a model span, the id does not explain the tokens that the span lacks.
        let is_named = !is_on_model && self.responses.contains(&logged.response);
        is_named
            || outputs.into_iter().any(|output| {
                let first = self
                    .with_usage
                    .partition_point(|node| node.usage.output < output);
                let run = self.with_usage[first..]
                    .iter()
                    .take_while(|node| node.usage.output == output);
                run.take(SEARCH_LIMIT).any(is_its_request)
            })
    }

    /// Whether the record sums the requests below its span, those so far, or all of its turn.
    fn has_sum(&self, log: &LogRecord, node: &Node, below: Below) -> bool {
        let sums = [
            below.all,
            below.outside_tools,
            self.sums.between(node.turn, 0, log.time),
            self.sums.of_turn(node.turn),
        ];
        // A record that names a response is of one request.
        log.details.response == 0 && sums.contains(&log.details.usage.tokens())
    }
}

/// Parallel samples have equal usage. Only the ids that one instrumentation gave them tell them apart.
fn is_other_response(node: &Node, log: &LogRecord) -> bool {
    node.kind.is_model()
        && node.fingerprint != 0
        && log.details.response != 0
        && node.fingerprint != log.details.response
        && node.class.emitter.origin.scope_name == log.emitter.origin.scope_name
}
