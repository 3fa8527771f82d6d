//! One group of counts, and what their names show of the way in which they were counted.

use strum::EnumCount;

use super::iterations::Iterations;
use super::reported::{Habits, Reported};
use super::words::{Count, Words};
use super::{Billing, Usage};

#[derive(Clone, Copy, Default)]
pub struct UsageBlock<'a> {
    counts: [u32; Count::COUNT],
    /// The words of the names that each count came under.
    names: [Words; Count::COUNT],
    /// The attribute that holds it, or those of its input and its output.
    pub keys: [&'a [u8]; 2],
    /// Whether it is one object, and so has a provider's shape, rather than keys that an emitter chose.
    pub is_object: bool,
    /// Whether its dialect says that it is the span's usage.
    pub is_declared: bool,
    /// Whether it is named as usage, and not as a sum of several requests'.
    pub is_named_usage: bool,
    /// In billionths of a dollar.
    pub cost: Option<u64>,
    pub iterations: Option<Iterations>,
}

impl<'a> UsageBlock<'a> {
    /// An empty block for an object in the attribute `key`.
    pub fn object(key: &'a [u8], is_declared: bool) -> Self {
        Self {
            keys: [key, b""],
            is_object: true,
            is_declared,
            ..Self::default()
        }
    }

    pub fn add(&mut self, count: Count, words: Words, number: u32) {
        let known = &mut self.counts[count as usize];
        // LangChain and Langfuse keep a tier's tokens under a name of their own, beside the others.
        let is_tier = |words: Words| words.intersects(Words::FLEX | Words::PRIORITY);
        let names = &mut self.names[count as usize];
        let is_further = is_tier(words) != is_tier(*names)
            || matches!(count, Count::OtherInput | Count::OtherOutput);
        *known = if is_further {
            known.saturating_add(number)
        } else {
            number.max(*known)
        };
        if number > 0 || !is_tier(words) {
            *names |= words;
        }
    }

    fn get(&self, count: Count) -> u32 {
        self.counts[count as usize]
    }

    fn name(&self, count: Count) -> Words {
        self.names[count as usize]
    }

    pub fn is_empty(&self) -> bool {
        self.counts == [0; Count::COUNT] && self.cost.is_none() && self.iterations.is_none()
    }

    /// Whether it has an input or an output, and not only parts of them.
    pub fn is_whole(&self) -> bool {
        self.has_input() || self.get(Count::Output) > 0
    }

    pub fn has_input(&self) -> bool {
        self.get(Count::Input) > 0
            || self.name(Count::Input).intersects(Words::ANY_INPUT)
                && self.get(Count::CacheRead) > 0
    }

    /// Whether it is one count that nothing calls usage, which may be the mere size of a text.
    pub fn is_lone_count(&self) -> bool {
        let counts = self.counts.iter().filter(|count| **count > 0).count();
        counts == 1 && !self.is_named_usage && self.cost.is_none()
    }

    /// Cohere states what it bills beside what it used.
    pub fn is_billed(&self) -> bool {
        self.name(Count::Input).contains(Words::BILLED)
    }

    pub fn tier(&self) -> Option<&'static str> {
        let names = self.name(Count::Input) | self.name(Count::CacheRead);
        if names.contains(Words::FLEX) {
            Some("flex")
        } else {
            names.contains(Words::PRIORITY).then_some("priority")
        }
    }

    /// `dialect` is what the span's dialect knows of its counts.
    pub fn reported(&self, dialect: Habits) -> Reported {
        let by_lifetime = self
            .get(Count::CacheWrite5m)
            .saturating_add(self.get(Count::CacheWrite1h));
        let mut usage = Usage {
            input: self.get(Count::Input),
            output: self.get(Count::Output),
            cache_read: self.get(Count::CacheRead),
            cache_write: self.get(Count::CacheWrite).max(by_lifetime),
        };
        let total = self.get(Count::Total);
        let adds_up = u64::from(total) == usage.total();
        // Langfuse and others have plain `input` and `output`, each one bucket among disjoint ones.
        let is_disjoint = self.is_object && !adds_up && self.has_plain_names();
        if is_disjoint {
            usage.input = self.sum([Count::Input, Count::AudioInput, Count::ImageInput]);
            usage.output = self.sum([Count::Output, Count::AudioOutput, Count::ImageOutput]);
        }
        // Only a dialect can vouch that an unknown number beside the counts is one too.
        if is_disjoint && self.is_declared {
            usage.input = usage.input.saturating_add(self.get(Count::OtherInput));
            usage.output = usage.output.saturating_add(self.get(Count::OtherOutput));
        }
        if !adds_up {
            usage.input = usage.input.saturating_add(self.get(Count::ToolInput));
        }
        let is_apart = is_disjoint || self.is_object && !adds_up && self.has_anthropics_names();
        let from_dialect = if self.is_declared || !self.is_object {
            dialect
        } else {
            Habits::default()
        };
        let habits = Habits {
            input_excludes_cache: from_dialect
                .input_excludes_cache
                .or(self.is_object.then_some(is_apart)),
            output_excludes_reasoning: from_dialect.output_excludes_reasoning
                || is_disjoint
                || !adds_up && self.name(Count::Output).contains(Words::CANDIDATES),
            is_normalised: false,
        };
        Reported {
            usage,
            reasoning: self.get(Count::Reasoning),
            total,
            habits,
        }
    }

    fn sum(&self, counts: [Count; 3]) -> u32 {
        counts
            .into_iter()
            .map(|count| self.get(count))
            .fold(0, u32::saturating_add)
    }

    fn has_plain_names(&self) -> bool {
        let input = self.name(Count::Input);
        input.contains(Words::INPUT) && !input.contains(Words::TOKENS)
    }

    /// Anthropic and Bedrock name the cache as further kinds of `input_tokens`, beside those and not within them.
    fn has_anthropics_names(&self) -> bool {
        let is_beside = |count| {
            let name = self.name(count);
            name.contains(Words::INPUT | Words::TOKENS)
                && !name.intersects(Words::DETAILS | Words::WITHIN_INPUT)
        };
        // OpenAI's own programs write `cached_input_tokens`, which is within.
        let read = self.name(Count::CacheRead);
        let has_cache_beside = if read.is_empty() {
            is_beside(Count::CacheWrite)
        } else {
            is_beside(Count::CacheRead) && read.contains(Words::READ)
        };
        is_beside(Count::Input) && has_cache_beside
    }

    pub fn billing(&self) -> Billing {
        Billing {
            stated_cost: self.cost,
            is_cost_billed: self.cost.is_some() && self.is_object,
            cache_write_1h: self.get(Count::CacheWrite1h),
            audio_input: self.get(Count::AudioInput),
            audio_cache_read: self.get(Count::AudioCacheRead),
            audio_output: self.get(Count::AudioOutput),
            image_input: self.get(Count::ImageInput),
            image_output: self.get(Count::ImageOutput),
            web_searches: self.get(Count::WebSearches),
            ..Billing::default()
        }
    }
}
