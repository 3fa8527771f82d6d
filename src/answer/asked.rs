//! The calls that a response asked for and that have no span, as where only the model's SDK is traced.

use std::sync::Arc;

use serde_json::Value as Json;

use super::content::Content;
use super::{CallAnswer, CallSpans, Time, agent_of};
use crate::base::intern::Name;
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, NodeId, NodeRef};

/// What [`CallAnswer::only_in`] says of such a call.
const MESSAGES: &str = "messages";

pub struct AskedCall {
    pub request: NodeId,
    pub id: String,
    pub tool: Name,
    pub arguments: Json,
}

impl AskedCall {
    /// Those of a turn. A tool that has a span anywhere in the turn is taken to be traced.
    pub fn all_in(turn: &Turn, store: &Store) -> Result<Vec<Self>, Gone> {
        let analysis = turn.analysis();
        let requests = analysis
            .members(turn.index)
            .filter(|node| node.is_request && node.kind == Kind::Inference);
        let mut found = Vec::new();
        if !may_lack_spans(&analysis, turn, requests.clone()) {
            return Ok(found);
        }
        for request in requests {
            for (id, tool, arguments) in Content::recent(request, store)?.calls() {
                let mut traced = analysis.calls(turn.index);
                if !traced.any(|call| call.tool.as_str() == tool) {
                    found.push(Self {
                        request: request.id,
                        id: id.into(),
                        tool: Name::new(tool),
                        arguments: arguments.clone(),
                    });
                }
            }
        }
        Ok(found)
    }

    /// It stands at the span of its request, and begins when that ends.
    pub fn answer(self, turn: &Arc<Turn>) -> CallAnswer {
        let analysis = turn.analysis();
        let request = analysis.node(self.request);
        CallAnswer {
            id: Some(self.id).filter(|id| !id.is_empty()),
            tool: Some(self.tool.as_str()),
            attempts: 1,
            outcome: None,
            only_in: Some(MESSAGES),
            spans: Some(CallSpans {
                first: (turn.clone(), self.request),
                last: (turn.clone(), self.request),
                span_id: request.span().id,
                agent: agent_of(request),
                set: 0,
                is_ordered: false,
                start: Time::of(request.end),
                duration_ms: Some(0.0),
                arguments: 0,
            }),
        }
    }
}

impl CallAnswer {
    /// Whether only a response's message tells of it.
    pub fn is_only_asked(&self) -> bool {
        self.only_in == Some(MESSAGES)
    }
}

/// This spares reading the responses of a turn that has a span for each call.
fn may_lack_spans<'a>(
    analysis: &Analysis,
    turn: &Turn,
    requests: impl Iterator<Item = NodeRef<'a>>,
) -> bool {
    let traced = analysis.calls(turn.index).count();
    let asked: usize = requests
        .map(|request| usize::from(request.class.calls_asked))
        .sum();
    traced == 0 || asked > traced
}
