use super::{FindingGroup, Rule};
use crate::dialect::{Flags, Kind};
use crate::trace::{NodeRef, Outcome};

pub const RULE: Rule = Rule {
    code: "usage-missing",
    group: FindingGroup::Tokens,
    shortfall: Some("requests report no usage, or half of it"),
    what: "A model request ended without an error and reports no usage, or only its input or its output.",
    why: "It was billed all the same, so the totals are a lower bound.",
    fix: "When streaming, ask for the usage and read the stream to its end.",
    example: "\
chat gpt-4o   gen_ai.request.model=gpt-4o",
    snippet: "\
client.chat.completions.create(..., stream=True, stream_options={\"include_usage\": True})",
    span: Some(|node| missing(node).is_some()),
    describe: |node| format!("{node} reports no {}.", missing(node).unwrap_or_default()),
    ..Rule::NOTE
};

#[inline]
fn missing(node: NodeRef<'_>) -> Option<&'static str> {
    if !node.is_request {
        return None;
    }
    // A count of 0 is true of an empty answer, and never of a prompt.
    let part = match node.usage.tokens() {
        // A part of it has the counts.
        [0, 0] if node.tokens_outside_tools() != [0; 2] => return None,
        [0, 0] => "usage",
        [0, _] if node.kind == Kind::Inference => "readable count of its input",
        [_, 0] if node.class.is(Flags::HALF_USAGE) => "readable count of its output",
        _ => return None,
    };
    // A doubt has its own finding, which says more.
    (node.doubt.is_none() && node.outcome() == Outcome::Succeeded).then_some(part)
}
