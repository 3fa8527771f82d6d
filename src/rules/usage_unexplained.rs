use super::{Group, Pair, Rule};
use crate::base::units::count;
use crate::dialect::Flags;

pub const RULE: Rule = Rule {
    code: "usage-unexplained",
    group: Group::Tokens,
    shortfall: Some("a stated total is more than its parts"),
    what: "A roll-up is larger than the requests below it, and is no running total of earlier turns.",
    why: "Some requests have no span, or no usage on it, so the totals are a lower bound.",
    fix: "Instrument every model client that the agent uses, and see that its spans are exported.",
    example: "\
invoke_agent planner   gen_ai.usage.input_tokens=900
└ chat gpt-4o          gen_ai.usage.input_tokens=100",
    pair: Some(|pair| pair.after.link.needs_explaining && !is_running_total(pair)),
    describe_pair: |pair| {
        pair.after.with_site(|site| {
            let [own, below] = [site.usage.tokens(), site.tokens_below()]
                .map(|tokens| count(tokens[0] + tokens[1]));
            format!("{site} reports {own} tokens, and the requests below it {below}.")
        })
    },
    offends: |_, key| key.starts_with("gen_ai.usage."),
    ..Rule::NOTE
};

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
