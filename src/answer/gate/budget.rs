//! A budget compares the average conversation of a run with that of a *baseline*, an earlier run. So neither their
//! ids nor their number need agree.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

use super::Breach;
use super::verdict::Ruling;
use crate::answer::Totals;
use crate::base::text::listing;
use crate::base::units::{count, duration, money, parse_amount, parse_duration};
use crate::conversation::{ConversationKey, Shortfall};
use crate::engine::Snapshot;

/// A sum that went through JSON may differ by this share from the same sum made afresh.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
enum Measure {
    /// In dollars.
    Cost,
    Tokens,
    /// In milliseconds.
    Duration,
    Calls,
    Failures,
}

impl Measure {
    fn in_words(self, amount: f64) -> String {
        match self {
            Self::Cost => money((amount * 1e9) as u128),
            Self::Duration => duration((amount * 1e6) as u64),
            Self::Tokens => format!("{} tokens", count(amount.round() as u64)),
            Self::Calls | Self::Failures => format!("{} {self}", (amount * 1e3).round() / 1e3),
        }
    }
}

/// By how much a measure may grow: `cost=20%`, `calls=+2` or `failures=0`.
#[derive(Clone, Debug)]
pub struct Allowance {
    measure: Measure,
    increase: Increase,
    text: String,
}

#[derive(Clone, Copy, Debug)]
enum Increase {
    Percent(f64),
    Amount(f64),
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, increase) = text.split_once('=').ok_or("it is written as `cost=20%`")?;
        let (name, increase) = (name.trim(), increase.trim());
        let Ok(measure) = name.parse() else {
            let known = listing(Measure::VARIANTS);
            return Err(format!("`{name}` is none of {known}"));
        };
        let parsed = if let Some(percent) = increase.strip_suffix('%') {
            match percent.trim().parse() {
                Ok(percent @ -100.0..f64::INFINITY) => Increase::Percent(percent),
                _ => return Err(format!("`{increase}` is no percentage")),
            }
        } else if let Some(amount) = increase.strip_prefix('+') {
            Increase::Amount(match measure {
                Measure::Duration => parse_duration(amount)? as f64 / 1e6,
                _ => parse_amount(amount)?,
            })
        } else if increase == "0" {
            Increase::Amount(0.0)
        } else {
            // A forgotten `%` must not allow twenty dollars.
            return Err(format!(
                "write `{increase}%` for a share, or `+{increase}` for an amount"
            ));
        };
        Ok(Self {
            measure,
            increase: parsed,
            text: format!("{measure}={increase}"),
        })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Allowance {
    fn limit(&self, baseline: f64) -> f64 {
        match self.increase {
            Increase::Percent(percent) => baseline * (1.0 + percent / 100.0),
            Increase::Amount(amount) => baseline + amount,
        }
    }
}

/// What a budget needs of a run: a part of the `totals` of `report --json`.
#[derive(Clone, Debug, Deserialize)]
pub struct Sums {
    conversations: u32,
    cost_usd: Option<f64>,
    input_tokens: u64,
    output_tokens: u64,
    /// The reports of the first release lack it.
    duration_ms: Option<f64>,
    tool_calls: u32,
    failures: u32,
    is_lower_bound: bool,
    unpriced: u32,
}

impl From<&Totals> for Sums {
    fn from(totals: &Totals) -> Self {
        Self {
            conversations: totals.conversations(),
            cost_usd: totals.cost_usd(),
            input_tokens: totals.input_tokens,
            output_tokens: totals.output_tokens,
            duration_ms: Some(totals.duration_ms()),
            tool_calls: totals.tool_calls,
            failures: totals.failures,
            is_lower_bound: totals.is_lower_bound(),
            unpriced: totals.unpriced,
        }
    }
}

impl Sums {
    fn tokens(&self) -> f64 {
        self.input_tokens as f64 + self.output_tokens as f64
    }

    fn total(&self, measure: Measure) -> f64 {
        match measure {
            Measure::Cost => self.cost_usd.unwrap_or(0.0),
            Measure::Tokens => self.tokens(),
            Measure::Duration => self.duration_ms.unwrap_or(0.0),
            Measure::Calls => self.tool_calls.into(),
            Measure::Failures => self.failures.into(),
        }
    }

    /// The error says what the run has instead of an exact figure.
    fn average(&self, measure: Measure) -> Result<f64, &'static str> {
        let is_usage = matches!(measure, Measure::Cost | Measure::Tokens);
        if self.conversations == 0 {
            Err("has no conversation")
        } else if measure == Measure::Cost && self.unpriced > 0 {
            Err("has an unpriced model, so its cost is a lower bound; give its price with --prices")
        } else if is_usage && self.is_lower_bound {
            Err("has only a lower bound of its tokens")
        } else if is_usage && self.tokens() == 0.0 {
            Err("reports no tokens")
        } else if measure == Measure::Duration && self.total(measure) == 0.0 {
            Err("has no durations")
        } else {
            Ok(self.total(measure) / f64::from(self.conversations))
        }
    }
}

pub(super) fn rule_on(snapshot: &Snapshot, baseline: &Sums, allowance: &Allowance) -> Ruling {
    let measure = allowance.measure;
    let now = match Sums::from(&Totals::of_snapshot(snapshot)).average(measure) {
        Ok(average) => average,
        Err(lack) => {
            return Ruling {
                breaches: inexact_conversations(snapshot, measure),
                ..Ruling::undecided(format!("the run {lack}"))
            };
        }
    };
    let before = match baseline.average(measure) {
        Ok(average) => average,
        Err(lack) => return Ruling::undecided(format!("the baseline {lack}")),
    };
    let limit = allowance.limit(before) * (1.0 + ROUNDING);
    let change = if before > 0.0 {
        format!(" ({:+.1}%)", 100.0 * (now / before - 1.0))
    } else {
        String::new()
    };
    let passed = now <= limit;
    Ruling {
        passed,
        summary: format!(
            "{} per conversation, and {} in the baseline{change}",
            measure.in_words(now),
            measure.in_words(before)
        ),
        breaches: if passed {
            Vec::new()
        } else {
            conversations_above(limit, snapshot, measure)
        },
    }
}

/// The greatest first.
fn conversations_above(limit: f64, snapshot: &Snapshot, measure: Measure) -> Vec<Breach> {
    let mut above = Vec::new();
    for conversation in snapshot.oldest_first() {
        let total = Sums::from(&Totals::of_conversation(conversation)).total(measure);
        if total > limit && conversation.key != ConversationKey::Other {
            above.push((total, conversation));
        }
    }
    above.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    above
        .into_iter()
        .map(|(total, conversation)| Breach::of(conversation).because(measure.in_words(total)))
        .collect()
}

fn inexact_conversations(snapshot: &Snapshot, measure: Measure) -> Vec<Breach> {
    let mut breaches = Vec::new();
    for conversation in snapshot.oldest_first() {
        let reasons = match measure {
            Measure::Cost => reasons(conversation.tally.cost_shortfalls()),
            Measure::Tokens => reasons(conversation.tally.token_shortfalls()),
            _ => continue,
        };
        if !reasons.is_empty() {
            breaches.push(Breach::of(conversation).because(reasons));
        }
    }
    breaches
}

/// Why a total is a lower bound, in words.
pub(super) fn reasons(shortfalls: impl Iterator<Item = (Shortfall, u32)>) -> String {
    listing(shortfalls.map(|(shortfall, _)| shortfall.reason()))
}
