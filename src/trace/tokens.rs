//! Finds the requests among a trace's model spans, and puts each span's usage in its bucket.

use smallvec::SmallVec;

use super::Trace;
use super::preorder::Nodes;
use super::{Node, NodeId};
use crate::dialect::{Flags, Kind, LoggedUsage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bucket {
    /// Part of the provider's bill.
    Counted,
    /// Repeats the usage below it.
    RollUp,
    /// Repeats another record of the same request.
    Duplicate,
    /// Not repeated, but on a quarantined span.
    Held,
}

impl Bucket {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counted => "counted",
            Self::RollUp | Self::Duplicate => "repeated",
            Self::Held => "held",
        }
    }

    pub fn is_repeated(self) -> bool {
        matches!(self, Self::RollUp | Self::Duplicate)
    }
}

/// The input and output tokens below a node, each request once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Below {
    pub all: [u64; 2],
    pub outside_tools: [u64; 2],
    has_usage: bool,
}

/// Quarantine must be known by now.
pub fn count(trace: &Trace, nodes: &mut Nodes) -> Vec<Below> {
    let mut models: SmallVec<NodeId, 16> = SmallVec::new();
    for id in nodes.ids() {
        let node = &mut nodes[id];
        if node.shape.is(Flags::MIRROR) {
            node.bucket = (!node.usage.is_zero()).then_some(Bucket::Duplicate);
        } else if node.kind.is_model() {
            node.is_request = true;
            models.push(id);
            add_logged_details(trace, node);
        }
    }
    if models.iter().any(|id| stacked_on(nodes, *id).is_some()) {
        merge_stacked(nodes, &models);
    }
    merge_overlapping(nodes, &models);
    fill_buckets(nodes)
}

fn add_logged_details(trace: &Trace, node: &mut Node) {
    if trace.log_count() > 0 {
        let logs = trace.logs(trace.span(node.span).id).iter();
        LoggedUsage::complete_all(logs.map(|log| log.details), &mut node.usage, node.shape);
    }
}

/// The model span above this one that records the same request.
fn stacked_on(nodes: &Nodes, id: NodeId) -> Option<NodeId> {
    let inner = &nodes[id];
    inner.host.filter(|host| {
        let outer = &nodes[*host];
        outer.kind == inner.kind && !outer.shape.is(Flags::MIRROR) && {
            let ids = [outer, inner].map(|node| node.fingerprint);
            ids.contains(&0) || ids[0] == ids[1] || outer.usage.tokens() == inner.usage.tokens()
        }
    })
}

/// The innermost spans are the requests. An outer one takes a request's place if only it has the usage.
fn merge_stacked(nodes: &mut Nodes, models: &[NodeId]) {
    #[derive(Clone, Copy, Default)]
    struct Inside {
        /// The latest request, preferring one with usage.
        request: Option<NodeId>,
        with_usage: u32,
    }
    let outers: Vec<_> = models.iter().map(|id| stacked_on(nodes, *id)).collect();
    let mut inside = vec![Inside::default(); nodes.ids().len()];
    for (&id, outer) in models.iter().zip(outers).rev() {
        let (mut found, usage) = (inside[id as usize], nodes[id].usage);
        match found.request {
            Some(request) if found.with_usage > 0 || usage.is_zero() => {
                if found.with_usage == 1 {
                    nodes[request].usage.pool(usage);
                }
                mark_duplicate(nodes, id, request);
            }
            request => {
                request
                    .into_iter()
                    .for_each(|request| mark_duplicate(nodes, request, id));
                found = Inside {
                    request: Some(id),
                    with_usage: u32::from(!usage.is_zero()),
                };
            }
        }
        if let Some(above) = outer.map(|outer| &mut inside[outer as usize]) {
            if above.request.is_none() || above.with_usage == 0 && found.with_usage > 0 {
                above.request = found.request;
            }
            above.with_usage += found.with_usage;
        }
    }
}

/// Two instrumentations that do not see each other's context record a request side by side.
fn merge_overlapping(nodes: &mut Nodes, models: &[NodeId]) {
    let requests = models
        .iter()
        .filter(|id| nodes[**id].is_request)
        .map(|id| (nodes[*id].fingerprint, *id));
    let mut requests: SmallVec<_, 16> = requests.filter(|(response, _)| *response != 0).collect();
    requests.sort_unstable();
    for alike in requests
        .chunk_by_mut(|a, b| a.0 == b.0)
        .filter(|alike| alike.len() > 1)
    {
        alike.sort_unstable_by_key(|(_, id)| (nodes[*id].usage.tokens(), nodes[*id].start, *id));
        let mut kept = alike[0].1;
        for &(_, id) in &alike[1..] {
            let (first, next) = (&nodes[kept], &nodes[id]);
            if first.usage.tokens() != next.usage.tokens()
                || next.start >= first.end && next.start != first.start
            {
                kept = id;
                continue;
            }
            let dropped = if first.is_quarantined {
                std::mem::replace(&mut kept, id)
            } else {
                id
            };
            let usage = nodes[dropped].usage;
            nodes[kept].usage.pool(usage);
            mark_duplicate(nodes, dropped, kept);
        }
    }
}

fn mark_duplicate(nodes: &mut Nodes, id: NodeId, request: NodeId) {
    let node = &mut nodes[id];
    (node.is_request, node.twin_of) = (false, Some(request));
    node.bucket = (!node.usage.is_zero()).then_some(Bucket::Duplicate);
}

fn fill_buckets(nodes: &mut Nodes) -> Vec<Below> {
    let plus = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
    let mut below = vec![Below::default(); nodes.ids().len()];
    for id in nodes.ids().rev() {
        let (node, mut sums) = (&mut nodes[id], below[id as usize]);
        if !node.usage.is_zero() && node.bucket.is_none() {
            let own = node.usage.tokens();
            // An agent that runs at the provider has no model spans, but its local tools may have.
            let is_hosted = node.kind == Kind::Agent
                && sums.outside_tools == [0; 2]
                && sums.all[0] + sums.all[1] < own[0] + own[1];
            if sums.has_usage && !node.kind.is_model() && !is_hosted {
                node.bucket = Some(Bucket::RollUp);
            } else {
                node.bucket = Some(if node.is_quarantined {
                    Bucket::Held
                } else {
                    Bucket::Counted
                });
                sums = Below {
                    all: plus(sums.all, own),
                    outside_tools: plus(sums.outside_tools, own),
                    has_usage: true,
                };
            }
        } else if node.bucket.is_some()
            && node
                .twin_of
                .is_some_and(|request| !(id..node.after).contains(&request))
        {
            // Its request is elsewhere, but a roll-up above this record includes it all the same.
            let own = node.usage.tokens();
            sums = Below {
                all: plus(sums.all, own),
                outside_tools: plus(sums.outside_tools, own),
                has_usage: true,
            };
        }
        if let Some(above) = node
            .parent
            .map(|parent| &mut below[parent as usize])
            .filter(|_| sums.has_usage)
        {
            let outside = if node.kind == Kind::Tool {
                [0; 2]
            } else {
                sums.outside_tools
            };
            *above = Below {
                all: plus(above.all, sums.all),
                outside_tools: plus(above.outside_tools, outside),
                has_usage: true,
            };
        }
    }
    below
}
