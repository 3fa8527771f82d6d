//! The usage in log records, which is read before their span and its dialect are known.

use super::Usage;
use crate::dialect::{ClassFacts, Flags};

/// What a log record says of a request's usage.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoggedUsage {
    /// A record may have the cache counts alone.
    pub usage: Usage,
    pub reasoning: u32,
    /// The digest of the response id; 0 if there is none.
    pub response: u64,
    /// Whether the counts show that a request was made, and are not the mere size of a text.
    pub shows_request: bool,
    /// [`Flags::CACHE_APART`], [`Flags::CACHE_UNDECIDED`] or neither.
    pub cache_evidence: Flags,
    /// Nothing in the record shows that its output includes the reasoning.
    pub(super) may_lack_reasoning: bool,
}

impl LoggedUsage {
    /// The record to go by where the span states nothing.
    pub fn fullest(logs: impl Iterator<Item = Self>) -> Self {
        // The later parts keep the order of the records from deciding.
        let fullness = |log: &Self| {
            let is_undecided = log.cache_evidence == Flags::CACHE_UNDECIDED;
            (
                log.usage.total(),
                log.usage.input,
                log.usage.cache(),
                !is_undecided,
                !log.may_lack_reasoning,
            )
        };
        logs.max_by_key(fullness).unwrap_or_default()
    }

    /// Adds to a model span's usage what only its log records have. Where they do not show what their counts
    /// include, the habits of the span's dialect hold for them too.
    pub fn complete_all(
        logs: impl Iterator<Item = Self> + Clone,
        usage: &mut Usage,
        class: &ClassFacts,
    ) {
        let fullest = Self::fullest(logs.clone());
        let mut may_lack_cache = class.is(Flags::INPUT_EXCLUDES_CACHE);
        let mut lacks_reasoning = class.is(Flags::OUTPUT_EXCLUDES_REASONING);
        if usage.is_zero() {
            if fullest.usage.is_zero() {
                return;
            }
            *usage = fullest.usage;
            may_lack_cache &=
                usage.cache() == 0 || fullest.cache_evidence == Flags::CACHE_UNDECIDED;
            lacks_reasoning &= fullest.may_lack_reasoning;
        }
        let mut details = Usage {
            input: fullest.usage.input,
            ..Usage::default()
        };
        let mut reasoning = 0;
        for log in logs {
            details.cache_read = details.cache_read.max(log.usage.cache_read);
            details.cache_write = details.cache_write.max(log.usage.cache_write);
            reasoning = reasoning.max(log.reasoning);
        }
        let input = usage.input;
        usage.pool(details);
        if usage.input == input && (may_lack_cache || usage.cache() > input) {
            *usage = usage.with_cache_added();
        }
        let with_reasoning = usage.output.saturating_add(reasoning);
        if lacks_reasoning || with_reasoning == fullest.usage.output {
            usage.output = with_reasoning;
        }
    }
}
