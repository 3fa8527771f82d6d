use super::{Group, Pair, Rule};
use crate::base::units::{count, money};
use crate::dialect::Flags;
use crate::trace::{ChainKind, Doubt, NodeRef};

pub const RULE: Rule = Rule {
    code: "usage-unexplained",
    group: Group::Tokens,
    shortfall: Some("a stated total is more than its parts"),
    what: "A stated total, a stated cost or a roll-up is larger than its parts, and is no running total of earlier \
        turns; or a provider's usage object or a log record has tokens that no request has.",
    why: "Some requests have no span, or some of their tokens are on none, so the totals are a lower bound.",
    fix: "Instrument every model client that the agent uses, and see that its spans are exported. If one \
        request's total is the larger, its cached or reasoning tokens are under a key that its dialect lacks.",
    example: "\
invoke_agent planner   gen_ai.usage.input_tokens=900
└ chat gpt-4o          gen_ai.usage.input_tokens=100",
    span: Some(|site| site.doubt.is_some_and(|doubt| doubt != Doubt::UnreadUsage)),
    describe,
    pair: Some(|pair| {
        let link = pair.after.link;
        link.kind == ChainKind::RollUp && link.needs_explaining() && !is_running_total(pair)
    }),
    describe_pair: |pair| pair.after.with_site(describe_roll_up),
    offends: |_, key| key.starts_with("gen_ai.usage."),
    ..Rule::NOTE
};

fn describe_roll_up(site: NodeRef<'_>) -> String {
    let [own, below] =
        [site.usage.tokens(), site.tokens_below()].map(|[input, output]| count(input + output));
    format!("{site} reports {own} tokens, and the requests below it {below}.")
}

fn describe(site: NodeRef<'_>) -> String {
    let billing = site.analysis.trace.billing(site.span());
    let [own, below] =
        [site.usage.tokens(), site.tokens_below()].map(|tokens| tokens[0] + tokens[1]);
    match (site.doubt, billing.stated_total) {
        (Some(Doubt::OuterUsage), _) => describe_roll_up(site),
        (Some(Doubt::LoggedUsage), _) => {
            format!("A log record during {site} has tokens that no request has.")
        }
        (Some(Doubt::StatedCost), _) => format!(
            "{site} states a cost of {}, which the requests below it do not reach.",
            money(billing.stated_cost.unwrap_or(0).into())
        ),
        (_, 0) => format!("{site} shows that there were more tokens than its requests have."),
        (_, total) => format!(
            "{site} states a total of {} tokens, and its parts add up to {}.",
            count(total.into()),
            count(own.max(below))
        ),
    }
}

fn is_running_total(pair: Pair<'_>) -> bool {
    let earlier = pair
        .before
        .map(|before| before.with_site(|site| site.usage.tokens()));
    pair.after.with_site(|site| {
        let adds_up = |new: [u64; 2]| {
            earlier.is_some_and(|old| site.usage.tokens() == [old[0] + new[0], old[1] + new[1]])
        };
        site.shape.is(Flags::RUNNING_TOTAL)
            || adds_up(site.tokens_below())
            || adds_up(site.tokens_outside_tools())
    })
}
