//! Puts each span's usage in its bucket, and sums what lies below each span.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::Node;
use super::preorder::Nodes;
use crate::base::Nanos;
use crate::dialect::Kind;

/// How far above a twin the span that also covers its request is looked for.
const DEPTH_LIMIT: usize = 64;

/// Input and output.
pub type Tokens = [u64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bucket {
    /// Part of the provider's bill.
    Counted,
    /// Repeats the usage of requests below it or beside it.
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

/// The tokens below a node, each request once.
#[derive(Clone, Copy, Debug, Default)]
pub struct Below {
    pub all: Tokens,
    pub outside_tools: Tokens,
}

impl Below {
    fn of(tokens: Tokens) -> Self {
        Self {
            all: tokens,
            outside_tools: tokens,
        }
    }

    fn add(&mut self, other: Self) {
        self.all = plus(self.all, other.all);
        self.outside_tools = plus(self.outside_tools, other.outside_tools);
    }
}

fn plus(a: Tokens, b: Tokens) -> Tokens {
    [a[0] + b[0], a[1] + b[1]]
}

pub(super) fn minus(a: Tokens, b: Tokens) -> Tokens {
    [a[0] - b[0], a[1] - b[1]]
}

/// The sum of the items before each, and then that of them all.
pub(super) fn running_sums(items: impl Iterator<Item = Tokens>) -> Vec<Tokens> {
    let mut sums = vec![[0; 2]];
    for (at, tokens) in items.enumerate() {
        sums.push(plus(sums[at], tokens));
    }
    sums
}

/// Requests and turns must be known by now.
pub fn count(nodes: &mut Nodes) -> Vec<Below> {
    let mut belows = vec![Below::default(); nodes.ids().len()];
    let requests = OnceCell::new();
    for id in nodes.ids().rev() {
        let node = &nodes[id];
        let own = node.usage.tokens();
        // What this node and those below it bring to the node above.
        let mut sums = belows[id as usize];
        if node.bucket.is_none() && own != [0; 2] {
            let bucket = if let Some(parts) = repeated_by(node, sums, nodes, &requests) {
                belows[id as usize] = parts;
                Bucket::RollUp
            } else {
                sums.add(Below::of(own));
                if node.is_quarantined {
                    Bucket::Held
                } else {
                    Bucket::Counted
                }
            };
            nodes[id].bucket = Some(bucket);
        } else if node.bucket == Some(Bucket::RollUp) {
            // A model span is one only if it equals its parts.
            belows[id as usize] = Below::of(own);
        } else if node.is_counted_elsewhere && node.stands_for_request() {
            sums.add(Below::of(own));
        }
        let node = &nodes[id];
        if let Some(parent) = node.parent {
            if node.kind == Kind::Tool {
                sums.outside_tools = [0; 2];
            }
            belows[parent as usize].add(sums);
        }
    }
    add_twins(nodes, &mut belows);
    belows
}

/// The tokens of the requests that a span repeats, if it is a roll-up.
#[inline]
fn repeated_by(
    node: &Node,
    below: Below,
    nodes: &Nodes,
    requests: &OnceCell<RequestSums>,
) -> Option<Below> {
    let own = node.usage.tokens();
    if node.kind.is_model() {
        return None;
    }
    if own[0] <= below.all[0] && own[1] <= below.all[1] {
        return Some(below);
    }
    if requests
        .get_or_init(|| RequestSums::of(nodes))
        .has_tokens(node, own)
    {
        return Some(Below::of(own));
    }
    if below.all != [0; 2] {
        return (!is_hosted(node, below)).then_some(below);
    }
    // The steps of a model span that is a whole loop, or its exchange with the provider.
    let is_part = matches!(node.kind, Kind::Structure | Kind::Undeclared);
    let whole = nodes.model_around(node)?.usage;
    (is_part && !whole.is_zero()).then(|| Below::of(whole.tokens()))
}

/// An agent that runs at the provider has no model spans, but its local tools may have.
fn is_hosted(node: &Node, below: Below) -> bool {
    let own = node.usage.tokens();
    node.kind == Kind::Agent
        && below.outside_tools == [0; 2]
        && below.all[0] + below.all[1] < own[0] + own[1]
}

/// A roll-up above a twin includes its request, even where the span that counts lies in another branch.
fn add_twins(nodes: &mut Nodes, belows: &mut [Below]) {
    let mut credited = HashSet::default();
    for id in nodes.ids() {
        let Some(request) = nodes[id].twin_of else {
            continue;
        };
        let tokens = nodes[request].usage.tokens();
        let mut above = nodes[id].parent;
        for _ in 0..DEPTH_LIMIT {
            let Some(ancestor) = above else { break };
            if nodes.subtree(ancestor).contains(&request) || !credited.insert((ancestor, request)) {
                break;
            }
            belows[ancestor as usize].add(Below::of(tokens));
            let node = &mut nodes[ancestor];
            if !node.kind.is_model() && node.bucket.is_some() && tokens != [0; 2] {
                node.bucket = Some(Bucket::RollUp);
            }
            above = node.parent;
        }
    }
}

/// The usage of a trace's requests, arranged to tell whether some other span only repeats it.
pub(super) struct RequestSums {
    /// The turn and start of each request, sorted.
    starts: Vec<(u32, Nanos)>,
    /// The running sums of their tokens.
    sums: Vec<Tokens>,
    /// The turn of each, the sum of its input and output, and the two apart. Sorted.
    each: Vec<(u32, u64, Tokens)>,
}

impl RequestSums {
    pub fn of(nodes: &Nodes) -> Self {
        let mut found: Vec<_> = nodes
            .iter()
            .filter(|node| node.stands_for_request())
            .collect();
        found.sort_by_key(|node| (node.turn, node.start));
        let by_size = |node: &&Node| {
            let [input, output] = node.usage.tokens();
            (node.turn, input + output, [input, output])
        };
        let mut each: Vec<_> = found.iter().map(by_size).collect();
        each.sort_unstable();
        Self {
            starts: found.iter().map(|node| (node.turn, node.start)).collect(),
            sums: running_sums(found.iter().map(|node| node.usage.tokens())),
            each,
        }
    }

    /// The sum of the requests of a turn that start between two times.
    pub fn between(&self, turn: u32, from: Nanos, to: Nanos) -> Tokens {
        let first = self.starts.partition_point(|start| *start < (turn, from));
        let after = self.starts.partition_point(|start| *start <= (turn, to));
        minus(self.sums[after], self.sums[first])
    }

    pub fn of_turn(&self, turn: u32) -> Tokens {
        self.between(turn, 0, Nanos::MAX)
    }

    /// What a span may be repeating: the requests during it, those up to its end, or all of its turn.
    fn sums_around(&self, node: &Node) -> [Tokens; 3] {
        [
            self.between(node.turn, node.start, node.end),
            self.between(node.turn, 0, node.end),
            self.of_turn(node.turn),
        ]
    }

    /// Whether one request of a span's turn has these tokens, or some of them together.
    pub fn has_tokens(&self, node: &Node, tokens: Tokens) -> bool {
        let wanted = (node.turn, tokens[0] + tokens[1], tokens);
        self.each.binary_search(&wanted).is_ok() || self.sums_around(node).contains(&tokens)
    }

    /// The same, for a span that states only the sum of input and output.
    pub fn has_total(&self, node: &Node, total: u64) -> bool {
        let of_one = self
            .each
            .binary_search_by_key(&(node.turn, total), |(turn, total, _)| (*turn, *total));
        of_one.is_ok()
            || self
                .sums_around(node)
                .iter()
                .any(|sum| sum[0] + sum[1] == total)
    }
}

#[cfg(test)]
mod tests {
    use super::Bucket::{self, Counted, Duplicate, RollUp};
    use crate::trace::sketch;

    fn buckets(sketch: &str) -> Vec<Bucket> {
        let nodes = sketch::analysis(sketch).nodes;
        nodes.iter().filter_map(|node| node.bucket).collect()
    }

    #[test]
    fn a_copy_beside_its_request_is_repeated() {
        let sketch = "
            POST 0-900
              chat 10-200 tokens=100/10
              chain 210-220 tokens=100/10";
        assert_eq!(buckets(sketch), [Counted, RollUp]);
    }

    #[test]
    fn a_sum_beside_its_requests_is_repeated() {
        let sketch = "
            POST 0-900
              chat 10-200 tokens=100/10
              chat 210-400 tokens=150/20
              summary 410-420 tokens=250/30";
        assert_eq!(buckets(sketch), [Counted, Counted, RollUp]);
    }

    #[test]
    fn other_usage_beside_a_request_counts() {
        let sketch = "
            POST 0-900
              chat 10-200 tokens=100/10
              chain 210-220 tokens=70/5";
        assert_eq!(buckets(sketch), [Counted, Counted]);
    }

    #[test]
    fn a_span_above_a_twin_is_repeated() {
        let sketch = "
            POST 0-900
              step 5-300 tokens=100/12
                chat 10-200 scope=a id=r1 tokens=100/11
              chat 11-199 scope=b id=r1 tokens=100/10";
        assert_eq!(buckets(sketch), [RollUp, Duplicate, Counted]);
    }

    #[test]
    fn twins_are_below_their_agent_once() {
        let sketch = "
            invoke_agent 0-900
              chat 10-200 scope=a tokens=100/10
              chat 11-199 scope=b tokens=100/10";
        assert_eq!(sketch::analysis(sketch).node(0).tokens_below(), [100, 10]);
    }

    #[test]
    fn the_steps_inside_a_model_span_repeat_it() {
        let sketch = "
            chat 0-900 tokens=250/30
              step 10-200 tokens=100/10
              step 300-800 tokens=150/20";
        assert_eq!(buckets(sketch), [Counted, RollUp, RollUp]);
    }

    #[test]
    fn a_roll_up_may_have_some_of_its_requests_beside_it() {
        let sketch = "
            POST 0-900
              step 5-800 tokens=250/30
                chat 10-200 tokens=100/10
              chat 300-700 tokens=150/20";
        assert_eq!(sketch::analysis(sketch).node(1).tokens_below(), [250, 30]);
    }
}
