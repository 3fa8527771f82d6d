//! Token counts, normalised so that input includes the cache and output includes reasoning.

use serde::{Deserialize, Serialize};

use super::{ClassFacts, Flags};

/// A count above `u32::MAX` is no real request's, and is read as absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
}

impl Usage {
    pub fn is_zero(self) -> bool {
        self.input == 0 && self.output == 0
    }

    pub fn tokens(self) -> [u64; 2] {
        [self.input.into(), self.output.into()]
    }

    /// Whether two records may be of one request: equal, but that one may leave the cache out of its input.
    pub fn is_same_request(self, other: Self) -> bool {
        let difference = self.input.abs_diff(other.input);
        self.output == other.output
            && (difference == 0 || difference == self.cache().max(other.cache()))
    }

    /// Takes the cache counts that only another record of the same request has.
    pub fn pool(&mut self, other: Self) {
        self.cache_read = self.cache_read.max(other.cache_read);
        self.cache_write = self.cache_write.max(other.cache_write);
        if self.cache() > self.input || other.input.checked_sub(self.input) == Some(self.cache()) {
            self.input = self.input.saturating_add(self.cache());
        }
    }

    fn cache(self) -> u32 {
        self.cache_read.saturating_add(self.cache_write)
    }
}

/// What a log record says of its span's usage.
pub type LoggedUsage = Usage;

impl LoggedUsage {
    /// Adds to a model span's usage what only its log records have.
    pub fn complete_all(logs: impl Iterator<Item = Self>, usage: &mut Usage, class: &ClassFacts) {
        if usage.is_zero() {
            return;
        }
        let mut reasoning = 0;
        for log in logs {
            usage.pool(log);
            reasoning = reasoning.max(log.output);
        }
        if class.is(Flags::OUTPUT_EXCLUDES_REASONING) {
            usage.output = usage.output.saturating_add(reasoning);
        }
    }
}

/// What only some spans say of their bill. The token counts are parts of the span's [`Usage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Billing {
    /// The emitter's own figure, in billionths of a dollar.
    pub stated_cost: Option<u64>,
    /// The emitter's total, where input and output do not reach it.
    pub stated_total: u32,
    /// The input and output under the keys that no dialect reads. They are not in the usage.
    pub unread: [u32; 2],
}

/// Counts as an emitter gave them, and what is known of its habits.
#[derive(Clone, Copy, Default)]
pub(super) struct Reported {
    pub usage: Usage,
    pub reasoning: u32,
    pub total: u32,
    pub input_excludes_cache: bool,
    pub output_excludes_reasoning: bool,
}

impl Reported {
    /// A part that is larger than its whole was counted apart, and so was a part that the total needs.
    #[inline]
    pub fn normalised(self) -> Usage {
        let Self {
            mut usage,
            reasoning,
            total,
            ..
        } = self;
        let (cache, surplus) = (
            usage.cache(),
            u64::from(total).saturating_sub(usage.tokens().iter().sum()),
        );
        let total_needs = |part: u32| {
            surplus == u64::from(part) || surplus == u64::from(cache) + u64::from(reasoning)
        };
        if self.input_excludes_cache || cache > usage.input || total_needs(cache) {
            usage.input = usage.input.saturating_add(cache);
        }
        if self.output_excludes_reasoning || reasoning > usage.output || total_needs(reasoning) {
            usage.output = usage.output.saturating_add(reasoning);
        }
        usage
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalised([input, output, cache_read, reasoning, total]: [u32; 5]) -> [u64; 2] {
        let usage = Usage {
            input,
            output,
            cache_read,
            cache_write: 0,
        };
        Reported {
            usage,
            reasoning,
            total,
            ..Reported::default()
        }
        .normalised()
        .tokens()
    }

    #[test]
    fn parts_are_added_only_on_proof() {
        assert_eq!(normalised([900, 50, 800, 20, 0]), [900, 50]);
        assert_eq!(normalised([900, 50, 800, 20, 950]), [900, 50]);
        assert_eq!(normalised([40, 25, 6000, 400, 0]), [6040, 425]);
        assert_eq!(normalised([900, 50, 800, 20, 1750]), [1700, 50]);
        assert_eq!(normalised([900, 50, 800, 20, 970]), [900, 70]);
        assert_eq!(
            normalised([u32::MAX - 1, 0, u32::MAX, 0, 0]),
            [u32::MAX.into(), 0]
        );
    }
}
