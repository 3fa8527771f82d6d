//! What the causes need to know of one side beyond its totals.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::Comparison;
use crate::answer::scores::{self, Score};
use crate::answer::undated;
use crate::conversation::{Prices, Turn};
use crate::dialect::Usage;
use crate::engine::Snapshot;
use crate::ingest::source::Store;
use crate::trace::{Bucket, NodeRef};

/// By name.
type CountsByName = BTreeMap<&'static str, u64>;

#[derive(Default)]
pub struct Measures {
    pub turns: f64,
    pub spending: SpendingSums,
    pub tokens_by_model: CountsByName,
    /// By the tool, model or agent at which they began.
    pub failures: CountsByName,
    /// By evaluation: each turn's latest.
    pub scores: BTreeMap<String, Vec<Score>>,
}

/// Sums over the spans whose tokens count.
#[derive(Default)]
pub struct SpendingSums {
    pub requests: f64,
    pub input_tokens: f64,
    pub output_tokens: f64,
    pub cached_tokens: f64,
    pub input_usd: f64,
    pub output_usd: f64,
    /// What the input would have cost with no cache.
    pub uncached_input_usd: f64,
}

impl Measures {
    pub fn of(snapshot: &Snapshot, comparison: &Comparison) -> Self {
        /// Chunks of a fixed size are summed in a fixed order, so the figures are the same in every run.
        const CHUNK: usize = 256;
        let measure = |turns: &[&Arc<Turn>]| {
            let prices = comparison.prices.apart();
            let mut measures = Self::default();
            for turn in turns {
                measures.add_turn(turn, &prices, &snapshot.store);
            }
            measures
        };
        let parts: Vec<_> = snapshot
            .turns_by_trace()
            .par_chunks(CHUNK)
            .map(measure)
            .collect();
        let mut whole = Self {
            turns: snapshot.tally.turns.into(),
            ..Self::default()
        };
        for part in parts {
            whole.absorb(part);
        }
        whole
    }

    fn add_turn(&mut self, turn: &Turn, prices: &Prices, store: &Store) {
        for node in turn.analysis().members(turn.index) {
            if node.is_failure() {
                *self
                    .failures
                    .entry(undated(node.class.label()))
                    .or_default() += 1;
            }
            if node.bucket != Some(Bucket::Counted) {
                continue;
            }
            self.spending.add_request(node, prices);
            if let Some(model) = node.class.model {
                let [input, output] = node.usage.tokens();
                *self.tokens_by_model.entry(model.as_str()).or_default() += input + output;
            }
        }
        // The store counts a record that is gone, and that fails the command.
        let found = scores::of_turn(turn, store).unwrap_or_default();
        for score in scores::latest(found.into_iter().map(|(_, score)| score).collect()) {
            let score = Score {
                explanation: None,
                ..score
            };
            self.scores
                .entry(score.name.clone())
                .or_default()
                .push(score);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.spending.absorb(&other.spending);
        for (model, tokens) in other.tokens_by_model {
            *self.tokens_by_model.entry(model).or_default() += tokens;
        }
        for (name, count) in other.failures {
            *self.failures.entry(name).or_default() += count;
        }
        for (evaluation, scores) in other.scores {
            self.scores.entry(evaluation).or_default().extend(scores);
        }
    }

    /// The one with the most tokens.
    pub fn main_model(&self) -> Option<&'static str> {
        let models = self.tokens_by_model.iter();
        models
            .max_by_key(|(_, tokens)| **tokens)
            .map(|(model, _)| *model)
    }
}

impl SpendingSums {
    fn add_request(&mut self, node: NodeRef<'_>, prices: &Prices) {
        let usage = node.usage;
        self.requests += 1.0;
        self.input_tokens += f64::from(usage.input);
        self.output_tokens += f64::from(usage.output);
        self.cached_tokens += f64::from(usage.cache_read);
        let Some(cost) = prices.cost(node) else {
            return;
        };
        let input = Usage { output: 0, ..usage };
        let uncached_input = Usage {
            input: usage.input,
            ..Usage::default()
        };
        // Where only the emitter knows the cost, all tokens are taken to cost the same.
        let listed = |part: Usage| match prices.cost_with(node, part) {
            Some(nanodollars) => nanodollars as f64,
            None => f64::from(part.input) + f64::from(part.output),
        };
        // A stated cost need not be the listed one.
        let scale = cost as f64 / 1e9 / listed(usage).max(1.0);
        let input_usd = scale * listed(input);
        self.input_usd += input_usd;
        self.output_usd += cost as f64 / 1e9 - input_usd;
        self.uncached_input_usd += scale * listed(uncached_input);
    }

    fn absorb(&mut self, other: &Self) {
        self.requests += other.requests;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cached_tokens += other.cached_tokens;
        self.input_usd += other.input_usd;
        self.output_usd += other.output_usd;
        self.uncached_input_usd += other.uncached_input_usd;
    }
}
