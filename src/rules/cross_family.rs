use super::{Effect, FindingGroup, Rule, Severity};
use crate::base::text::listing;
use crate::base::units::count;
use crate::dialect::{
    CALL_ID, CONVERSATION_ID, ClassFacts, Flags, Kind, OPERATION, TURN_INDEX, USAGE_KEYS,
};
use crate::trace::{Bucket, NodeRef};

/// What a tool span must not carry. A key that ends in a dot stands for all that start with it.
pub const MODEL_ONLY_KEYS: [&str; 4] = [
    "gen_ai.usage.",
    "gen_ai.request.model",
    "gen_ai.response.model",
    "gen_ai.response.finish_reasons",
];
/// What a model span must not carry.
pub const TOOL_ONLY_KEYS: [&str; 3] = [
    "gen_ai.tool.name",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
];

/// Under the strict profile, the keys that any operation may carry.
pub const STRICT_COMMON_KEYS: [&str; 6] = [
    OPERATION,
    "gen_ai.system",
    "gen_ai.agent.id",
    "gen_ai.agent.name",
    CONVERSATION_ID,
    TURN_INDEX,
];
/// The operations that the strict profile knows, each with the other keys that it may carry.
pub const STRICT_OPERATIONS: [(&str, &[&str]); 6] = [
    ("chat", &STRICT_MODEL_KEYS),
    ("text_completion", &STRICT_MODEL_KEYS),
    ("embeddings", &STRICT_MODEL_KEYS),
    (
        "execute_tool",
        &["gen_ai.tool.name", CALL_ID, "gen_ai.tool.description"],
    ),
    ("invoke_agent", &[]),
    ("create_agent", &[]),
];
const STRICT_MODEL_KEYS: [&str; 5] = [
    MODEL_ONLY_KEYS[1],
    MODEL_ONLY_KEYS[2],
    MODEL_ONLY_KEYS[3],
    USAGE_KEYS[0],
    USAGE_KEYS[1],
];

pub const RULE: Rule = Rule {
    code: "cross-family",
    group: FindingGroup::Closure,
    severity: Severity::Error,
    effect: Effect::Quarantines,
    what: "A span carries attributes of another family of operations: usage, a model or finish reasons on a tool \
        span, or a tool's name, arguments or result on a model span.",
    why: "Whatever routes on the operation books the tokens as a tool's cost, and whatever routes on the usage \
        takes the tool for a model request. If the request has a span too, its tokens are counted twice.",
    fix: "Give the nested request a span of its own, and stop its attributes from being copied to the span that \
        is current around it.",
    example: "\
execute_tool summarize   gen_ai.usage.input_tokens=950
└ chat gpt-4o            gen_ai.usage.input_tokens=950",
    class: Some(|class| class.keys.iter().any(|key| offends(class, key))),
    describe,
    offends,
    ..Rule::NOTE
};

pub(super) fn strict_keys(class: &ClassFacts) -> Option<&'static [&'static str]> {
    STRICT_OPERATIONS
        .iter()
        .find(|(name, _)| class.operation.is_some_and(|own| own.as_str() == *name))
        .map(|(_, keys)| *keys)
}

pub(super) fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter()
        .any(|known| key == *known || known.ends_with('.') && key.starts_with(known))
}

fn offends(class: &ClassFacts, key: &str) -> bool {
    let is_in = |keys: &[&str]| is_among(key, keys);
    match class.kind {
        _ if class.is(Flags::STRICT) => {
            strict_keys(class).is_some_and(|own| !is_in(own) && !is_in(&STRICT_COMMON_KEYS))
        }
        Kind::Tool => is_in(&MODEL_ONLY_KEYS),
        Kind::Inference | Kind::Embeddings => {
            !class.is(Flags::ASKS_CALLS) && is_in(&TOOL_ONLY_KEYS)
        }
        _ => false,
    }
}

fn describe(node: NodeRef<'_>) -> String {
    let tokens = count(node.usage.tokens().iter().sum());
    let consequence = match node.bucket {
        Some(Bucket::Held) => {
            format!(" No other span has these {tokens} tokens, so they are held beside the total.")
        }
        Some(_) => format!(
            " These {tokens} tokens are on another span too, so a naive sum counts them twice."
        ),
        None => String::new(),
    };
    format!(
        "{node} carries {}, which its operation does not allow.{consequence}",
        listing(RULE.offending_keys(node.class))
    )
}
