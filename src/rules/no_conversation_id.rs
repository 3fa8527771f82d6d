use super::{Effect, Rule};
use crate::dialect::{Flags, Kind};
use crate::trace::{Anchor, NodeRef};

pub const RULE: Rule = Rule {
    code: "no-conversation-id",
    effect: Effect::Demotes,
    what: "A turn has no conversation id.",
    why: "Nothing ties it to the turns before and after it, so its trace is listed as a conversation of its own.",
    fix: "Set `gen_ai.conversation.id` on the agent span. If the id is there under another key, name that key \
        with `--conversation-key`.",
    example: "\
invoke_agent planner   gen_ai.turn.index=0",
    snippet: "\
agent_span.set_attribute(\"gen_ai.conversation.id\", conversation_id)",
    span: Some(|node| {
        lacks(node, node.outline().conversation.is_none(), || {
            node.conversation.is_none()
        })
    }),
    describe: |node| format!("{node} has no conversation id."),
    ..Rule::NOTE
};

/// Whether this heads a finished turn that lacks something, or under the strict profile is an agent that does.
#[inline]
pub(super) fn lacks(node: NodeRef<'_>, turn_lacks: bool, span_lacks: impl Fn() -> bool) -> bool {
    let turn = node.outline();
    let is_found = turn_lacks && turn.head == node.id
        || node.kind == Kind::Agent && node.class.is(Flags::STRICT) && span_lacks();
    is_found && turn.anchor != Anchor::Nothing && !turn.is_running
}
