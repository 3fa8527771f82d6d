//! What a user expects of every conversation, in the query language.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, de};

use super::verdict::Ruling;
use super::warnings::Captured;
use super::{Allowance, Breach, Sums, Verdict, budget, order};
use crate::answer::thresholds::Thresholds;
use crate::answer::{Filter, UnreadCount, WholeTurn};
use crate::base::units::{count, plural};
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;
use crate::ingest::source::{Gone, Store};

#[derive(Clone, Debug)]
pub struct Expectation {
    /// By default it is called as it reads.
    pub name: Option<String>,
    pub claim: Claim,
    /// If present, the claim is only about the conversations that match.
    pub scope: Option<Condition>,
}

#[derive(Clone, Debug)]
pub enum Claim {
    /// No conversation matches.
    Never(Condition),
    /// Every conversation matches.
    Always(Condition),
    /// Each call that matches `then` comes after one that matches `first`.
    Before { first: Condition, then: Condition },
    /// The average conversation is no dearer than the baseline's, but for an allowance.
    Budget {
        baseline: Sums,
        allowance: Allowance,
    },
}

/// A query that is not empty, with its text.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    filter: Box<Filter>,
}

impl Condition {
    fn filter_for(&self, snapshot: &Snapshot, thresholds: Thresholds) -> Filter {
        self.filter
            .clone()
            .with_thresholds(thresholds)
            .prepared(snapshot)
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let filter = Box::new(Filter::parse(text)?);
        if filter.is_empty() {
            return Err("the query is empty".into());
        }
        let text = text.trim().into();
        Ok(Self { text, filter })
    }
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?
            .parse()
            .map_err(de::Error::custom)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Never(condition) => write!(formatter, "never {}", condition.text),
            Self::Always(condition) => write!(formatter, "always {}", condition.text),
            Self::Before { first, then } => {
                write!(formatter, "{} before {}", first.text, then.text)
            }
            Self::Budget { allowance, .. } => write!(formatter, "max-increase {allowance}"),
        }
    }
}

impl From<Claim> for Expectation {
    fn from(claim: Claim) -> Self {
        Self {
            name: None,
            claim,
            scope: None,
        }
    }
}

impl Expectation {
    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let own = match &self.claim {
            Claim::Never(only) | Claim::Always(only) => vec![only],
            Claim::Before { first, then } => vec![first, then],
            Claim::Budget { .. } => Vec::new(),
        };
        own.into_iter().chain(&self.scope)
    }

    pub(super) fn judge(
        &self,
        snapshot: &Snapshot,
        thresholds: Thresholds,
        captured: &Captured<'_>,
    ) -> Verdict {
        let mut warnings = Vec::new();
        for condition in self.conditions() {
            warnings.extend(captured.warnings_about(&condition.filter));
        }
        let ruling = match &self.scope {
            None => self.claim.rule_on(snapshot, thresholds),
            Some(scope) => match scope
                .filter
                .clone()
                .with_thresholds(thresholds)
                .apply(snapshot)
            {
                (part, 0) => self.claim.rule_on(&part, thresholds),
                _ => Err(Gone),
            },
        };
        let name = match (&self.name, &self.scope) {
            (Some(name), _) => name.clone(),
            (None, Some(scope)) => format!("{} where {}", self.claim, scope.text),
            (None, None) => self.claim.to_string(),
        };
        ruling
            .unwrap_or_else(|gone| Ruling::undecided(gone.to_string()))
            .into_verdict(name, warnings)
    }
}

impl Claim {
    fn rule_on(&self, snapshot: &Snapshot, thresholds: Thresholds) -> Result<Ruling, Gone> {
        if snapshot.authoritative + snapshot.advisory == 0 {
            return Ok(Ruling::undecided("there is no conversation to check"));
        }
        let store = &snapshot.store;
        match self {
            Self::Never(condition) => {
                let filter = condition.filter_for(snapshot, thresholds);
                rule_on_each(snapshot, |each| breach_of_never(&filter, each, store))
            }
            Self::Always(condition) => {
                let filter = condition.filter_for(snapshot, thresholds);
                rule_on_each(snapshot, |each| breach_of_always(&filter, each, store))
            }
            Self::Before { first, then } => {
                let first = first.filter_for(snapshot, thresholds);
                let then = then.filter_for(snapshot, thresholds);
                rule_on_each(snapshot, |each| order::breach(&first, &then, each, store))
            }
            Self::Budget {
                baseline,
                allowance,
            } => Ok(budget::rule_on(snapshot, baseline, allowance)),
        }
    }
}

fn rule_on_each(
    snapshot: &Snapshot,
    breach_in: impl Fn(&Arc<Conversation>) -> Result<Option<Breach>, Gone> + Sync + Send,
) -> Result<Ruling, Gone> {
    let breaches: Vec<_> = snapshot
        .oldest_first()
        .into_par_iter()
        .filter_map(|conversation| breach_in(conversation).transpose())
        .collect::<Result<_, _>>()?;
    let all = plural(snapshot.authoritative + snapshot.advisory, "conversation");
    let summary = match breaches.len() {
        0 => format!("holds in {all}"),
        broken => format!("fails in {} of {all}", count(broken as u64)),
    };
    Ok(Ruling {
        passed: breaches.is_empty(),
        summary,
        breaches,
    })
}

fn breach_of_never(
    filter: &Filter,
    conversation: &Arc<Conversation>,
    store: &Store,
) -> Result<Option<Breach>, Gone> {
    if matches(filter, conversation, store)? {
        first_match(filter, conversation, store).map(Some)
    } else {
        Ok(doubt(filter, conversation, store))
    }
}

fn breach_of_always(
    filter: &Filter,
    conversation: &Conversation,
    store: &Store,
) -> Result<Option<Breach>, Gone> {
    if conversation.key == ConversationKey::Other {
        Ok(None)
    } else if matches(filter, conversation, store)? {
        Ok(doubt(filter, conversation, store))
    } else {
        Ok(Some(Breach::of(conversation)))
    }
}

fn matches(filter: &Filter, conversation: &Conversation, store: &Store) -> Result<bool, Gone> {
    let unread = UnreadCount::default();
    let is_match = filter.matches(conversation, store, &unread);
    match unread.into_inner() {
        0 => Ok(is_match),
        _ => Err(Gone),
    }
}

/// A conversation that would pass only because its total is a lower bound is a breach.
fn doubt(filter: &Filter, conversation: &Conversation, store: &Store) -> Option<Breach> {
    filter.hangs_on_a_bound(conversation, store).then(|| {
        let reasons = budget::reasons(conversation.tally.cost_shortfalls());
        Breach::of(conversation).because(format!("its total is a lower bound: {reasons}"))
    })
}

/// The first call that the whole query holds for, or else the first span that one of its terms holds at.
fn first_match(
    filter: &Filter,
    conversation: &Arc<Conversation>,
    store: &Store,
) -> Result<Breach, Gone> {
    let turns = WholeTurn::all_of(conversation);
    if !filter.tool_names().is_empty() && filter.picks_spans() {
        for (turn, calls) in turns
            .iter()
            .zip(filter.matching_calls(conversation, store)?)
        {
            if let Some(call) = calls.first() {
                return Ok(Breach::at_call(turn, call));
            }
        }
    }
    for turn in &turns {
        for part in turn.parts() {
            let analysis = part.analysis();
            let mut spans = analysis.members(part.index);
            if let Some(span) = spans.find(|span| filter.is_hit(*span, store)) {
                return Ok(Breach::at_span(turn, span));
            }
        }
    }
    Ok(Breach::of(conversation))
}
