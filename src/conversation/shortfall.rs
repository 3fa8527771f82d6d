//! Why a total is only a lower bound.

use super::Tally;
use crate::rules::RuleId;

/// One reason to believe that the bill is higher than a total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// A finding shows that there is usage which no counted span has.
    Finding(RuleId),
    /// Quarantined spans have tokens that no other span has.
    Held,
    /// The runtime's log has more tokens than the spans.
    RuntimeLog,
    /// A record or a file could not be read.
    Unread,
    /// A log record has the usage of a request that has no span.
    OnlyLogged,
    /// Counted tokens are of a model with no known price. This bounds only the cost.
    Unpriced,
}

impl Shortfall {
    /// A name that scripts may rely on.
    pub fn code(self) -> &'static str {
        match self {
            Self::Finding(rule) => rule.code,
            Self::Held => "held",
            Self::RuntimeLog => "runtime-log",
            Self::Unread => "unread-input",
            Self::OnlyLogged => "only-logged",
            Self::Unpriced => "unpriced",
        }
    }

    /// A few words that can follow "because".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Finding(rule) => rule.shortfall.unwrap_or(rule.code),
            Self::Held => "quarantined spans hold tokens",
            Self::RuntimeLog => "the runtime's log has more tokens",
            Self::Unread => "a part of the input could not be read",
            Self::OnlyLogged => "log records tell of requests that have no span",
            Self::Unpriced => "a model has no known price",
        }
    }
}

impl Tally {
    /// Why the tokens are a lower bound, each reason once and with how often it occurs.
    pub fn token_shortfalls(&self) -> impl Iterator<Item = (Shortfall, u32)> {
        let findings = self
            .counts_by_rule()
            .filter(|(rule, _)| rule.shortfall.is_some())
            .map(|(rule, count)| (Shortfall::Finding(rule), count));
        let others = [
            (Shortfall::Held, self.held_spans),
            (Shortfall::RuntimeLog, self.short_of_log),
            (Shortfall::Unread, self.unread),
            (Shortfall::OnlyLogged, self.only_logged),
        ];
        findings.chain(others.into_iter().filter(|(_, count)| *count > 0))
    }

    /// Why the cost is a lower bound.
    pub fn cost_shortfalls(&self) -> impl Iterator<Item = (Shortfall, u32)> {
        let unpriced = (self.unpriced > 0).then_some((Shortfall::Unpriced, self.unpriced));
        self.token_shortfalls().chain(unpriced)
    }

    /// Whether the input shows that more tokens were billed than are counted.
    pub fn is_lower_bound(&self) -> bool {
        self.token_shortfalls().next().is_some()
    }

    pub fn is_cost_lower_bound(&self) -> bool {
        self.cost_shortfalls().next().is_some()
    }
}
