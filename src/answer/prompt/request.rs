//! A model request's figures, and the thread that it belongs to.

use std::sync::Arc;

use crate::answer::place::Place;
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::conversation::Turn;
use crate::dialect::{ClassFacts, Kind, Usage};
use crate::trace::NodeRef;

/// Equal for the requests and calls of one thread of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thread(u64);

impl Thread {
    pub fn of(span: NodeRef<'_>) -> Self {
        let node = |id| span.analysis.node(id);
        // What starts after the tool above it has ended was only chained to it by mistake.
        let holder = match span.nearest_agent_or_tool.map(node) {
            Some(tool) if tool.kind == Kind::Tool && span.start >= tool.end => {
                span.nearest_agent.map(node)
            }
            other => other,
        };
        Self(match holder {
            Some(nested) if nested.kind == Kind::Tool || nested.nearest_agent_or_tool.is_some() => {
                digest((span.analysis.trace.id, nested.span().id))
            }
            Some(agent) => digest(agent.class.agent_name.map(Name::as_str)),
            None => 0,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub place: Place,
    pub thread: Thread,
    pub class: &'static ClassFacts,
    pub start: Nanos,
    pub end: Nanos,
    pub usage: Usage,
}

impl Request {
    /// A turn's requests for inference, by their start.
    pub fn all_of(turn: &Arc<Turn>) -> Vec<Self> {
        let analysis = turn.analysis();
        let mut requests = Vec::new();
        for node in analysis.members(turn.index) {
            if node.is_request && node.kind == Kind::Inference {
                requests.push(Self {
                    place: Place::new(turn, node.id),
                    thread: Thread::of(node),
                    class: node.class,
                    start: node.start,
                    end: node.end,
                    usage: node.usage,
                });
            }
        }
        requests.sort_by_key(|request| request.start);
        requests
    }

    pub fn model(&self) -> &'static str {
        self.class.model.map_or("an unknown model", Name::as_str)
    }
}
