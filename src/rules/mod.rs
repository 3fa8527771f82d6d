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
pub use rule::{Effect, Group, Rule, RuleId, Severity};
pub use run::{analyse, quarantine};
pub(crate) use run::{analyse_with, check_pair, check_span};

use crate::trace::NodeRef;

/// In the order in which they are listed. Of several that quarantine a span, the first names the cause.
pub const RULES: &[&Rule] = &[
    &misplaced_call_id::RULE,
    &cross_family::RULE,
    &missing_operation::RULE,
    &unknown_operation::RULE,
    &orphan::RULE,
    &no_agent::RULE,
    &parent_cycle::RULE,
    &retry::RULE,
    &call_id_reused::RULE,
    &tool_loop::RULE,
    &runtime_drift::RULE,
    &ordinal_conflict::RULE,
    &ordinal_gap::RULE,
    &agent_id_reused::RULE,
    &no_conversation_id::RULE,
    &no_turn_ordinal::RULE,
    &no_call_id::RULE,
    &export_reordered::RULE,
    &clock_skew::RULE,
    &attributes_dropped::RULE,
    &unrecognised_emitter::RULE,
    &usage_repeated::RULE,
    &probable_duplicate::RULE,
    &usage_missing::RULE,
    &usage_unexplained::RULE,
    &request_missing::RULE,
    &cut_by_since::RULE,
    &output_truncated::RULE,
];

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
