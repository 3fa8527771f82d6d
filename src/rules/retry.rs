use super::{FindingGroup, Rule, SharedId};
use crate::base::privacy;
use crate::trace::{NodeRef, Outcome};

pub const RULE: Rule = Rule {
    code: "retry",
    group: FindingGroup::Retries,
    what: "A tool call has several attempts.",
    why: "It is one call, and each attempt is shown. Counting spans would make it several calls, and merging by \
        call id would hide the failures.",
    fix: "Nothing, if the retry was meant. Keep the same call id on every attempt.",
    example: "\
execute_tool search   gen_ai.tool.call.id=call_1  error.type=timeout
execute_tool search   gen_ai.tool.call.id=call_1",
    span: Some(|node| tries(node) > 1),
    pair: Some(|pair| {
        matches!(
            pair.shared_id(),
            Some(SharedId::Continued(Outcome::Failed | Outcome::Unfinished))
        )
    }),
    describe: |node| {
        let last = node
            .opened_call()
            .map(|call| node.analysis.last_attempt(call).outcome);
        let end = if last == Some(Outcome::Failed) {
            ", and the last one failed"
        } else {
            ""
        };
        format!(
            "One call of `{}` took {} attempts{end}.",
            privacy::name(node.class.label()),
            tries(node)
        )
    },
    describe_pair: |pair| {
        pair.after
            .with_node(|node| format!("{node} retries a call of an earlier turn."))
    },
    ..Rule::NOTE
};

/// Going on after a pause for approval is no new try.
#[inline]
fn tries(node: NodeRef<'_>) -> usize {
    let attempts = node
        .opened_call()
        .and_then(|call| node.analysis.attempts(call).split_last());
    attempts.map_or(0, |(_, earlier)| {
        1 + earlier
            .iter()
            .filter(|attempt| attempt.outcome != Outcome::Paused)
            .count()
    })
}
