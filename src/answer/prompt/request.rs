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
    pub fn of(site: NodeRef<'_>) -> Self {
        let node = |id| site.analysis.site(id);
        // What starts after the tool above it has ended was only chained to it by mistake.
        let holder = match site.within.map(node) {
            Some(tool) if tool.kind == Kind::Tool && site.start >= tool.end => site.agent.map(node),
            other => other,
        };
        Self(match holder {
            Some(nested) if nested.kind == Kind::Tool || nested.within.is_some() => {
                digest((site.analysis.trace.id, nested.span().id))
            }
            Some(agent) => digest(agent.shape.agent_name.map(Name::as_str)),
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
        for site in analysis.members(turn.index) {
            if site.is_request && site.kind == Kind::Inference {
                requests.push(Self {
                    place: Place::new(turn, site.id),
                    thread: Thread::of(site),
                    class: site.shape,
                    start: site.start,
                    end: site.end,
                    usage: site.usage,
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
