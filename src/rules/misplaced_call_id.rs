use super::{Effect, FindingGroup, Rule, Severity};
use crate::dialect::{CALL_ID, Flags, Kind};

pub const RULE: Rule = Rule {
    code: "misplaced-call-id",
    group: FindingGroup::Closure,
    severity: Severity::Error,
    effect: Effect::Quarantines,
    what: "`gen_ai.tool.call.id` is on a span that is neither `execute_tool` nor a declared phase of that call.",
    why: "Anything that finds tool calls by this id takes the span for one more execution.",
    fix: "Set the id on the tool span only. On a model span, call ids belong inside the output messages.",
    example: "\
chat gpt-4o   gen_ai.tool.call.id=call_1",
    class: Some(|class| {
        class.has_key(CALL_ID)
            && !class.is(Flags::ASKS_CALLS)
            && !matches!(class.kind, Kind::Tool | Kind::Phase)
    }),
    describe: |node| format!("{node} carries {CALL_ID}, and is no tool span."),
    offends: |_, key| key == CALL_ID,
    ..Rule::NOTE
};
