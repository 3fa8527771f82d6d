//! Finds the requests among a trace's model spans. The other model spans are twins or wrappers.

use std::collections::VecDeque;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::preorder::Nodes;
use super::tokens::{minus, running_sums};
use super::{Account, Bucket, Node, NodeId, Trace, match_up};
use crate::base::{Nanos, SECOND};
use crate::dialect::{Flags, Kind, Usage};

/// How many later requests of its parent are tried as the note of one that has no usage.
const SEARCH_LIMIT: usize = 16;
/// No request is answered in less time, so a shorter span only notes what another one brought.
const INSTANT: Nanos = SECOND / 10_000;

/// Quarantine must be known by now.
pub fn find(trace: &Trace, nodes: &mut Nodes) {
    let mut models: SmallVec<NodeId, 16> = SmallVec::new();
    for id in nodes.ids() {
        let node = &mut nodes[id];
        if node.class.is(Flags::MIRROR) {
            mark_repeated(node, Bucket::Duplicate);
        } else if node.kind.is_model() {
            node.is_request = true;
            models.push(id);
            node.usage = trace.with_logged_usage(trace.span(node.span), node.usage);
        }
    }
    let is_nested = nodes.iter().any(|node| {
        (node.kind.is_model() || node.kind == Kind::Agent) && nodes.model_around(node).is_some()
    });
    if is_nested {
        merge_stacked(nodes, &models);
        find_wrappers(nodes, &models);
    }
    if models.iter().any(|id| lacks_usage(&nodes[*id])) {
        merge_notes(nodes, &models);
    }
    let may_have_twins = may_have_twins(nodes, &models);
    if may_have_twins {
        merge_side_by_side(nodes, &models);
    }
    if may_have_twins || is_nested {
        find_loops(nodes, &models);
    }
    point_at_requests(nodes, &models);
    if nodes.any_is(Flags::REMAINDER) {
        assign_remainders(nodes, &models);
    }
}

pub(super) fn mark_repeated(node: &mut Node, bucket: Bucket) {
    node.is_request = false;
    node.bucket = (!node.usage.is_zero()).then_some(bucket);
}

fn mark_twin(nodes: &mut Nodes, id: NodeId, request: NodeId) {
    mark_repeated(&mut nodes[id], Bucket::Duplicate);
    nodes[id].twin_of = Some(request);
}

/// The model span above this one that records the same request.
fn stacked_on(nodes: &Nodes, id: NodeId) -> Option<NodeId> {
    let inner = &nodes[id];
    let outer = &nodes[inner.nearest_work?];
    let ids = [outer.fingerprint, inner.fingerprint];
    let ids_differ = !ids.contains(&0) && ids[0] != ids[1];
    let is_other_request = ids_differ && !outer.usage.is_same_request(inner.usage);
    if outer.kind != inner.kind || outer.class.is(Flags::MIRROR) || is_other_request {
        return None;
    }
    inner.nearest_work
}

/// The innermost spans are the requests. An outer one takes a request's place if only it has the usage.
fn merge_stacked(nodes: &mut Nodes, models: &[NodeId]) {
    #[derive(Clone, Copy, Default)]
    struct Inside {
        /// The latest request, preferring one with usage.
        request: Option<NodeId>,
        with_usage: u32,
    }
    // Before any usage is pooled.
    let outers: Vec<_> = models.iter().map(|id| stacked_on(nodes, *id)).collect();
    let mut insides = vec![Inside::default(); nodes.ids().len()];
    for (&id, outer) in models.iter().zip(outers).rev() {
        let mut inside = insides[id as usize];
        let usage = nodes[id].usage;
        if let Some(request) = inside.request
            && (inside.with_usage > 0 || usage.is_zero())
        {
            if inside.with_usage == 1 {
                nodes[request].usage.pool(usage);
            }
            mark_twin(nodes, id, request);
        } else {
            if let Some(request) = inside.request {
                mark_twin(nodes, request, id);
            }
            inside = Inside {
                request: Some(id),
                with_usage: u32::from(!usage.is_zero()),
            };
        }
        if let Some(outer) = outer {
            let above = &mut insides[outer as usize];
            if above.request.is_none() || above.with_usage == 0 && inside.with_usage > 0 {
                above.request = inside.request;
            }
            above.with_usage += inside.with_usage;
        }
    }
}

/// An application may call its whole handler a generation. Such a span is no request: the requests are
/// below it, past an agent, and it states their sum or nothing.
fn find_wrappers(nodes: &mut Nodes, models: &[NodeId]) {
    let wraps_agent = |node: &Node| {
        node.kind == Kind::Agent
            && node
                .nearest_work
                .is_some_and(|above| nodes[above].is_request)
    };
    let mut wrappers: Vec<_> = nodes
        .iter()
        .filter(|node| wraps_agent(node))
        .filter_map(|node| node.nearest_work)
        .collect();
    if wrappers.is_empty() {
        return;
    }
    wrappers.sort_unstable();
    wrappers.dedup();
    let counted = |id: &NodeId| match &nodes[*id] {
        node if node.is_request => node.usage.tokens(),
        _ => [0; 2],
    };
    let sums = running_sums(models.iter().map(counted));
    for id in wrappers {
        let sum_before = |node: NodeId| sums[models.partition_point(|model| *model < node)];
        let below = minus(sum_before(nodes[id].after), sum_before(id + 1));
        let own = nodes[id].usage;
        if below != [0; 2] && (own.is_zero() || own.tokens() == below) {
            mark_repeated(&mut nodes[id], Bucket::RollUp);
        }
    }
}

/// A model span may stand for a whole tool loop whose requests have spans too. It states the sum of those during it.
fn find_loops(nodes: &mut Nodes, models: &[NodeId]) {
    let mut requests = models.to_vec();
    requests.retain(|id| nodes[*id].is_request && !nodes[*id].usage.is_zero());
    requests.sort_by_key(|id| nodes[*id].start);
    let sums = running_sums(requests.iter().map(|id| nodes[*id].usage.tokens()));
    for &id in &requests {
        let node = &nodes[id];
        let first = requests.partition_point(|other| nodes[*other].start < node.start);
        let after = requests.partition_point(|other| nodes[*other].start <= node.end);
        let own = node.usage.tokens();
        let others_during = minus(minus(sums[after], sums[first]), own);
        // With just one other, they may be samples of one prompt.
        if after - first > 2 && others_during == own {
            mark_repeated(&mut nodes[id], Bucket::RollUp);
        }
    }
}

/// A quick look that spares the usual trace: one instrumentation, and no response id twice.
fn may_have_twins(nodes: &Nodes, models: &[NodeId]) -> bool {
    let requests = || {
        models
            .iter()
            .map(|id| &nodes[*id])
            .filter(|node| node.is_request)
    };
    let Some(first) = requests().next() else {
        return false;
    };
    let mut responses: SmallVec<u64, 16> = requests().map(|node| node.fingerprint).collect();
    responses.sort_unstable();
    responses
        .windows(2)
        .any(|pair| pair[0] != 0 && pair[0] == pair[1])
        || requests().any(|node| node.class.emitter != first.class.emitter)
}

/// Two instrumentations that do not see each other's context record a request side by side.
fn merge_side_by_side(nodes: &mut Nodes, models: &[NodeId]) {
    point_at_requests(nodes, models);
    let (ids, accounts) = accounts(nodes);
    for request in match_up(accounts.iter().cloned()) {
        let merit = |at: &&usize| {
            let account = &accounts[**at];
            (
                !account.usage.is_zero(),
                !nodes[ids[**at]].is_quarantined,
                account.reliability(),
            )
        };
        let Some(&best) = request.members.iter().rev().max_by_key(merit) else {
            continue;
        };
        let kept = ids[best];
        nodes[kept].is_probable_duplicate = request.is_probable_duplicate;
        for at in request.members.into_iter().filter(|at| *at != best) {
            nodes[kept].usage.pool(accounts[at].usage);
            mark_twin(nodes, ids[at], kept);
        }
    }
}

/// The requests in preorder, and what all the spans of each say.
pub(super) fn accounts(nodes: &Nodes) -> (Vec<NodeId>, Vec<Account>) {
    let ids: Vec<_> = nodes.ids().filter(|id| nodes[*id].is_request).collect();
    let mut accounts: Vec<_> = ids.iter().map(|id| Account::of(&nodes[*id])).collect();
    for node in nodes.iter() {
        if let Some(Ok(at)) = node.twin_of.map(|request| ids.binary_search(&request)) {
            // A span around several requests has the usage of them all, so only its names are taken.
            let mut twin = Account::of(node);
            twin.usage = Usage::default();
            accounts[at].absorb(&twin);
        }
    }
    (ids, accounts)
}

fn lacks_usage(node: &Node) -> bool {
    node.is_request && node.usage.is_zero() && !node.class.is(Flags::FAILED)
}

/// A span around a stream often ends before the usage is known. A *note* has it: a later sibling of no length.
fn merge_notes(nodes: &mut Nodes, models: &[NodeId]) {
    let mut notes: HashMap<NodeId, VecDeque<NodeId>> = HashMap::default();
    for &id in models {
        let node = &nodes[id];
        let is_note = node.is_request && !node.usage.is_zero() && node.end - node.start < INSTANT;
        if is_note && let Some(parent) = node.parent {
            notes.entry(parent).or_default().push_back(id);
        }
    }
    for &id in models {
        let stream = &nodes[id];
        if !lacks_usage(stream) || stream.end - stream.start < INSTANT {
            continue;
        }
        let Some(notes) = stream.parent.and_then(|parent| notes.get_mut(&parent)) else {
            continue;
        };
        while notes.pop_front_if(|note| *note < id).is_some() {}
        let account = Account::of(stream);
        let is_its_note = |note: &NodeId| {
            nodes[*note].start >= stream.end && account.is_compatible(&Account::of(&nodes[*note]))
        };
        let place = notes.iter().take(SEARCH_LIMIT).position(is_its_note);
        if let Some(note) = place.and_then(|place| notes.remove(place)) {
            mark_twin(nodes, id, note);
        }
    }
}

/// A twin may have been merged into a span that was merged in its turn.
fn point_at_requests(nodes: &mut Nodes, models: &[NodeId]) {
    for &id in models {
        let mut request = id;
        while let Some(next) = nodes[request].twin_of {
            request = next;
        }
        let mut twin = id;
        while twin != request {
            twin = nodes[twin].twin_of.replace(request).unwrap_or(request);
        }
    }
}

/// A request that only its agent's roll-up includes has what that states beyond the agent's other requests.
fn assign_remainders(nodes: &mut Nodes, models: &[NodeId]) {
    let mut rests: HashMap<NodeId, Usage> = HashMap::default();
    for node in models.iter().map(|id| &nodes[*id]) {
        if node.is_request
            && let Some(agent) = node.nearest_agent
        {
            let rest = rests.entry(agent).or_insert(nodes[agent].usage);
            *rest = Usage {
                input: rest.input.saturating_sub(node.usage.input),
                output: rest.output.saturating_sub(node.usage.output),
                cache_read: rest.cache_read.saturating_sub(node.usage.cache_read),
                cache_write: rest.cache_write.saturating_sub(node.usage.cache_write),
            };
        }
    }
    for &id in models {
        let node = &mut nodes[id];
        if node.class.is(Flags::REMAINDER)
            && lacks_usage(node)
            && let Some(rest) = node.nearest_agent.and_then(|agent| rests.remove(&agent))
        {
            node.usage = rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::trace::{Bucket, sketch};

    /// The requests, their input and output, and how many are probable duplicates.
    fn counted(sketch: &str) -> (usize, [u32; 2], usize) {
        let nodes = sketch::analysis(sketch).nodes;
        let counted = || {
            nodes
                .iter()
                .filter(|node| node.bucket == Some(Bucket::Counted))
        };
        let input = counted().map(|node| node.usage.input).sum();
        let output = counted().map(|node| node.usage.output).sum();
        let requests = nodes.iter().filter(|node| node.is_request).count();
        let flagged = nodes
            .iter()
            .filter(|node| node.is_probable_duplicate)
            .count();
        (requests, [input, output], flagged)
    }

    #[test]
    fn of_siblings_with_one_response_id_the_inner_counts() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a id=r1 tokens=100/11
              chat 12-499 scope=b id=r1 tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn a_twin_may_follow_a_moment_later() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 id=r1 tokens=100/10
              chat 501-501 id=r1 tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn a_response_id_that_comes_later_counts_and_is_flagged() {
        let sketch = "
            invoke_agent 0-9000
              chat 10-500 id=r1 tokens=100/10
              chat 5000-5001 id=r1 tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 20], 1));
    }

    #[test]
    fn equal_usage_from_two_scopes_is_one_request() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a model=gpt-4o tokens=100/10
              chat 12-499 scope=b model=gpt-4o-2024-08-06 id=r1 tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn parallel_samples_from_one_scope_all_count() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a tokens=100/10
              chat 10-500 scope=a tokens=100/10
              chat 10-500 scope=a tokens=100/10";
        assert_eq!(counted(sketch), (3, [300, 30], 0));
    }

    #[test]
    fn parallel_samples_from_two_scopes_pair_off() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a tokens=100/10
              chat 10-500 scope=a tokens=100/10
              chat 11-499 scope=b id=r1 tokens=100/10
              chat 11-499 scope=b id=r2 tokens=100/10
              chat 11-499 scope=b id=r3 tokens=100/10";
        assert_eq!(counted(sketch), (3, [300, 30], 0));
    }

    #[test]
    fn a_sample_is_no_twin_of_a_stack_that_has_its_scope() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a tokens=100/10
                chat 11-499 scope=b tokens=100/10
              chat 10-500 scope=a tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 20], 0));
    }

    #[test]
    fn differing_response_ids_count_and_are_flagged() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a id=r1 tokens=100/10
              chat 12-499 scope=b id=r2 tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 20], 1));
    }

    #[test]
    fn equal_usage_from_two_processes_counts_and_is_flagged() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a service=shop tokens=100/10
              chat 12-499 scope=b service=desk tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 20], 1));
    }

    #[test]
    fn equal_usage_under_two_model_names_counts_and_is_flagged() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a model=my-deployment tokens=100/10
              chat 12-499 scope=b model=gpt-4o tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 20], 1));
    }

    #[test]
    fn a_deployment_is_the_model_that_answered_for_it() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a model=my-deployment tokens=100/10
              chat 12-499 scope=b model=my-deployment gen_ai.response.model=gpt-4o tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn a_late_span_with_equal_usage_is_flagged_if_it_is_too_brief_for_a_request() {
        let with = |times: &str| {
            counted(&format!(
                "
                invoke_agent 0-9000
                  chat 10-800 scope=a tokens=100/10
                  chat {times} scope=b tokens=100/10"
            ))
        };
        assert_eq!(with("2300-2301"), (2, [200, 20], 1));
        assert_eq!(with("2300-3000"), (2, [200, 20], 0));
    }

    #[test]
    fn a_placeholder_is_no_response_id() {
        for id in [
            "None",
            "null",
            "unknown",
            "0",
            "__fake_id__",
            "0000-0000-0000-0000",
        ] {
            let sketch = format!(
                "
                invoke_agent 0-900
                  chat 10-500 id={id} tokens=100/10
                  chat 11-501 id={id} tokens=100/10"
            );
            assert_eq!(counted(&sketch), (2, [200, 20], 0), "{id}");
        }
    }

    #[test]
    fn samples_with_one_id_and_differing_outputs_count_and_pair_off() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a id=r1 tokens=100/10
              chat 11-500 scope=a id=r1 tokens=100/11
              chat 12-499 scope=b id=r1 tokens=100/10
              chat 13-499 scope=b id=r1 tokens=100/11";
        assert_eq!(counted(sketch), (2, [200, 21], 1));
    }

    #[test]
    fn a_stream_gets_its_usage_from_the_note_after_it() {
        let sketch = "
            invoke_agent 0-9000
              chat 10-200
              chat 7000-7000 id=r1 tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn a_request_with_no_usage_is_no_twin_of_the_next() {
        let sketch = "
            invoke_agent 0-900
              chat 10-200
              chat 201-400 tokens=100/10";
        assert_eq!(counted(sketch), (2, [100, 10], 0));
    }

    #[test]
    fn a_model_span_around_an_agent_is_no_request() {
        let sketch = "
            chat 0-900 tokens=100/10
              invoke_agent 5-800
                chat 10-200 tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn a_request_that_two_scopes_saw_fail_is_one() {
        let sketch = "
            invoke_agent 0-2000
              chat 10-200 scope=a error=529
              chat 11-199 scope=b error=529
              chat 300-500 scope=a error=529
              chat 301-499 scope=b error=529";
        assert_eq!(counted(sketch), (2, [0, 0], 0));
    }

    #[test]
    fn a_failed_try_within_a_request_that_succeeded_is_another() {
        let sketch = "
            invoke_agent 0-2000
              chat 10-900 scope=a tokens=100/10
              chat 11-199 scope=b error=529";
        assert_eq!(counted(sketch), (2, [100, 10], 0));
    }

    #[test]
    fn half_a_usage_is_a_twin_of_the_whole_around_it() {
        let sketch = "
            invoke_agent 0-900
              step 5-600
                chat 10-500 scope=a tokens=100/0
              chat 12-499 scope=b tokens=100/10";
        assert_eq!(counted(sketch), (1, [100, 10], 0));
    }

    #[test]
    fn one_count_in_common_at_one_time_counts_and_is_flagged() {
        let sketch = "
            invoke_agent 0-900
              chat 10-500 scope=a tokens=100/11
              chat 12-499 scope=b tokens=100/10";
        assert_eq!(counted(sketch), (2, [200, 21], 1));
    }

    #[test]
    fn a_long_request_does_not_hide_the_twins_that_come_during_it() {
        let mut sketch = "invoke_agent 0-900000\n  chat 1-899999 scope=a tokens=7/10".to_owned();
        for start in (1..200).map(|round| round * 2000) {
            let end = start + 500;
            sketch += &format!("\n  chat {start}-{end} scope=a tokens=100/10");
            if start > 200_000 {
                sketch += &format!("\n  chat {start}-{end} scope=b tokens=100/10");
            }
        }
        assert_eq!(counted(&sketch), (200, [19907, 2000], 0));
    }

    #[test]
    fn a_loop_with_the_sum_of_the_requests_during_it_is_no_request() {
        let beside = "
            invoke_agent 0-900
              chat 5-800 scope=a tokens=250/30
              chat 10-200 scope=b tokens=100/10
              chat 300-700 scope=b tokens=150/20";
        assert_eq!(counted(beside), (2, [250, 30], 0));
        let around = "
            chat 5-800 id=run tokens=250/30
              chat 10-200 id=r1 tokens=100/10
              chat 300-700 id=r2 tokens=150/20";
        assert_eq!(counted(around), (2, [250, 30], 0));
    }
}
