//! Whether a turn's tool calls have the requests that asked for them.

use super::{Analysis, Bucket, Call, NodeId, NodeRef, Outcome};
use crate::base::Nanos;
use crate::dialect::Kind;

impl Analysis {
    /// The first call that no traced request of a turn can have asked for.
    pub(super) fn unasked_call(&self, turn: u32) -> Option<NodeId> {
        let is_plainly_asked = |call: &&Call| {
            self.attempts(call)[0].round > 0 && enclosing_request(self.node(call.node)).is_none()
        };
        let mut doubtful = self
            .calls(turn)
            .filter(|call| !is_plainly_asked(call))
            .peekable();
        doubtful.peek()?;
        // An agent that runs at the provider states the usage of requests that have no span.
        let is_hosted =
            |node: NodeRef<'_>| !node.kind.is_model() && node.bucket == Some(Bucket::Counted);
        if self.turns[turn as usize].is_running || self.members(turn).any(is_hosted) {
            return None;
        }
        let models = || {
            self.members(turn)
                .filter(|node| node.kind == Kind::Inference)
        };
        let mut starts: Vec<_> = models().map(|node| node.start).collect();
        starts.sort_unstable();
        let requests = models().filter(|node| node.twin_of.is_none()).count();
        let found = doubtful.find(|call| {
            let node = self.node(call.node);
            // A model is asked before a call and after it. One response around the call is only one of the two.
            let is_one_for_two = requests == 1 && enclosing_request(node).is_some();
            let first = starts.partition_point(|start| *start < earliest_ask(node));
            is_one_for_two || starts.get(first).is_none_or(|start| *start > node.start)
        });
        found.map(|call| call.node)
    }

    /// Whether a turn ends while a call is still to be run, as it does to wait for approval.
    pub(super) fn leaves_call_open(&self, turn: u32) -> bool {
        let mut last_call = None;
        for call in self.calls(turn) {
            let last = self.last_attempt(call);
            let is_unanswered = last.outcome != Outcome::Succeeded && last.round == last.rounds;
            if is_unanswered || last.outcome == Outcome::Paused {
                return true;
            }
            last_call = last_call.max(Some(call.start));
        }
        let last_request = self.members(turn).rfind(|node| node.is_request);
        last_request.is_some_and(|request| {
            let asks = |node: NodeRef<'_>| node.class.calls_asked > 0;
            last_call < Some(request.start) && (asks(request) || request.twins().any(asks))
        })
    }
}

/// The model span around a call, unless it is a loop: that has steps inside it, and no one response.
fn enclosing_request(call: NodeRef<'_>) -> Option<NodeRef<'_>> {
    let above = call.analysis.node(call.nearest_work?);
    let is_one_response = call.parent == call.nearest_work || above.fingerprint != 0;
    (above.kind == Kind::Inference && is_one_response).then_some(above)
}

/// The calls of an agent inside a tool are asked for while that tool runs.
fn earliest_ask(call: NodeRef<'_>) -> Nanos {
    let nodes = &call.analysis.nodes;
    match call
        .nearest_agent
        .and_then(|agent| nodes[agent].nearest_agent_or_tool)
    {
        Some(tool) if nodes[tool].kind == Kind::Tool && nodes[tool].start <= call.start => {
            nodes[tool].start
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use crate::trace::{NodeId, sketch};

    fn unasked(sketch: &str) -> Option<NodeId> {
        sketch::analysis(sketch).unasked_call(0)
    }

    #[test]
    fn a_call_before_any_request_is_unasked() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 100-200
              chat 210-400";
        assert_eq!(unasked(sketch), Some(1));
    }

    #[test]
    fn a_call_may_start_while_its_request_streams() {
        let sketch = "
            invoke_agent 0-900
              chat 10-300
                execute_tool 100-200
              chat 310-400";
        assert_eq!(unasked(sketch), None);
    }

    #[test]
    fn one_response_around_a_call_is_one_of_two() {
        let sketch = "
            chat 0-900 tokens=100/10
              execute_tool 100-200";
        assert_eq!(unasked(sketch), Some(1));
    }

    #[test]
    fn a_loop_with_steps_stands_for_all_its_requests() {
        let sketch = "
            chat 0-900 tokens=100/10
              step 10-300
                execute_tool 100-200";
        assert_eq!(unasked(sketch), None);
    }

    #[test]
    fn a_hosted_agent_asks_for_its_calls() {
        let sketch = "
            invoke_agent 0-900 tokens=100/10
              execute_tool 100-200";
        assert_eq!(unasked(sketch), None);
    }

    #[test]
    fn an_agent_inside_a_tool_needs_requests_of_its_own() {
        let sketch = "
            invoke_agent 0-900
              chat 10-100
              execute_tool 110-800 tool=ask
                invoke_agent 120-700
                  execute_tool 300-400 tool=search";
        assert_eq!(unasked(sketch), Some(4));
    }
}
