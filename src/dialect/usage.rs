//! Token counts, normalised so that input includes the cache and output includes reasoning.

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

    /// Takes the cache counts that only another record of the same request has.
    pub fn pool(&mut self, other: Self) {
        self.cache_read = self.cache_read.max(other.cache_read);
        self.cache_write = self.cache_write.max(other.cache_write);
        if self.cache() > self.input {
            self.input = self.input.saturating_add(self.cache());
        }
    }

    fn cache(self) -> u32 {
        self.cache_read.saturating_add(self.cache_write)
    }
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
