use super::{FindingGroup, Rule};
use crate::dialect::Flags;
use crate::trace::NodeRef;

pub const RULE: Rule = Rule {
    code: "output-truncated",
    group: FindingGroup::Tokens,
    what: "A model's response stopped at the limit on its length.",
    why: "The answer, or a tool call's arguments, is cut short, and nothing reports an error.",
    fix: "Raise the request's limit on output tokens, which reasoning counts against, or ask for less.",
    example: "\
chat gpt-4o   gen_ai.response.finish_reasons=[\"length\"]",
    span: Some(|node| {
        let is_cut = |node: NodeRef<'_>| node.class.is(Flags::CUT_BY_LENGTH);
        node.is_request && (is_cut(node) || node.twins().any(is_cut))
    }),
    describe: |node| format!("The response of {node} was cut at the length limit."),
    offends: |_, key| key == "gen_ai.response.finish_reasons",
    ..Rule::NOTE
};
