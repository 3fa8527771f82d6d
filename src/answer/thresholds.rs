//! Where triage draws its lines. The `[triage]` table of `tracetail.toml` sets them.

use serde::{Deserialize, Serialize};

use crate::base::{Nanos, SECOND};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// How often a thing must happen to be more than a blip.
    pub min_count: usize,
    /// The share of a tool's calls that must fail for good. Twice that, if retries made them good.
    pub tool_failure_rate: f64,
    /// The share of requests that must be refused or cut short, and of turns that must loop or ask again.
    pub request_rate: f64,
    /// Providers cache no smaller prompt.
    pub cache_min_tokens: u32,
    /// How long a provider keeps a cached prompt, unless it was written for an hour.
    pub cache_seconds: f64,
    /// The share of all input tokens that a cause of cache misses, or a large result, must cost.
    pub token_share: f64,
    pub large_result_tokens: u32,
    /// How often the same calls must give the same results.
    pub loop_rounds: usize,
    pub slow_tool_seconds: f64,
    /// The share of an evaluation's scores that must be low.
    pub low_score_rate: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            min_count: 3,
            tool_failure_rate: 0.05,
            request_rate: 0.01,
            cache_min_tokens: 1024,
            cache_seconds: 300.0,
            token_share: 0.005,
            large_result_tokens: 5000,
            loop_rounds: 3,
            slow_tool_seconds: 5.0,
            low_score_rate: 0.1,
        }
    }
}

impl Thresholds {
    pub fn cache_lifetime(&self) -> Nanos {
        (self.cache_seconds * SECOND as f64) as Nanos
    }

    pub fn slow_tool(&self) -> Nanos {
        (self.slow_tool_seconds * SECOND as f64) as Nanos
    }

    /// Whether `count` in `total` is a pattern. In a small input, what happens every other time is one.
    pub fn is_pattern(&self, count: usize, total: usize, rate: f64) -> bool {
        let is_frequent = count >= self.min_count && count as f64 >= rate * total as f64;
        let is_usual = total < 2 * self.min_count && 2 * count >= total;
        count > 0 && (is_frequent || is_usual)
    }
}
