use super::{Effect, FindingGroup, Rule, Severity};
use crate::trace::Anchor;

pub const RULE: Rule = Rule {
    code: "no-agent",
    group: FindingGroup::Orphans,
    severity: Severity::Warning,
    effect: Effect::Demotes,
    what: "A turn has tool calls and no agent span, though no parent is missing.",
    why: "Nothing says where the turn begins and ends, or which agent made the calls. They are grouped by their \
        root span.",
    fix: "Wrap each turn in an `invoke_agent` span.",
    example: "\
POST /chat
├ chat gpt-4o
└ execute_tool search",
    snippet: "\
with tracer.start_as_current_span(\"invoke_agent planner\", attributes={
    \"gen_ai.operation.name\": \"invoke_agent\", \"gen_ai.agent.name\": \"planner\"}):
    run_turn()",
    span: Some(|node| {
        let turn = node.outline();
        turn.head == node.id
            && turn.anchor == Anchor::Root
            && !turn.is_running
            && !node.analysis.sets(node.turn).is_empty()
    }),
    describe: |node| {
        format!("The turn that begins with {node} calls tools, and has no agent span.")
    },
    ..Rule::NOTE
};
