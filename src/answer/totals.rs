//! The figures of a whole input, or of any part of it, as every output gives them.

use std::ops::Deref;

use serde::{Serialize, Serializer};

use crate::conversation::{Conversation, ConversationKey, Mode, Tally};
use crate::engine::Snapshot;
use crate::rules::{RuleId, Severity};

/// A tally that needs no more corrections, and how many conversations it is of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub tally: Tally,
    pub authoritative: u32,
    pub advisory: u32,
}

impl Totals {
    pub fn of_snapshot(snapshot: &Snapshot) -> Self {
        Self {
            tally: snapshot.tally.clone(),
            authoritative: snapshot.authoritative,
            advisory: snapshot.advisory,
        }
    }

    pub fn of_conversation(conversation: &Conversation) -> Self {
        let mut totals = Self::from(conversation.tally.clone());
        totals.count_conversation(conversation);
        totals
    }

    /// Counts a conversation by its mode, and adds none of its figures.
    pub(super) fn count_conversation(&mut self, conversation: &Conversation) {
        if conversation.key == ConversationKey::Other {
            return;
        }
        match conversation.mode() {
            Mode::Authoritative => self.authoritative += 1,
            Mode::Advisory => self.advisory += 1,
        }
    }

    pub fn conversations(&self) -> u32 {
        self.authoritative + self.advisory
    }

    /// `None` if there are tokens and none of them has a price.
    pub fn cost_usd(&self) -> Option<f64> {
        self.cost().map(|nanodollars| nanodollars as f64 / 1e9)
    }

    /// The codes of the reasons why the tokens or the cost may be higher.
    pub fn lower_bound_reasons(&self) -> Vec<&'static str> {
        let shortfalls = self.cost_shortfalls();
        shortfalls.map(|(shortfall, _)| shortfall.code()).collect()
    }

    /// The codes of its findings, sorted, each once.
    pub fn finding_codes(&self) -> Vec<&'static str> {
        let rules = self.counts_by_rule();
        let mut codes: Vec<_> = rules.map(|(rule, _)| rule.get().code).collect();
        codes.sort_unstable();
        codes
    }

    /// The time spent in turns.
    pub fn duration_ms(&self) -> f64 {
        self.nanos as f64 / 1e6
    }
}

impl Tally {
    /// The share of the input tokens that was read from a cache, from 0 to 1.
    pub fn cache_rate(&self) -> Option<f64> {
        (self.input_tokens > 0).then(|| self.cached_tokens as f64 / self.input_tokens as f64)
    }

    /// The failures that later work made good.
    pub fn recovered(&self) -> u32 {
        self.failures.saturating_sub(self.unrecovered)
    }

    /// How many times the true count of tokens a sum over all spans gives, if that is noticeably more.
    pub fn naive_ratio(&self) -> Option<f64> {
        let ratio = self.naive_tokens() as f64 / self.tokens() as f64;
        (ratio.is_finite() && ratio >= 1.005).then_some(ratio)
    }
}

/// Of something smaller than a conversation.
impl From<Tally> for Totals {
    fn from(tally: Tally) -> Self {
        Self {
            tally,
            ..Self::default()
        }
    }
}

impl Deref for Totals {
    type Target = Tally;

    fn deref(&self) -> &Tally {
        &self.tally
    }
}

/// The fields that `docs/report.schema.json` promises.
#[derive(Serialize)]
struct TotalsJson {
    spans: u32,
    conversations: u32,
    authoritative: u32,
    advisory: u32,
    turns: u32,
    agents: u32,
    tool_calls: u32,
    tool_attempts: u32,
    llm_calls: u32,
    orphans: u32,
    quarantined: u32,
    failures: u32,
    unrecovered_failures: u32,
    input_tokens: u64,
    output_tokens: u64,
    cached_tokens: u64,
    held_input_tokens: u64,
    held_output_tokens: u64,
    naive_input_tokens: u64,
    naive_output_tokens: u64,
    is_lower_bound: bool,
    cost_usd: Option<f64>,
    unpriced: u32,
    duration_ms: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lower_bound_reasons: Vec<&'static str>,
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = TotalsJson {
            spans: self.spans,
            conversations: self.conversations(),
            authoritative: self.authoritative,
            advisory: self.advisory,
            turns: self.turns,
            agents: self.agents,
            tool_calls: self.tool_calls,
            tool_attempts: self.tool_attempts,
            llm_calls: self.llm_calls,
            orphans: self.orphans,
            quarantined: self.quarantined,
            failures: self.failures,
            unrecovered_failures: self.unrecovered,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cached_tokens: self.cached_tokens,
            held_input_tokens: self.held_input_tokens,
            held_output_tokens: self.held_output_tokens,
            naive_input_tokens: self.naive_input_tokens,
            naive_output_tokens: self.naive_output_tokens,
            is_lower_bound: self.is_lower_bound(),
            cost_usd: self.cost_usd(),
            unpriced: self.unpriced,
            duration_ms: self.duration_ms(),
            lower_bound_reasons: self.lower_bound_reasons(),
        };
        fields.serialize(serializer)
    }
}

/// Each rule that occurs, with its worst severity and its count.
pub fn by_rule(tally: &Tally) -> impl Iterator<Item = (RuleId, Severity, u32)> {
    tally.counts_by_rule().filter_map(|(rule, count)| {
        let own = tally.marks().filter(|(key, _)| key.rule == rule);
        let worst = own.map(|(key, _)| key.severity).max()?;
        Some((rule, worst, count))
    })
}
