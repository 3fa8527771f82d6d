//! The rules: one file each, with its check and its explanation.
//!
//! A *rule* is a kind of fault, and a *finding* is one place where it occurs. A [`FindingKey`], or
//! *mark*, is as much of a finding as is needed to count it. A rule looks at a class of spans, at one
//! span in its trace, or at a [`Pair`] of turns.

mod agent_id_reused;
mod attributes_dropped;
mod call_id_reused;
mod clock_skew;
mod cross_family;
mod cut_by_since;
mod export_reordered;
mod key;
mod misplaced_call_id;
mod missing_operation;
mod no_agent;
mod no_call_id;
mod no_conversation_id;
mod no_turn_ordinal;
mod ordinal_conflict;
mod ordinal_gap;
mod orphan;
mod output_truncated;
mod pair;
mod parent_cycle;
mod probable_duplicate;
pub(crate) mod request_missing;
mod retry;
mod rule;
mod run;
pub(crate) mod runtime_drift;
mod tool_loop;
mod unknown_operation;
pub(crate) mod unrecognised_emitter;
mod usage_missing;
mod usage_repeated;
mod usage_unexplained;

pub use cross_family::{MODEL_ONLY_KEYS, STRICT_COMMON_KEYS, STRICT_OPERATIONS, TOOL_ONLY_KEYS};
pub use key::FindingKey;
pub use missing_operation::FAMILY_KEYS;
pub use pair::{LinkedTurn, Pair, SharedId, Side};
pub use rule::{Effect, FindingGroup, Rule, RuleId, Severity};
pub use run::{analyse, quarantine};
pub(crate) use run::{analyse_with, check_pair, check_span};

use crate::trace::NodeRef;

/// Makes [`RULES`], and a check of one span that names each rule. The compiler can inline those checks, whereas a
/// loop over the list would call through a pointer for each rule and span.
macro_rules! rules {
    ($($file:ident,)*) => {
        pub const RULES: &[&Rule] = &[$(&$file::RULE),*];

        /// Whether the span breaks each of [`RULES`].
        #[inline]
        fn span_verdicts(node: NodeRef<'_>) -> [bool; RULES.len()] {
            [$(match $file::RULE.span {
                Some(check) => check(node),
                None => false,
            }),*]
        }
    };
}

// In the order in which they are listed. Of several that quarantine a span, the first names the cause.
rules! {
    misplaced_call_id,
    cross_family,
    missing_operation,
    unknown_operation,
    orphan,
    no_agent,
    parent_cycle,
    retry,
    call_id_reused,
    tool_loop,
    runtime_drift,
    ordinal_conflict,
    ordinal_gap,
    agent_id_reused,
    no_conversation_id,
    no_turn_ordinal,
    no_call_id,
    export_reordered,
    clock_skew,
    attributes_dropped,
    unrecognised_emitter,
    usage_repeated,
    probable_duplicate,
    usage_missing,
    usage_unexplained,
    request_missing,
    cut_by_since,
    output_truncated,
}

/// The findings that no span or pair of turns shows by itself.
pub(super) fn gap() -> FindingKey {
    FindingKey::general(&ordinal_gap::RULE)
}

pub(super) fn drift() -> FindingKey {
    FindingKey::general(&runtime_drift::RULE)
}

pub(super) fn no_work() -> FindingKey {
    FindingKey::general(&unrecognised_emitter::RULE)
}

/// Of an input that has turns and no request. `head` is that of one of them, and names the emitter.
pub(super) fn no_request(head: NodeRef<'_>) -> FindingKey {
    FindingKey::between(RuleId::of(&request_missing::RULE), head)
}
