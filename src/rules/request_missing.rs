use super::{FindingGroup, Pair, Rule};
use crate::trace::{ChainKind, LinkRole};

pub(crate) const IN_WHOLE_INPUT: &str =
    "Agents ran, and the input has no model request and no usage.";

pub const RULE: Rule = Rule {
    code: "request-missing",
    group: FindingGroup::Tokens,
    shortfall: Some("some requests were not traced"),
    what: "A turn has tool calls that none of its traced requests can have asked for, and that no earlier turn \
        left open; or the input has agent turns, and no model request or usage at all.",
    why: "A model was asked and was billed, so the totals are a lower bound.",
    fix: "Switch on the instrumentation of the model's client, for streams too, and see that each request gets a \
        span of its own in the agent's trace.",
    example: "\
invoke_agent planner
└ execute_tool search   and no chat span before it",
    pair: Some(is_unasked),
    describe_pair: |pair| {
        pair.after
            .with_node(|node| format!("No traced request can have asked for {node}."))
    },
    ..Rule::NOTE
};

fn is_unasked(pair: Pair<'_>) -> bool {
    let link = pair.after.link;
    let was_left_open = pair
        .before
        .is_some_and(|before| before.link.role != LinkRole::NeedsExplaining);
    link.kind == ChainKind::Handover && link.needs_explaining() && !was_left_open
}
