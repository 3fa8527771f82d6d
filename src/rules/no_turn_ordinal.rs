use super::no_conversation_id::lacks;
use super::{Effect, Rule};

pub const RULE: Rule = Rule {
    code: "no-turn-ordinal",
    effect: Effect::Demotes,
    what: "A turn has no ordinal. Hardly any framework sets one yet.",
    why: "Turns are put in order by start time and their numbers are marked with `~`. A lost turn would leave no \
        gap, so the trace cannot prove that it is whole.",
    fix: "Set `gen_ai.turn.index` on the outermost agent span, counting user prompts. If the number is there \
        under another key, name that key with `--ordinal-key`.",
    example: "\
invoke_agent planner   gen_ai.conversation.id=trip-4812",
    snippet: "\
with tracer.start_as_current_span(\"invoke_agent app\", attributes={
    \"gen_ai.operation.name\": \"invoke_agent\",
    \"gen_ai.conversation.id\": conversation_id, \"gen_ai.turn.index\": turn_index}):
    agent.run(prompt)  # if the framework's own span is out of reach",
    span: Some(|node| {
        lacks(node, node.outline().ordinal.is_none(), || {
            node.ordinal.is_none()
        })
    }),
    describe: |node| format!("{node} has no turn ordinal."),
    ..Rule::NOTE
};
