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
    span: Some(|site| {
        lacks(site, site.outline().conversation.is_none(), || {
            site.conversation.is_none()
        })
    }),
    describe: |site| format!("{site} has no conversation id."),
    ..Rule::NOTE
};

/// Whether this heads a finished turn that lacks something, or under the strict profile is an agent that does.
#[inline]
pub(super) fn lacks(site: NodeRef<'_>, turn_lacks: bool, span_lacks: impl Fn() -> bool) -> bool {
    let turn = site.outline();
    let is_found = turn_lacks && turn.head == site.id
        || site.kind == Kind::Agent && site.shape.is(Flags::STRICT) && span_lacks();
    is_found && turn.anchor != Anchor::Nothing && !turn.is_running
}
