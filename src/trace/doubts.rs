//! Compares the counted tokens with whatever else the spans state: totals, costs, and usage under unknown keys.

use foldhash::HashSet;

use super::preorder::Nodes;
use super::tokens::{Below, RequestSums, Tokens};
use super::{Bucket, Node, Trace};
use crate::dialect::{Billing, Emitter, Flags, Kind, Usage};

/// A stated cost may exceed its parts by one part in this many, for rounding.
const COST_TOLERANCE: u64 = 100;

/// Two records of one request may differ by this many tokens, as they do where one counts a stream's chunks.
const TOKEN_TOLERANCE: u64 = 4;

/// A span with neither has nothing to check. Usage under unknown keys is part of its billing.
const STATES_MORE: Flags = Flags::TOTAL_UNREACHED.union(Flags::HAS_BILLING);

/// Something on a span that the counted tokens do not account for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Token counts under keys that no dialect reads.
    UnreadUsage,
    StatedTotal,
    StatedCost,
    /// A model span has more tokens than the spans of its requests, which lie inside it.
    OuterUsage,
    /// A log record has tokens that no request has. It names this span, or one that is not in the input.
    LoggedUsage,
}

/// The costs that the requests below a node state.
#[derive(Clone, Copy, Default)]
struct StatedCosts {
    sum: u64,
    /// Some request states none.
    is_partial: bool,
}

struct Evidence<'a> {
    nodes: &'a Nodes,
    requests: RequestSums,
    /// The emitters some of whose usage is read.
    understood: HashSet<Emitter>,
}

/// Sets each node's doubt. Buckets must be known by now.
pub fn find(trace: &Trace, nodes: &mut Nodes, belows: &[Below]) {
    for id in nodes.ids() {
        let node = &nodes[id];
        if let Some(request) = node.twin_of
            && node.kind.is_model()
            && nodes.subtree(id).contains(&request)
            && exceeds(node.usage, belows[id as usize].all)
        {
            nodes[id].doubt = Some(Doubt::OuterUsage);
        }
    }
    check_statements(trace, nodes, belows);
}

pub(super) fn exceeds(outer: Usage, [input, output]: Tokens) -> bool {
    let more_input = u64::from(outer.input).saturating_sub(input);
    let more_output = u64::from(outer.output).saturating_sub(output);
    // Wrappers often add the cache to an input that has it already.
    let [read, write] = [outer.cache_read, outer.cache_write].map(u64::from);
    let is_cache_again = [read, write, read + write].contains(&more_input);
    more_input > TOKEN_TOLERANCE && !is_cache_again || more_output > TOKEN_TOLERANCE
}

fn check_statements(trace: &Trace, nodes: &mut Nodes, belows: &[Below]) {
    if !nodes.any_is(STATES_MORE) {
        return;
    }
    let with_usage = nodes.iter().filter(|node| !node.usage.is_zero());
    let evidence = Evidence {
        nodes,
        requests: RequestSums::of(nodes),
        understood: with_usage.map(|node| node.class.emitter).collect(),
    };
    let mut costs = vec![StatedCosts::default(); nodes.ids().len()];
    let mut doubts = Vec::new();
    for id in nodes.ids().rev() {
        let node = &nodes[id];
        let billing = trace.billing(trace.span(node.span));
        let mut cost = costs[id as usize];
        if node.class.flags.intersects(STATES_MORE)
            && let Some(doubt) = evidence.doubt(node, &billing, belows[id as usize], cost)
        {
            doubts.push((id, doubt));
        }
        if node.bucket == Some(Bucket::Counted) || node.is_counted_elsewhere {
            cost.sum = cost.sum.saturating_add(billing.stated_cost.unwrap_or(0));
            cost.is_partial |= billing.stated_cost.is_none();
        }
        if let Some(parent) = node.parent {
            let above = &mut costs[parent as usize];
            above.sum = above.sum.saturating_add(cost.sum);
            above.is_partial |= cost.is_partial;
        }
    }
    for (id, doubt) in doubts {
        nodes[id].doubt = Some(doubt);
    }
}

impl Evidence<'_> {
    fn doubt(
        &self,
        node: &Node,
        billing: &Billing,
        below: Below,
        costs: StatedCosts,
    ) -> Option<Doubt> {
        if node.is_counted_elsewhere
            || node
                .class
                .flags
                .intersects(Flags::MIRROR | Flags::RUNNING_TOTAL)
        {
            return None;
        }
        // A twin is explained by its request, and so is a part of a request, such as its HTTP exchange.
        let request = node.twin_of.or(node.nearest_work).map(|id| &self.nodes[id]);
        let around = request
            .filter(|request| request.kind.is_model())
            .map(|request| request.usage);
        let known = [
            node.usage.tokens(),
            below.all,
            around.unwrap_or_default().tokens(),
        ];
        let known = known
            .into_iter()
            .map(|[input, output]| input + output)
            .fold(0, u64::max);

        if node.class.unread_usage.is_some() && known == 0 && !self.is_echo(node, billing) {
            return Some(Doubt::UnreadUsage);
        }
        if node.class.is(Flags::TOTAL_UNREACHED) {
            let stated = u64::from(billing.stated_total);
            let is_repeated = !node.is_request && self.requests.has_total(node, stated);
            if stated == 0 || stated > known && !is_repeated {
                return Some(Doubt::StatedTotal);
            }
        }
        // Where there are tokens, they are the better check.
        let stated = billing.stated_cost?;
        if node.kind.is_model() || !node.usage.is_zero() || costs.is_partial {
            return None;
        }
        let is_of_requests_beside =
            costs.sum == 0 && (known > 0 || self.requests.of_turn(node.turn) != [0; 2]);
        (stated - stated / COST_TOLERANCE > costs.sum && !is_of_requests_beside)
            .then_some(Doubt::StatedCost)
    }

    /// Chains and tools pass responses on, usage and all, and a history holds those of earlier turns.
    fn is_echo(&self, node: &Node, billing: &Billing) -> bool {
        let is_declared_otherwise = !node.kind.is_model() && node.kind != Kind::Undeclared;
        let unread = billing.unread.map(u64::from);
        is_declared_otherwise && self.understood.contains(&node.class.emitter)
            || unread != [0; 2] && self.requests.has_total(node, unread[0] + unread[1])
    }
}

#[cfg(test)]
mod tests {
    use super::Doubt::{self, OuterUsage, StatedCost, StatedTotal, UnreadUsage};
    use crate::trace::sketch;

    fn doubts(sketch: &str) -> Vec<Doubt> {
        let nodes = sketch::analysis(sketch).nodes;
        nodes.iter().filter_map(|node| node.doubt).collect()
    }

    #[test]
    fn a_total_that_its_parts_do_not_reach() {
        let sketch = "
            invoke_agent 0-900
              chat 10-100 tokens=100/10 gen_ai.usage.total_tokens=500";
        assert_eq!(doubts(sketch), [StatedTotal]);
    }

    #[test]
    fn a_total_that_the_requests_below_reach() {
        let sketch = "
            invoke_agent 0-900 gen_ai.usage.total_tokens=110
              chat 10-100 tokens=100/10";
        assert_eq!(doubts(sketch), []);
    }

    #[test]
    fn a_cost_with_no_request() {
        let sketch = "
            invoke_agent 0-900 gen_ai.usage.cost=0.5";
        assert_eq!(doubts(sketch), [StatedCost]);
    }

    #[test]
    fn a_cost_that_the_requests_below_reach() {
        let sketch = "
            invoke_agent 0-900 gen_ai.usage.cost=0.5
              chat 10-100 tokens=100/10 gen_ai.usage.cost=0.2
              chat 110-200 tokens=150/10 gen_ai.usage.cost=0.3";
        assert_eq!(doubts(sketch), []);
    }

    #[test]
    fn usage_under_unknown_keys() {
        let sketch = "
            invoke_agent 0-900
              POST 10-100 acme.prompt_tokens=100 acme.completion_tokens=10";
        assert_eq!(doubts(sketch), [UnreadUsage]);
    }

    #[test]
    fn unknown_keys_that_repeat_a_request() {
        let sketch = "
            invoke_agent 0-900
              chat 10-100 tokens=100/10
              POST 110-111 acme.prompt_tokens=100 acme.completion_tokens=10";
        assert_eq!(doubts(sketch), []);
    }

    #[test]
    fn a_model_span_with_more_tokens_than_the_requests_inside_it() {
        let sketch = "
            chat 0-900 scope=a tokens=250/30
              chat 10-100 scope=b tokens=100/10";
        assert_eq!(doubts(sketch), [OuterUsage]);
    }

    #[test]
    fn an_outer_twin_that_is_off_by_one() {
        let sketch = "
            chat 0-900 scope=a tokens=100/11
              chat 10-100 scope=b tokens=100/10";
        assert_eq!(doubts(sketch), []);
    }
}
