//! Token counts, normalised so that input includes the cache and output includes reasoning.
//!
//! The **stated** counts are those in a span's slots. A **block** is a group of counts found anywhere else on it, in
//! any provider's shape: a usage object, or keys that no dialect knows. `words` tells what a count's name means,
//! `block` adds a block up, `search` finds the blocks, and `settle` decides between them and the stated counts.
//! `logged` adds what a span's log records say.

mod block;
mod iterations;
mod logged;
mod reported;
mod search;
mod settle;
mod words;

use serde::{Deserialize, Serialize};

pub use logged::LoggedUsage;
pub(super) use reported::Habits;
pub(super) use search::may_be_in;
pub(super) use settle::{Settled, of_log, of_span};

/// A count above `u32::MAX` is no real request's, and is read as absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        self.output == other.output && self.has_same_input(other)
    }

    /// Takes the cache counts that only another record of the same request has.
    pub fn pool(&mut self, other: Self) {
        self.cache_read = self.cache_read.max(other.cache_read);
        self.cache_write = self.cache_write.max(other.cache_write);
        if other.has_input(self.input) {
            self.input = other.input;
        } else if self.cache() > self.input {
            *self = self.with_cache_added();
        }
    }

    /// For counts whose input turns out to leave the cache out.
    pub fn with_cache_added(self) -> Self {
        Self {
            input: self.input.saturating_add(self.cache()),
            ..self
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
        }
    }

    /// Whether the inputs are equal, but that one may leave the cache out.
    pub fn has_same_input(self, other: Self) -> bool {
        self.has_input(other.input) || other.has_input(self.input)
    }

    /// Whether `count` is this input, with or without its cached parts.
    fn has_input(self, count: u32) -> bool {
        let left_out = self.input.checked_sub(count);
        left_out.is_some_and(|part| {
            [0, self.cache(), self.cache_read, self.cache_write].contains(&part)
        })
    }

    fn cache(self) -> u32 {
        self.cache_read.saturating_add(self.cache_write)
    }

    fn total(self) -> u64 {
        u64::from(self.input) + u64::from(self.output)
    }
}

/// What only some spans say of their bill. The token counts are parts of the span's [`Usage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Billing {
    /// The emitter's own figure, in billionths of a dollar.
    pub stated_cost: Option<u64>,
    /// Whether that figure came in the response, from a gateway that reports its bill.
    pub is_cost_billed: bool,
    /// The emitter's total, where input and output do not reach it.
    pub stated_total: u32,
    /// The input and output under the keys that no dialect reads. They are not in the usage.
    pub unread: [u32; 2],
    pub cache_write_1h: u32,
    pub audio_input: u32,
    pub audio_cache_read: u32,
    pub audio_output: u32,
    pub image_input: u32,
    pub image_output: u32,
    pub web_searches: u32,
}

impl Billing {
    /// Takes what only another record of the same request has.
    pub fn pool(&mut self, other: &Self) {
        if other.stated_cost.is_some() && (self.stated_cost.is_none() || other.is_cost_billed) {
            self.stated_cost = other.stated_cost;
            self.is_cost_billed = other.is_cost_billed;
        }
        self.cache_write_1h = self.cache_write_1h.max(other.cache_write_1h);
        self.audio_input = self.audio_input.max(other.audio_input);
        self.audio_cache_read = self.audio_cache_read.max(other.audio_cache_read);
        self.audio_output = self.audio_output.max(other.audio_output);
        self.image_input = self.image_input.max(other.image_input);
        self.image_output = self.image_output.max(other.image_output);
        self.web_searches = self.web_searches.max(other.web_searches);
    }
}

/// In billionths of a dollar. Emitters write 0 for a model that they cannot price, so that is no cost.
fn nanodollars(dollars: f64) -> Option<u64> {
    (dollars > 0.0 && dollars < 1e9).then(|| (dollars * 1e9).round() as u64)
}
