use super::{Effect, Group, Rule, Severity};
use crate::trace::Anchor;

pub const RULE: Rule = Rule {
    code: "no-agent",
    group: Group::Orphans,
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
    span: Some(|site| {
        let turn = site.outline();
        turn.head == site.id
            && turn.anchor == Anchor::Root
            && !turn.is_running
            && !site.analysis.sets(site.turn).is_empty()
    }),
    describe: |site| {
        format!("The turn that begins with {site} calls tools, and has no agent span.")
    },
    ..Rule::NOTE
};
