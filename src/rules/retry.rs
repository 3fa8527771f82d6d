use super::{Group, Rule, SharedId};
use crate::base::privacy;
use crate::trace::{NodeRef, Outcome};

pub const RULE: Rule = Rule {
    code: "retry",
    group: Group::Retries,
    what: "A tool call has several attempts.",
    why: "It is one call, and each attempt is shown. Counting spans would make it several calls, and merging by \
        call id would hide the failures.",
    fix: "Nothing, if the retry was meant. Keep the same call id on every attempt.",
    example: "\
execute_tool search   gen_ai.tool.call.id=call_1  error.type=timeout
execute_tool search   gen_ai.tool.call.id=call_1",
    span: Some(|site| tries(site) > 1),
    pair: Some(|pair| {
        matches!(
            pair.shared_id(),
            Some(SharedId::Continued(Outcome::Failed | Outcome::Unfinished))
        )
    }),
    describe: |site| {
        let last = site
            .opened_call()
            .map(|call| site.analysis.last_attempt(call).outcome);
        let end = if last == Some(Outcome::Failed) {
            ", and the last one failed"
        } else {
            ""
        };
        format!(
            "One call of `{}` took {} attempts{end}.",
            privacy::name(site.shape.label()),
            tries(site)
        )
    },
    describe_pair: |pair| {
        pair.after
            .with_site(|site| format!("{site} retries a call of an earlier turn."))
    },
    ..Rule::NOTE
};

/// Going on after a pause for approval is no new try.
#[inline]
fn tries(site: NodeRef<'_>) -> usize {
    let attempts = site
        .opened_call()
        .and_then(|call| site.analysis.attempts(call).split_last());
    attempts.map_or(0, |(_, earlier)| {
        1 + earlier
            .iter()
            .filter(|attempt| attempt.outcome != Outcome::Paused)
            .count()
    })
}
