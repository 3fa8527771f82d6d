use super::{FindingGroup, Rule, Severity};
use crate::dialect::{Flags, Kind};

pub const RULE: Rule = Rule {
    code: "attributes-dropped",
    group: FindingGroup::Tokens,
    severity: Severity::Warning,
    what: "The SDK's attribute limit cut keys from a GenAI span.",
    why: "Any key may be among them, the usage and the conversation id too.",
    fix: "Raise `OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT`, which is 128 by default, or record messages as one attribute \
        instead of one for each field.",
    example: "\
chat gpt-4o   droppedAttributesCount=14",
    class: Some(|class| {
        class.is(Flags::DROPPED_ATTRIBUTES)
            && (class.kind != Kind::Undeclared || !class.keys.is_empty())
    }),
    describe: |node| format!("{node} lost attributes to the SDK's limit."),
    ..Rule::NOTE
};
