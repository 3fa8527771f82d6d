//! The figures that a diff compares, and how their changes are written.

use ratatui::text::Span;

use crate::answer::Totals;
use crate::answer::diff::Sides;
use crate::base::Nanos;
use crate::base::units::{count, duration, money};
use crate::render::text::style::{BAD, GOOD, styled};
use crate::render::text::{summary, words};

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DiffFigure {
    Turns,
    #[strum(to_string = "model requests")]
    Requests,
    #[strum(to_string = "tool calls")]
    Calls,
    #[strum(to_string = "tool attempts")]
    Attempts,
    Failures,
    #[strum(to_string = "input tokens")]
    Input,
    #[strum(to_string = "output tokens")]
    Output,
    Cost,
    Time,
}

impl DiffFigure {
    pub const ALL: [Self; 9] = [
        Self::Turns,
        Self::Requests,
        Self::Calls,
        Self::Attempts,
        Self::Failures,
        Self::Input,
        Self::Output,
        Self::Cost,
        Self::Time,
    ];

    /// `None` for a cost that is not known.
    fn amount(self, totals: &Totals) -> Option<u128> {
        Some(match self {
            Self::Turns => totals.turns.into(),
            Self::Requests => totals.llm_calls.into(),
            Self::Calls => totals.tool_calls.into(),
            Self::Attempts => totals.tool_attempts.into(),
            Self::Failures => totals.failures.into(),
            Self::Input => totals.input_tokens.into(),
            Self::Output => totals.output_tokens.into(),
            Self::Cost => totals.cost()?,
            Self::Time => totals.nanos,
        })
    }

    fn write(self, amount: u128) -> String {
        match self {
            Self::Cost => money(amount),
            Self::Time => duration(amount as Nanos),
            _ => count(amount as u64),
        }
    }

    /// A smaller change could not be written in figures.
    fn least_change(self) -> u128 {
        match self {
            Self::Cost => 100_000,
            Self::Time => 1_000_000,
            _ => 1,
        }
    }

    /// Marked if it is a lower bound.
    pub fn text(self, totals: &Totals) -> String {
        match self {
            Self::Input => summary::tokens(totals, totals.input_tokens),
            Self::Output => summary::tokens(totals, totals.output_tokens),
            Self::Cost => words::cost(totals),
            _ => self.write(self.amount(totals).unwrap_or(0)),
        }
    }

    pub fn change(self, totals: Sides<&Totals>) -> Option<Span<'static>> {
        let (a, b) = (self.amount(totals.a)?, self.amount(totals.b)?);
        let size = a.abs_diff(b);
        (size >= self.least_change()).then(|| change(b > a, self.write(size)))
    }
}

/// Less is better.
pub fn change(has_risen: bool, size: String) -> Span<'static> {
    if has_risen {
        styled(format!("+{size}"), BAD)
    } else {
        styled(format!("−{size}"), GOOD)
    }
}
