use super::{FindingGroup, Pair, Rule};
use crate::base::units::{count, money};
use crate::dialect::Flags;
use crate::trace::{ChainKind, Doubt, NodeRef};

pub const RULE: Rule = Rule {
    code: "usage-unexplained",
    group: FindingGroup::Tokens,
    shortfall: Some("a stated total is more than its parts"),
    what: "A stated total, a stated cost or a roll-up is larger than its parts, and is no running total of earlier \
        turns; or a provider's usage object or a log record has tokens that no request has.",
    why: "Some requests have no span, or some of their tokens are on none, so the totals are a lower bound.",
    fix: "Instrument every model client that the agent uses, and see that its spans are exported. If one \
        request's total is the larger, its cached or reasoning tokens are under a key that its dialect lacks.",
    example: "\
invoke_agent planner   gen_ai.usage.input_tokens=900
└ chat gpt-4o          gen_ai.usage.input_tokens=100",
    span: Some(|node| node.doubt.is_some_and(|doubt| doubt != Doubt::UnreadUsage)),
    describe,
    pair: Some(|pair| {
        let link = pair.after.link;
        link.kind == ChainKind::RollUp && link.needs_explaining() && !is_running_total(pair)
    }),
    describe_pair: |pair| pair.after.with_node(describe_roll_up),
    offends: |_, key| key.starts_with("gen_ai.usage."),
    ..Rule::NOTE
};

fn describe_roll_up(node: NodeRef<'_>) -> String {
    let [own, below] =
        [node.usage.tokens(), node.tokens_below()].map(|[input, output]| count(input + output));
    format!("{node} reports {own} tokens, and the requests below it {below}.")
}

fn describe(node: NodeRef<'_>) -> String {
    let billing = node.analysis.trace.billing(node.span());
    let [own, below] =
        [node.usage.tokens(), node.tokens_below()].map(|tokens| tokens[0] + tokens[1]);
    match (node.doubt, billing.stated_total) {
        (Some(Doubt::OuterUsage), _) => describe_roll_up(node),
        (Some(Doubt::LoggedUsage), _) => {
            format!("A log record during {node} has tokens that no request has.")
        }
        (Some(Doubt::StatedCost), _) => format!(
            "{node} states a cost of {}, which the requests below it do not reach.",
            money(billing.stated_cost.unwrap_or(0).into())
        ),
        (_, 0) => format!("{node} shows that there were more tokens than its requests have."),
        (_, total) => format!(
            "{node} states a total of {} tokens, and its parts add up to {}.",
            count(total.into()),
            count(own.max(below))
        ),
    }
}

fn is_running_total(pair: Pair<'_>) -> bool {
    let earlier = pair
        .before
        .map(|before| before.with_node(|node| node.usage.tokens()));
    pair.after.with_node(|node| {
        let adds_up = |new: [u64; 2]| {
            earlier.is_some_and(|old| node.usage.tokens() == [old[0] + new[0], old[1] + new[1]])
        };
        node.class.is(Flags::RUNNING_TOTAL)
            || adds_up(node.tokens_below())
            || adds_up(node.tokens_outside_tools())
    })
}
