use super::{Effect, FindingGroup, Rule, Severity, SharedId};
use crate::base::privacy;
use crate::dialect::CALL_ID;
use crate::trace::NodeRef;

pub const RULE: Rule = Rule {
    code: "call-id-reused",
    group: FindingGroup::Retries,
    severity: Severity::Warning,
    effect: Effect::Demotes,
    what: "One call id is on different calls: the tool or the arguments differ, a model request lies between \
        them, or the earlier one succeeded in an earlier turn.",
    why: "The id is what tells a retry from a new call. These are counted as separate calls, but that is a \
        judgement and no longer a record.",
    fix: "Make call ids unique within a conversation. Where a provider numbers them from `call_0` in each \
        response, put the response id in front.",
    example: "\
execute_tool search   gen_ai.tool.call.id=call_0
execute_tool book     gen_ai.tool.call.id=call_0",
    snippet: "\
span.set_attribute(\"gen_ai.tool.call.id\", f\"{response.id}:{tool_call.id}\")",
    span: Some(|node| node.opened_call().is_some_and(|call| call.reuses_id)),
    pair: Some(|pair| pair.shared_id() == Some(SharedId::Reused)),
    describe: |node| describe(node, "this"),
    describe_pair: |pair| pair.after.with_node(|node| describe(node, "an earlier")),
    offends: |_, key| key == CALL_ID,
    ..Rule::NOTE
};

fn describe(node: NodeRef<'_>, which: &str) -> String {
    let id = node
        .tool_call()
        .and_then(|call| node.analysis.call_id(call))
        .map_or("", privacy::id);
    format!("{node} has the call id `{id}`, as a different call of {which} turn does.")
}
