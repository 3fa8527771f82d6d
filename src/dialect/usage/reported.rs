//! Counts as they were written, and the arithmetic that shows what they include.

use super::Usage;
use crate::dialect::Flags;

/// What a dialect or a shape is known to leave out of its counts.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// `None` if it is not known.
    pub input_excludes_cache: Option<bool>,
    pub output_excludes_reasoning: bool,
    /// The counts are corrected already.
    pub is_normalised: bool,
}

/// A count that is absent is 0.
#[derive(Clone, Copy, Default)]
pub struct Reported {
    pub usage: Usage,
    pub reasoning: u32,
    pub total: u32,
    pub habits: Habits,
}

impl Reported {
    /// A part that is larger than its whole was counted apart, and so was a part that the total needs.
    #[inline]
    pub fn normalised(self) -> Usage {
        let mut usage = self.usage;
        if self.habits.is_normalised {
            return usage;
        }
        let cache = usage.cache();
        let surplus = u64::from(self.total).saturating_sub(usage.total());
        let total_needs = |part: u32| {
            surplus == u64::from(part) || surplus == u64::from(cache) + u64::from(self.reasoning)
        };
        if self.habits.input_excludes_cache == Some(true)
            || cache > usage.input
            || total_needs(cache)
        {
            usage = usage.with_cache_added();
        }
        if self.habits.output_excludes_reasoning
            || self.reasoning > usage.output
            || total_needs(self.reasoning)
        {
            usage.output = usage.output.saturating_add(self.reasoning);
        }
        usage
    }

    /// What these counts show of an emitter whose habit with the cache is not known.
    #[inline]
    pub fn cache_evidence(self, normalised: Usage) -> Flags {
        let is_known = self.habits.is_normalised || self.habits.input_excludes_cache.is_some();
        if is_known || self.usage.cache() == 0 || self.usage.input == 0 {
            Flags::empty()
        } else if normalised.input > self.usage.input {
            Flags::CACHE_APART
        } else {
            Flags::CACHE_UNDECIDED
        }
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
        let reported = Reported {
            usage,
            reasoning,
            total,
            ..Reported::default()
        };
        reported.normalised().tokens()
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
