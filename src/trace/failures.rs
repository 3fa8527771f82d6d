//! Tells where each error began, and whether later work made it good.
//!
//! An exception marks every span that it passes on its way up. The innermost is its *origin*, and the
//! one that is counted.

use foldhash::HashMap;

use super::calls::Calls;
use super::preorder::Nodes;
use super::{Node, NodeId, Outcome};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::dialect::{Flags, Kind};

/// Of an attempt, a request or an agent that failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Failure {
    /// The failed span below whose error this one passes on. `None` at the origin.
    pub cause: Option<NodeId>,
    pub is_recovered: bool,
}

/// What a span has below it.
#[derive(Clone, Copy, Default)]
struct Inside {
    /// The failure that ended last, of those that no span in between has caught.
    uncaught: Option<NodeId>,
    /// When the latest piece of work began.
    last_start: Nanos,
}

/// Work that is done again has the same task.
#[derive(PartialEq, Eq, Hash)]
enum Undertaking {
    /// A tool, and the digest of its arguments.
    Tool(Name, u64),
    /// A kind of request, and the agent that makes it.
    Request(Kind, Option<NodeId>),
    Agent(&'static str),
}

/// Sets each node's failure. Requests and calls must be known by now.
pub fn find(nodes: &mut Nodes, calls: &Calls) {
    if !nodes.any_is(Flags::FAILED) {
        return;
    }
    for id in nodes.ids() {
        if let Some(failed) = failed_work(nodes, id) {
            nodes[failed].failure = Some(Failure::default());
        }
    }
    for attempt in &calls.attempts {
        if attempt.outcome == Outcome::Failed {
            nodes[attempt.node].failure = Some(Failure::default());
        }
    }
    find_causes(nodes);
    find_recoveries(nodes, calls);
}

/// The request or agent that a span shows to have failed.
fn failed_work(nodes: &Nodes, id: NodeId) -> Option<NodeId> {
    let node = &nodes[id];
    if !node.class.is(Flags::FAILED) || node.call.is_some() {
        return None;
    }
    let work = match node.twin_of {
        // A stream may break, or an answer be refused, where only one of the twins sees it.
        Some(request) if node.kind.is_model() && node.end >= nodes[request].end => request,
        _ => id,
    };
    is_work(&nodes[work]).then_some(work)
}

/// Whether this is the one span that stands for an attempt, a request or an agent's run.
fn is_work(node: &Node) -> bool {
    node.call.is_some() || node.is_request || matches!(node.kind, Kind::Agent | Kind::Workflow)
}

/// A failure below is the cause only if no work began after it: otherwise it was caught.
fn find_causes(nodes: &mut Nodes) {
    let mut insides = vec![Inside::default(); nodes.ids().len()];
    for id in nodes.ids().rev() {
        let mut inside = insides[id as usize];
        let node = &nodes[id];
        let (parent, has_failed) = (node.parent, node.failure.is_some());
        let cause = inside.uncaught.filter(|below| {
            let is_own_retry = node.call.is_some() && node.call == nodes[*below].call;
            nodes[*below].end >= inside.last_start && !is_own_retry
        });
        if is_work(node) {
            inside.uncaught = has_failed.then_some(id);
            inside.last_start = inside.last_start.max(node.start);
        }
        if let Some(failure) = &mut nodes[id].failure {
            failure.cause = cause;
        }
        if let Some(parent) = parent {
            let above = &mut insides[parent as usize];
            let candidates = above.uncaught.into_iter().chain(inside.uncaught);
            above.uncaught = candidates.max_by_key(|failed| nodes[*failed].end);
            above.last_start = above.last_start.max(inside.last_start);
        }
    }
}

fn find_recoveries(nodes: &mut Nodes, calls: &Calls) {
    let mut work = Vec::new();
    for attempt in &calls.attempts {
        let task = Undertaking::Tool(attempt.tool, attempt.arguments);
        work.push((attempt.node, task, attempt.outcome == Outcome::Succeeded));
    }
    for id in nodes.ids() {
        let node = &nodes[id];
        let task = match node.kind {
            Kind::Agent | Kind::Workflow => Undertaking::Agent(node.class.label()),
            kind if node.is_request => Undertaking::Request(kind, node.nearest_agent),
            _ => continue,
        };
        work.push((id, task, node.failure.is_none()));
    }
    let mut last_success = HashMap::default();
    for (id, task, _) in work.iter().filter(|(.., has_succeeded)| *has_succeeded) {
        let began = (nodes[*id].start, *id);
        let latest = last_success.entry((nodes[*id].turn, task)).or_insert(began);
        *latest = began.max(*latest);
    }
    for (id, task, _) in &work {
        let node = &nodes[*id];
        let is_done_again = last_success
            .get(&(node.turn, task))
            .is_some_and(|began| *began > (node.end, *id));
        let is_retried = node.call.is_some_and(|call| {
            let last = &calls.attempts[calls.calls[call as usize].attempts.end - 1];
            last.outcome == Outcome::Succeeded
        });
        if let Some(failure) = &mut nodes[*id].failure {
            failure.is_recovered = is_done_again || is_retried;
        }
    }
    // Making good the span that an error reached makes good the error.
    for id in nodes.ids() {
        if let Some(failure) = nodes[id].failure
            && let Some(cause) = failure.cause
            && let Some(below) = &mut nodes[cause].failure
        {
            below.is_recovered |= failure.is_recovered;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::trace::{NodeId, sketch};

    /// Where each error began, and whether it was made good.
    fn errors(sketch: &str) -> Vec<(NodeId, bool)> {
        let analysis = sketch::analysis(sketch);
        let origins = analysis.members(0).filter(|node| node.is_failure());
        origins.map(|node| (node.id, node.is_recovered())).collect()
    }

    #[test]
    fn an_error_counts_where_it_began() {
        let sketch = "
            invoke_agent 0-900 error=429
              execute_tool 10-800 error=429
                invoke_agent 20-700 error=429
                  chat 30-600 error=429";
        assert_eq!(errors(sketch), [(3, false)]);
    }

    #[test]
    fn an_error_that_was_caught_is_not_the_cause_of_a_later_one() {
        let sketch = "
            invoke_agent 0-900 error=limit
              execute_tool 10-100 error=timeout
              chat 110-200";
        assert_eq!(errors(sketch), [(0, false), (1, false)]);
    }

    #[test]
    fn parallel_errors_count_each() {
        let sketch = "
            invoke_agent 0-900 error=timeout
              execute_tool 10-100 tool=a error=timeout
              execute_tool 11-120 tool=b error=timeout";
        assert_eq!(errors(sketch), [(1, false), (2, false)]);
    }

    #[test]
    fn a_new_call_with_the_same_arguments_recovers() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-100 tool=a call=k1 arguments=1 error=timeout
              execute_tool 11-400 tool=b call=k2
              chat 410-500
              execute_tool 510-600 tool=a call=k3 arguments=1";
        assert_eq!(errors(sketch), [(1, true)]);
    }

    #[test]
    fn other_arguments_do_not_recover() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-100 tool=a arguments=1 error=timeout
              execute_tool 510-600 tool=a arguments=2";
        assert_eq!(errors(sketch), [(1, false)]);
    }

    #[test]
    fn a_call_that_ran_beside_it_does_not_recover() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-100 tool=a error=timeout
              execute_tool 11-200 tool=a";
        assert_eq!(errors(sketch), [(1, false)]);
    }

    #[test]
    fn a_retry_that_fails_does_not_recover() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-100 tool=a call=k1 error=timeout
              execute_tool 110-200 tool=a call=k1 error=timeout";
        assert_eq!(errors(sketch), [(1, false), (2, false)]);
    }

    #[test]
    fn a_request_is_recovered_whatever_ran_beside_it() {
        let sketch = "
            invoke_agent 0-900
              chat 10-100 error=429
              execute_tool 50-300
              chat 110-200";
        assert_eq!(errors(sketch), [(1, true)]);
    }

    #[test]
    fn retrying_a_tool_recovers_the_error_inside_it() {
        let sketch = "
            invoke_agent 0-900
              execute_tool 10-100 tool=a call=k1 error=429
                invoke_agent 20-90 error=429
                  chat 30-80 error=429
              execute_tool 110-200 tool=a call=k1";
        assert_eq!(errors(sketch), [(3, true)]);
    }

    #[test]
    fn an_error_that_only_the_outer_twin_saw_is_its_requests() {
        let sketch = "
            chat 0-900 scope=a error=parse
              chat 10-800 scope=b tokens=100/10";
        assert_eq!(errors(sketch), [(1, false)]);
    }
}
