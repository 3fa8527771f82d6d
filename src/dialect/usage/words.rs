//! What the name of a count means. Providers and emitters spell the same few words in many ways (`cacheReadInputTokens`,
//! `prompt_tokens_details.cached_tokens`), so a name is read as a set of words and not looked up in a list.

use std::cell::Cell;

use strum::EnumCount;

use crate::base::digest;

/// No word below is longer.
const LONGEST_WORD: usize = 12;
const REMEMBERED: usize = 1024;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Words: u32 {
        const USAGE = 1;
        const TOKENS = 1 << 1;
        const DETAILS = 1 << 2;
        const INPUT = 1 << 3;
        const PROMPT = 1 << 4;
        const OUTPUT = 1 << 5;
        /// Gemini's word for the output without its thinking.
        const CANDIDATES = 1 << 6;
        /// Ollama's word for tokens, and by itself for the output.
        const EVAL = 1 << 7;
        const TOTAL = 1 << 8;
        const CACHE = 1 << 9;
        const WRITE = 1 << 10;
        const FIVE_MINUTES = 1 << 11;
        const ONE_HOUR = 1 << 12;
        const REASONING = 1 << 13;
        const AUDIO = 1 << 14;
        const IMAGE = 1 << 15;
        const TOOL = 1 << 16;
        const SEARCH = 1 << 17;
        /// A part that has no price of its own.
        const OTHER_PART = 1 << 18;
        const COST = 1 << 19;
        const BILLED = 1 << 20;
        const FLEX = 1 << 21;
        const PRIORITY = 1 << 22;
        /// A limit, a rate or a guess: nothing that was used.
        const NOT_USED = 1 << 23;
        /// What a caller or a model wrote, which may look like anything.
        const CONTENT = 1 << 24;
        const READ = 1 << 25;
        /// An unknown word follows one of the others, as in `cache.established_tokens` or `prompt.message_count`.
        const QUALIFIED = 1 << 26;
        /// No word: it is a member of an object that stands for the input, as in `inputTokens: {total, cacheRead}`.
        const WITHIN_INPUT = 1 << 27;
    }
}

/// What a count counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub enum Count {
    Input,
    Output,
    Total,
    CacheRead,
    CacheWrite,
    CacheWrite5m,
    CacheWrite1h,
    Reasoning,
    /// Gemini's prompts for its own tools, which are billed as input and stated beside it.
    ToolInput,
    /// A part that has no other name here. It matters only where the parts are disjoint.
    OtherInput,
    OtherOutput,
    AudioInput,
    AudioCacheRead,
    AudioOutput,
    ImageInput,
    ImageOutput,
    WebSearches,
}

impl Words {
    pub const ANY_INPUT: Self = Self::INPUT.union(Self::PROMPT);
    pub const ANY_OUTPUT: Self = Self::OUTPUT.union(Self::CANDIDATES);

    /// An emitter uses the same few names on every span, so each thread remembers the latest by their digests.
    pub fn of(name: &[u8]) -> Self {
        thread_local! {
            static LATEST: [Cell<(u64, Words)>; REMEMBERED] =
                const { [const { Cell::new((0, Words::empty())) }; REMEMBERED] };
        }
        let identity = digest(name);
        LATEST.with(|latest| {
            let slot = &latest[identity as usize % REMEMBERED];
            if slot.get().0 != identity {
                slot.set((identity, Self::read(name)));
            }
            slot.get().1
        })
    }

    /// Words end at punctuation and where a capital follows a small letter. Whatever comes before `usage` only says
    /// where the usage lies, and is dropped.
    fn read(name: &[u8]) -> Self {
        let mut words = Self::empty();
        let is_one_word = |a: &u8, b: &u8| {
            a.is_ascii_alphanumeric()
                && b.is_ascii_alphanumeric()
                && (a.is_ascii_uppercase() || !b.is_ascii_uppercase())
        };
        for word in name.chunk_by(is_one_word) {
            match Self::of_word(word) {
                Some(Self::USAGE) => words = words & (Self::NOT_USED | Self::COST) | Self::USAGE,
                Some(meaning) => words |= meaning,
                None if !(words - Self::USAGE).is_empty() => words |= Self::QUALIFIED,
                None => {}
            }
        }
        words
    }

    /// `None` for a word that is not known.
    fn of_word(word: &[u8]) -> Option<Self> {
        let mut buffer = [0; LONGEST_WORD];
        let lower = buffer.get_mut(..word.len())?;
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        Some(match &*lower {
            b"usage" | b"usages" => Self::USAGE,
            b"token" | b"tokens" => Self::TOKENS,
            b"details" | b"detail" => Self::DETAILS,
            b"input" | b"inputs" | b"in" => Self::INPUT,
            b"prompt" => Self::PROMPT,
            b"output" | b"out" | b"completion" | b"generated" => Self::OUTPUT,
            b"candidates" => Self::CANDIDATES,
            b"eval" => Self::EVAL,
            b"total" => Self::TOTAL,
            b"cache" | b"cached" => Self::CACHE,
            b"write" | b"writes" | b"creation" | b"created" => Self::WRITE,
            b"read" => Self::READ,
            b"5m" => Self::FIVE_MINUTES,
            b"1h" | b"1hr" => Self::ONE_HOUR,
            b"reasoning" | b"thoughts" | b"thought" | b"thinking" => Self::REASONING,
            b"audio" => Self::AUDIO,
            b"image" => Self::IMAGE,
            b"tool" => Self::TOOL,
            b"search" | b"searches" => Self::SEARCH,
            b"text" | b"video" | b"document" | b"prediction" | b"miss" | b"no" | b"non"
            | b"uncached" | b"ephemeral" | b"30m" | b"12h" | b"citation" => Self::OTHER_PART,
            b"cost" | b"costs" | b"price" | b"usd" => Self::COST,
            b"billed" => Self::BILLED,
            b"flex" => Self::FLEX,
            b"priority" => Self::PRIORITY,
            b"max" | b"maximum" | b"min" | b"limit" | b"ratelimit" | b"remaining" | b"budget"
            | b"window" | b"threshold" | b"estimate" | b"estimated" | b"per" | b"rate"
            | b"ratio" | b"time" | b"duration" | b"ms" | b"seconds" | b"first" | b"characters"
            | b"chars" | b"bytes" | b"images" | b"videos" | b"files" | b"id" | b"ids"
            | b"saved" => Self::NOT_USED,
            b"arguments" | b"args" | b"parameters" | b"properties" | b"schema" | b"parts"
            | b"history" | b"logprobs" | b"iterations" => Self::CONTENT,
            b"count" | b"counts" | b"content" | b"hit" | b"hits" | b"above" | b"." | b"_"
            | b"-" | b" " => Self::empty(),
            _ => return None,
        })
    }

    /// `None` if a number of this name is no count that matters.
    pub fn count(self) -> Option<Count> {
        if self.intersects(Self::NOT_USED | Self::COST) {
            None
        } else if self.contains(Self::QUALIFIED)
            && (self.contains(Self::CACHE) || !self.intersects(Self::TOKENS | Self::SEARCH))
        {
            self.other_part()
        } else if self.contains(Self::SEARCH) {
            (!self.contains(Self::TOKENS)).then_some(Count::WebSearches)
        } else if self.contains(Self::ONE_HOUR) {
            Some(Count::CacheWrite1h)
        } else if self.contains(Self::FIVE_MINUTES) {
            Some(Count::CacheWrite5m)
        } else if self.contains(Self::OTHER_PART) {
            self.other_part()
        } else if self.intersects(Self::AUDIO | Self::IMAGE) {
            self.modality()
        } else if self.contains(Self::CACHE | Self::WRITE) {
            Some(Count::CacheWrite)
        } else if self.contains(Self::CACHE) {
            Some(Count::CacheRead)
        } else if self.contains(Self::REASONING) {
            Some(Count::Reasoning)
        } else {
            self.whole()
        }
    }

    fn other_part(self) -> Option<Count> {
        if self.contains(Self::OUTPUT) {
            Some(Count::OtherOutput)
        } else {
            self.contains(Self::INPUT).then_some(Count::OtherInput)
        }
    }

    fn modality(self) -> Option<Count> {
        let is_audio = self.contains(Self::AUDIO);
        if self.contains(Self::CACHE) {
            (is_audio && !self.contains(Self::WRITE)).then_some(Count::AudioCacheRead)
        } else if self.intersects(Self::ANY_OUTPUT) {
            Some(if is_audio {
                Count::AudioOutput
            } else {
                Count::ImageOutput
            })
        } else if self.intersects(Self::ANY_INPUT) {
            Some(if is_audio {
                Count::AudioInput
            } else {
                Count::ImageInput
            })
        } else {
            None
        }
    }

    fn whole(self) -> Option<Count> {
        if self.contains(Self::DETAILS) {
            None
        } else if self.contains(Self::TOOL) {
            self.contains(Self::PROMPT).then_some(Count::ToolInput)
        } else if self.intersects(Self::ANY_OUTPUT) {
            Some(Count::Output)
        } else if self.intersects(Self::ANY_INPUT) {
            Some(Count::Input)
        } else if self == Self::EVAL {
            Some(Count::Output)
        } else {
            self.contains(Self::TOTAL).then_some(Count::Total)
        }
    }
}
