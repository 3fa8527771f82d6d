//! What other traces show of a trace's requests. `conversation` finds it out, and it is applied here.

use super::preorder::Nodes;
use super::requests::mark_repeated;
use super::{Bucket, NodeId, Trace};
use crate::dialect::{Billing, SpanClass, Usage};
use crate::ingest::format::SpanId;

/// Of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TwinVerdict {
    pub span: SpanId,
    /// Its twin in another trace is the one that counts.
    pub is_counted_elsewhere: bool,
    pub is_probable_duplicate: bool,
    /// With what only other traces show.
    pub usage: Usage,
    pub remote_twin: Option<RemoteTwin>,
}

/// What a request's twin in another trace says of its price.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteTwin {
    pub class: SpanClass,
    pub billing: Option<Box<Billing>>,
}

impl TwinVerdict {
    /// For a request that has no twin.
    pub fn alone(span: SpanId, usage: Usage) -> Self {
        Self {
            span,
            is_counted_elsewhere: false,
            is_probable_duplicate: false,
            usage,
            remote_twin: None,
        }
    }
}

/// Requests must be known by now, and `verdicts` sorted by span. Returns the remote twins, sorted by their request.
pub(super) fn apply(
    trace: &Trace,
    nodes: &mut Nodes,
    verdicts: &[TwinVerdict],
) -> Vec<(NodeId, RemoteTwin)> {
    let mut remote_twins = Vec::new();
    if verdicts.is_empty() {
        return remote_twins;
    }
    for id in nodes.ids() {
        let request = nodes[id].twin_of.unwrap_or(id);
        let span = trace.span(nodes[request].span).id;
        let Ok(at) = verdicts.binary_search_by_key(&span, |verdict| verdict.span) else {
            continue;
        };
        let verdict = &verdicts[at];
        let node = &mut nodes[id];
        if verdict.is_counted_elsewhere {
            node.is_counted_elsewhere = true;
            node.is_probable_duplicate = false;
            mark_repeated(node, Bucket::Duplicate);
        } else if id == request {
            node.usage = verdict.usage;
            node.is_probable_duplicate |= verdict.is_probable_duplicate;
            remote_twins.extend(verdict.remote_twin.clone().map(|twin| (id, twin)));
        }
    }
    remote_twins
}
