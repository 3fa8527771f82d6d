use super::{Effect, FindingGroup, Rule, Severity, cross_family};
use crate::base::privacy;
use crate::dialect::{Flags, OPERATION};

pub const RULE: Rule = Rule {
    code: "unknown-operation",
    group: FindingGroup::Closure,
    strict: Some((Severity::Error, Effect::Quarantines)),
    what: "A span declares an operation that the conventions do not have.",
    why: "That is legal, and the span is read as structure. If it is really a model request or a tool call, it \
        is not counted as one.",
    fix: "Use the conventions' name where one fits: `chat`, `embeddings`, `execute_tool`, `invoke_agent`.",
    example: "\
step 1   gen_ai.operation.name=agent_step",
    class: Some(|class| match class.is(Flags::STRICT) {
        true => class.operation.is_some() && cross_family::strict_keys(class).is_none(),
        false => class.is(Flags::UNKNOWN_OPERATION),
    }),
    describe: |node| {
        format!(
            "{node} declares the operation `{}`.",
            node.class
                .operation
                .map_or("", |name| privacy::name(name.as_str()))
        )
    },
    offends: |_, key| key == OPERATION,
    ..Rule::NOTE
};
