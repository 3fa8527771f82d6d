//! A call's arguments and result as the requests around it have them: many emitters record
//! messages, and nothing on the tool's own span.

use serde_json::Value as Json;

use super::{Content, Part};
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// Nodes are in the order of time, so a call's requests are within so many nodes of it.
const REACH: usize = 256;

fn is_peer(other: &NodeRef<'_>, node: NodeRef<'_>) -> bool {
    other.is_request
        && other.kind == Kind::Inference
        && other.turn == node.turn
        && other.nearest_agent == node.nearest_agent
}

/// The last request that the same agent made before this span.
pub fn request_before(node: NodeRef<'_>) -> Option<NodeRef<'_>> {
    let earlier = (0..node.id).rev().take(REACH);
    earlier
        .map(|id| node.analysis.node(id))
        .find(|other| is_peer(other, node) && other.start <= node.start)
}

/// The first request that the same agent made after this span.
pub fn request_after(node: NodeRef<'_>) -> Option<NodeRef<'_>> {
    let later = (node.id + 1..node.analysis.nodes.ids().end).take(REACH);
    later
        .map(|id| node.analysis.node(id))
        .find(|other| is_peer(other, node) && other.start >= node.end)
}

pub(super) fn complete(
    content: &mut Content,
    node: NodeRef<'_>,
    store: &Store,
) -> Result<(), Gone> {
    let Some(call) = node.tool_call() else {
        return Ok(());
    };
    let lacks_result = content.result.is_null() && node.analysis.last_attempt(call).node == node.id;
    if content.arguments.is_object() && !lacks_result {
        return Ok(());
    }
    let Some(asker) = request_before(node) else {
        return Ok(());
    };
    let response = Content::recent(asker, store)?;
    if response.is_empty() {
        return Ok(());
    }
    let own_id = node.analysis.call_id(call);
    let asked: Vec<_> = response
        .calls()
        .filter(|(id, name, _)| Some(*id) == own_id || *name == call.tool.as_str())
        .collect();
    let by_id = asked.iter().find(|(id, ..)| Some(*id) == own_id);
    let by_arguments = || {
        asked
            .iter()
            .find(|(.., given)| **given == content.arguments)
    };
    // Of several calls of one tool with no ids, nothing says which this is.
    let only = if asked.len() == 1 {
        asked.first()
    } else {
        None
    };
    let found = by_id.or_else(by_arguments).or(only);
    if let Some((.., arguments)) = found
        && !content.arguments.is_object()
        && !arguments.is_null()
    {
        content.arguments = Json::clone(arguments);
    }
    let id = found.map(|(id, ..)| *id).or(own_id);
    if lacks_result && let (Some(id), Some(next)) = (id, request_after(node)) {
        let next = Content::recent(next, store)?;
        for part in next.new_input().iter().flat_map(|message| &message.parts) {
            if let Part::Result {
                id: answered,
                value,
            } = part
                && answered == id
            {
                content.result = value.clone();
                break;
            }
        }
    }
    Ok(())
}
