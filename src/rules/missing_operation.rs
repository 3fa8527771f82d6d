use super::cross_family::is_among;
use super::{Effect, FindingGroup, Rule, Severity};
use crate::base::text::listing;
use crate::dialect::{ClassFacts, Flags, Kind, OPERATION};

/// The keys of model requests and of tool calls. One that ends in a dot stands for all that start with it.
pub const FAMILY_KEYS: [&str; 12] = [
    "gen_ai.usage.",
    "gen_ai.request.",
    "gen_ai.response.",
    "gen_ai.input.",
    "gen_ai.output.",
    "gen_ai.prompt",
    "gen_ai.prompt.",
    "gen_ai.completion",
    "gen_ai.completion.",
    "gen_ai.system_instructions",
    "gen_ai.embeddings.",
    "gen_ai.tool.",
];

pub const RULE: Rule = Rule {
    code: "missing-operation",
    group: FindingGroup::Closure,
    severity: Severity::Error,
    effect: Effect::Quarantines,
    what: "A span has the `gen_ai.*` attributes of a model request or a tool call, and declares no operation.",
    why: "The same attributes fit a chat request and an embeddings request, which are priced differently, so the \
        operation is never guessed. Pipelines that route on it drop the span.",
    fix: "Set `gen_ai.operation.name`, or upgrade the instrumentation that made the span. If you can do neither, \
        declare the span in a dialect file (docs/dialects.md), with a `[[rule]]` that has `operation = \"chat\"`.",
    example: "\
llm.request   gen_ai.system=openai  gen_ai.usage.input_tokens=70",
    snippet: "\
span.set_attribute(\"gen_ai.operation.name\", \"chat\")",
    class: Some(|class| {
        class.kind == Kind::Undeclared && class.keys.iter().any(|key| offends(class, key))
    }),
    describe: |node| {
        format!(
            "{node} carries {} but no {OPERATION}.",
            listing(RULE.offending_keys(node.class))
        )
    },
    offends,
    ..Rule::NOTE
};

fn offends(class: &ClassFacts, key: &str) -> bool {
    class.is(Flags::STRICT) || is_among(key, &FAMILY_KEYS)
}
