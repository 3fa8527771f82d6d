use super::{Effect, Pair, Rule, Severity};
use crate::dialect::TURN_INDEX;
use crate::trace::ChainKind;

pub const RULE: Rule = Rule {
    code: "ordinal-conflict",
    severity: Severity::Warning,
    effect: Effect::Demotes,
    what: "Two traces claim one ordinal, or the ordinals run against the clock of one process.",
    why: "Ordinals order the turns, so the order cannot be trusted.",
    fix: "Take the index from the conversation's stored history, so that it survives a restart, and count user \
        prompts instead of model rounds.",
    example: "\
invoke_agent planner   trace a  gen_ai.turn.index=1
invoke_agent planner   trace b  gen_ai.turn.index=1",
    snippet: "\
span.set_attribute(\"gen_ai.turn.index\", sum(m.role == \"user\" for m in history))",
    pair: Some(|pair| is_claimed_twice(pair) || runs_backwards_on_one_clock(pair) == Some(true)),
    describe_pair: |pair| match pair.after.link.rank {
        ordinal if is_claimed_twice(pair) => format!("Two traces claim to be turn {ordinal}."),
        ordinal => {
            format!("Turn {ordinal} starts before the turn that it follows, by the same clock.")
        }
    },
    offends: |_, key| key == TURN_INDEX,
    ..Rule::NOTE
};

fn is_claimed_twice(pair: Pair<'_>) -> bool {
    pair.on(ChainKind::Ordinals)
        .is_some_and(|(before, after)| before.link.rank == after.link.rank)
}

/// `None` if the later turn does not start first.
pub(super) fn runs_backwards_on_one_clock(pair: Pair<'_>) -> Option<bool> {
    let (before, after) = pair
        .on(ChainKind::Ordinals)
        .filter(|(before, after)| (1..before.turn.start()).contains(&after.turn.start()))?;
    let [first, second] = [before, after].map(|end| end.with_node(|node| node.class.emitter.clock));
    Some(first == second)
}
