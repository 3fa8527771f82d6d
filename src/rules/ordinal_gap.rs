use super::{Rule, Severity};

pub const RULE: Rule = Rule {
    code: "ordinal-gap",
    severity: Severity::Warning,
    what: "An ordinal is skipped. The missing turn is drawn, and never counted.",
    why: "A whole turn is absent, with its calls and its tokens.",
    fix: "Sample by conversation instead of by trace, flush on shutdown, and raise the index by exactly one for \
        each user prompt.",
    example: "\
invoke_agent planner   gen_ai.turn.index=1
invoke_agent planner   gen_ai.turn.index=3",
    describe_pair: |pair| {
        let ordinal = pair.after.link.rank;
        format!(
            "The ordinals jump from {} to {ordinal}.",
            ordinal - pair.skipped() - 1
        )
    },
    ..Rule::NOTE
};
