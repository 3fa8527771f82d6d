//! Why the totals moved.
//!
//! A run's cost is a product of *factors*: its turns, the steps of a turn, the size of a step, what a token costs and
//! what the cache takes off. Changing them from A's to B's, one at a time, gives each a share of the difference, and
//! the shares add up to it. Failures, scores and time are causes too, and are ranked by how far they moved.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::measures::{Measures, SpendingSums};
use super::{Comparison, Diff, Sides, are_priced};
use crate::answer::scores::Score;
use crate::answer::undated;
use crate::base::{SECOND, privacy};
use crate::engine::Snapshot;

/// A cause that weighs less is noise.
const LEAST_WEIGHT: f64 = 0.005;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Factor {
    Turns,
    /// Billed requests in a turn.
    Steps,
    /// Input tokens in a request.
    PromptSize,
    /// Output tokens in a request.
    OutputSize,
    /// What a million tokens cost with no cache, in dollars.
    Model,
    CacheRate,
    Failures,
    /// The mean of one evaluation.
    Score,
    /// The share of one label, in an evaluation that gives no values.
    Label,
    /// Seconds in a turn.
    Time,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    pub factor: Factor,
    #[serde(flatten)]
    pub values: Sides<f64>,
    /// Its share of the change in cost, as an estimate.
    pub cost_usd: Option<f64>,
    /// Its share of the change in tokens, where a side has no price.
    pub tokens: Option<f64>,
    /// Each side's main model, the evaluation and its label, or what failed or took time more or less.
    pub subject: Vec<String>,
    /// How much of the whole it moved, from 0 to 1.
    #[serde(skip)]
    weight: f64,
}

impl Cause {
    fn new(factor: Factor, values: Sides<f64>, weight: f64) -> Self {
        Self {
            factor,
            values,
            cost_usd: None,
            tokens: None,
            subject: Vec::new(),
            weight: weight.abs(),
        }
    }
}

impl Diff {
    /// B's cost over A's or, if a side has no price, B's tokens over A's. `None` if only B has any.
    pub fn ratio(&self) -> Option<f64> {
        let amounts = self.totals.as_ref().map(|side| match self.is_priced() {
            true => side.nanodollars as f64,
            false => side.tokens() as f64,
        });
        if amounts.a == amounts.b {
            return Some(1.0);
        }
        (amounts.a > 0.0).then(|| amounts.b / amounts.a)
    }
}

/// The largest first.
pub fn find(snapshots: Sides<&Snapshot>, comparison: &Comparison) -> Vec<Cause> {
    let measures = snapshots.par_map(|side| Measures::of(side, comparison));
    let mut causes = of_spending(measures.as_ref(), are_priced(snapshots));
    causes.extend(of_scores(measures.as_ref()));
    causes.retain(|cause| cause.weight >= LEAST_WEIGHT);
    causes.extend(of_failures(measures.as_ref()));
    causes.extend(of_time(snapshots));
    causes.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    for name in causes.iter_mut().flat_map(|cause| &mut cause.subject) {
        comparison.disclosure.reduce(name, privacy::id);
    }
    causes
}

/// The factors of one side's cost or, with no prices, of its tokens.
#[derive(Clone, Copy)]
struct Formula {
    turns: f64,
    steps: f64,
    prompt_size: f64,
    output_size: f64,
    /// Of an input token with no cache, and of an output token.
    prices: [f64; 2],
    /// What the input cost, over what it would have with no cache.
    discount: f64,
}

impl Formula {
    const FACTORS: [Factor; 6] = [
        Factor::Turns,
        Factor::Steps,
        Factor::PromptSize,
        Factor::OutputSize,
        Factor::Model,
        Factor::CacheRate,
    ];

    fn of(measures: &Measures, is_priced: bool) -> Self {
        let spent = &measures.spending;
        let turns = measures.turns.max(1.0);
        let counts = Self {
            turns,
            steps: spent.requests / turns,
            prompt_size: ratio(spent.input_tokens, spent.requests),
            output_size: ratio(spent.output_tokens, spent.requests),
            prices: [1.0; 2],
            discount: 1.0,
        };
        if !is_priced {
            return counts;
        }
        Self {
            prices: [
                ratio(spent.uncached_input_usd, spent.input_tokens),
                ratio(spent.output_usd, spent.output_tokens),
            ],
            discount: ratio(spent.input_usd, spent.uncached_input_usd),
            ..counts
        }
    }

    fn total(&self) -> f64 {
        let [input_price, output_price] = self.prices;
        let step = self.prompt_size * input_price * self.discount + self.output_size * output_price;
        self.turns * self.steps * step
    }

    /// Takes one factor from the other side, and says how far that moved the total.
    fn take(&mut self, factor: Factor, other: &Self) -> f64 {
        let before = self.total();
        match factor {
            Factor::Turns => self.turns = other.turns,
            Factor::Steps => self.steps = other.steps,
            Factor::PromptSize => self.prompt_size = other.prompt_size,
            Factor::OutputSize => self.output_size = other.output_size,
            Factor::Model => self.prices = other.prices,
            Factor::CacheRate => self.discount = other.discount,
            Factor::Failures | Factor::Score | Factor::Label | Factor::Time => {}
        }
        self.total() - before
    }
}

fn of_spending(measures: Sides<&Measures>, is_priced: bool) -> Vec<Cause> {
    let formulas = measures.map(|side| Formula::of(side, is_priced));
    let whole = formulas.a.total().max(formulas.b.total());
    // A factor that is changed late gets more than one that is changed early, so the way back counts as much.
    let Sides {
        a: mut forth,
        b: mut back,
    } = formulas;
    let mut causes = Vec::new();
    for factor in Formula::FACTORS {
        let share = (forth.take(factor, &formulas.b) - back.take(factor, &formulas.a)) / 2.0;
        let values = measures
            .zip(formulas)
            .map(|(side, formula)| value_of(factor, &side.spending, &formula));
        let mut cause = Cause::new(factor, values, ratio(share, whole));
        if is_priced {
            cause.cost_usd = Some((share * 1e6).round() / 1e6);
        } else if factor == Factor::CacheRate {
            cause.weight = (values.b - values.a).abs();
        } else {
            cause.tokens = Some(share.round());
        }
        if factor == Factor::Model {
            let models = measures.map(Measures::main_model);
            cause.subject = models
                .a
                .into_iter()
                .chain(models.b)
                .map(String::from)
                .collect();
            cause.subject.dedup();
            // Another model explains much, whatever it costs.
            if cause.subject.len() > 1 {
                cause.weight = cause.weight.max(LEAST_WEIGHT);
            }
        }
        causes.push(cause);
    }
    causes
}

/// As people know it.
fn value_of(factor: Factor, spent: &SpendingSums, formula: &Formula) -> f64 {
    match factor {
        Factor::Turns => formula.turns,
        Factor::Steps => formula.steps,
        Factor::PromptSize => formula.prompt_size,
        Factor::OutputSize => formula.output_size,
        Factor::CacheRate => ratio(spent.cached_tokens, spent.input_tokens),
        _ => 1e6 * ratio(spent.uncached_input_usd, spent.input_tokens),
    }
}

/// It weighs the failures for each turn that came or went.
fn of_failures(measures: Sides<&Measures>) -> Option<Cause> {
    let counts = measures.map(|side| side.failures.values().sum::<u64>() as f64);
    if counts.a == counts.b {
        return None;
    }
    let rise = |name: &&str| {
        let own = measures.map(|side| {
            side.failures
                .get(name)
                .map_or(0, |count| count.cast_signed())
        });
        if counts.b > counts.a {
            own.b - own.a
        } else {
            own.a - own.b
        }
    };
    let names = measures.a.failures.keys().chain(measures.b.failures.keys());
    let most_changed = names.copied().max_by_key(|name| (rise(name), *name));
    let turns = measures.a.turns.max(measures.b.turns);
    let mut cause = Cause::new(Factor::Failures, counts, ratio(counts.b - counts.a, turns));
    cause.weight = cause.weight.min(1.0);
    cause.subject.extend(most_changed.map(String::from));
    Some(cause)
}

/// Only if the steps themselves got slower or quicker: more of them are a cause already.
fn of_time(snapshots: Sides<&Snapshot>) -> Option<Cause> {
    /// Two runs of the same agent differ by less.
    const LEAST_FACTOR: f64 = 1.25;
    const LEAST_SECONDS: f64 = 0.25;
    /// As in triage, waiting costs less than paying.
    const WEIGHT: f64 = 0.5;
    let tallies = snapshots.map(|side| &side.tally);
    let seconds = tallies.map(|tally| tally.nanos as f64 / SECOND as f64);
    let per = |counts: Sides<u32>| {
        seconds
            .zip(counts)
            .map(|(time, count)| time / f64::from(count.max(1)))
    };
    let of_turn = per(tallies.map(|tally| tally.turns));
    let of_step = per(tallies.map(|tally| tally.llm_calls));
    let factors = [of_turn, of_step].map(|time| time.b / time.a);
    let has_moved = factors.iter().all(|factor| *factor >= LEAST_FACTOR)
        || factors.iter().all(|factor| *factor <= 1.0 / LEAST_FACTOR);
    let change = of_turn.b - of_turn.a;
    if !has_moved || change.abs() < LEAST_SECONDS || of_turn.a.min(of_turn.b) == 0.0 {
        return None;
    }
    let weight = WEIGHT * change / of_turn.a.max(of_turn.b);
    let mut cause = Cause::new(Factor::Time, of_turn, weight);
    let spent = snapshots.par_map(seconds_in_a_turn);
    let share = |name: &&str| {
        let own = spent
            .as_ref()
            .map(|side| side.get(name).copied().unwrap_or(0.0));
        (own.b - own.a) / change
    };
    let names = spent.a.keys().chain(spent.b.keys()).copied();
    let most_changed = names.max_by(|a, b| share(a).total_cmp(&share(b)));
    cause.subject.extend(
        most_changed
            .filter(|name| share(name) >= 0.5)
            .map(String::from),
    );
    Some(cause)
}

/// By tool and model, on average.
fn seconds_in_a_turn(snapshot: &Snapshot) -> BTreeMap<&'static str, f64> {
    type Spent = BTreeMap<&'static str, u128>;
    let turns = snapshot.turns_by_trace();
    let parts = turns.par_iter().fold(Spent::new, |mut spent, turn| {
        for node in turn.analysis().members(turn.index) {
            if node.is_request || node.call.is_some() {
                *spent.entry(undated(node.class.label())).or_default() +=
                    u128::from(node.span().duration());
            }
        }
        spent
    });
    let mut all = Spent::new();
    for (name, nanos) in parts.collect::<Vec<_>>().into_iter().flatten() {
        *all.entry(name).or_default() += nanos;
    }
    let divisor = SECOND as f64 * f64::from(snapshot.tally.turns.max(1));
    all.into_iter()
        .map(|(name, nanos)| (name, nanos as f64 / divisor))
        .collect()
}

/// One for each evaluation that both sides have.
fn of_scores(measures: Sides<&Measures>) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (evaluation, a) in &measures.a.scores {
        let Some(b) = measures.b.scores.get(evaluation) else {
            continue;
        };
        let scores = Sides { a, b }.map(Vec::as_slice);
        if let Some(mut cause) = of_values(scores).or_else(|| of_labels(scores)) {
            cause.subject.insert(0, evaluation.clone());
            causes.push(cause);
        }
    }
    causes
}

fn of_values(scores: Sides<&[Score]>) -> Option<Cause> {
    let values = scores.map(|scores| {
        scores
            .iter()
            .filter_map(|score| score.value)
            .collect::<Vec<_>>()
    });
    if values.a.is_empty() || values.b.is_empty() {
        return None;
    }
    let scale = values
        .a
        .iter()
        .chain(&values.b)
        .fold(1.0, |greatest, value| value.abs().max(greatest));
    let means = values.map(|values| values.iter().sum::<f64>() / values.len() as f64);
    Some(Cause::new(
        Factor::Score,
        means,
        (means.b - means.a) / scale,
    ))
}

/// Of the label whose share grew most.
fn of_labels(scores: Sides<&[Score]>) -> Option<Cause> {
    let shares = scores.map(|scores| {
        let mut shares = BTreeMap::<&str, f64>::new();
        for label in scores.iter().filter_map(|score| score.label.as_deref()) {
            *shares.entry(label).or_default() += 1.0 / scores.len() as f64;
        }
        shares
    });
    let causes = shares.b.iter().map(|(label, &b)| {
        let a = shares.a.get(label).copied().unwrap_or(0.0);
        let mut cause = Cause::new(Factor::Label, Sides { a, b }, (b - a).max(0.0));
        cause.subject.push((*label).into());
        cause
    });
    causes.max_by(|a, b| a.weight.total_cmp(&b.weight))
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { part / whole }
}
