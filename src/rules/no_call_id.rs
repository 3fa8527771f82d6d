use super::{Effect, Rule};

pub const RULE: Rule = Rule {
    code: "no-call-id",
    effect: Effect::Demotes,
    what: "A tool span has no call id.",
    why: "A retry cannot be told from a new call, so each such span is counted as a call.",
    fix: "Set `gen_ai.tool.call.id` to the id that the model gave the call.",
    example: "\
execute_tool search   gen_ai.tool.name=search",
    snippet: "\
tool_span.set_attribute(\"gen_ai.tool.call.id\", tool_call.id)",
    span: Some(|node| node.opened_call().is_some_and(|call| call.id.is_none())),
    describe: |node| format!("{node} has no call id."),
    ..Rule::NOTE
};
