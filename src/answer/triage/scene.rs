//! All that was observed in the input, for the kinds of problem to look over.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::executions::Execution;
use super::observed::Observed;
use super::{Problem, Thresholds};
use crate::answer::prompt::{Request, Thread};
use crate::base::privacy;
use crate::conversation::Prices;
use crate::dialect::Usage;
use crate::engine::Snapshot;

pub struct Scene<'s> {
    /// Each as its turns. Both are in the order of time.
    pub conversations: Vec<Vec<Arc<Observed>>>,
    pub snapshot: &'s Snapshot,
    pub thresholds: &'s Thresholds,
    pub prices: &'s Prices,
    pub has_content: bool,
}

/// A call, with the turn that it is in.
pub type Called<'s> = (&'s Observed, &'s Execution);

impl Scene<'_> {
    pub fn turns(&self) -> impl Iterator<Item = &Observed> {
        self.conversations.iter().flatten().map(|turn| &**turn)
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.turns().flat_map(|turn| &turn.requests)
    }

    pub fn calls_by_tool(&self) -> BTreeMap<&'static str, Vec<Called<'_>>> {
        let calls = self
            .turns()
            .flat_map(|turn| turn.calls.iter().map(move |call| (turn, call)));
        grouped(calls, |(_, call)| call.tool.as_str())
    }

    /// In billionths of a dollar; 0 if it is unpriced.
    pub fn cost(&self, request: &Request) -> u64 {
        request
            .place
            .look(|node| self.prices.cost(node))
            .unwrap_or(0)
    }

    /// How much less the request would have cost with other counts.
    pub fn saving(&self, request: &Request, usage: Usage) -> u64 {
        request.place.look(|node| {
            let cost = |usage| self.prices.cost_with(node, usage).unwrap_or(0);
            cost(request.usage).saturating_sub(cost(usage))
        })
    }

    /// Whether so many tokens are worth a word, among all of the input's.
    pub fn matters(&self, tokens: u64, factor: f64) -> bool {
        let all = self.snapshot.tally.input_tokens as f64;
        tokens as f64 >= factor * self.thresholds.token_share * all
    }

    /// The name of a tool, model or evaluation, as far as it may be shown.
    pub fn name(&self, name: &str) -> String {
        let is_shown = self.has_content || privacy::is_id(name);
        if is_shown { name } else { privacy::name(name) }.into()
    }

    /// The distinct ones, the most frequent first.
    pub fn names<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<String> {
        let ranked = by_frequency(names, |name| *name);
        ranked.into_iter().map(|same| self.name(same[0])).collect()
    }

    /// Adds evidence that quotes content, if that may be shown.
    pub fn quote(&self, problem: &mut Problem, evidence: impl IntoIterator<Item = String>) {
        if self.has_content {
            problem.evidence.extend(evidence);
        }
    }
}

/// A conversation's requests that report their input, thread by thread.
pub fn threads(turns: &[Arc<Observed>]) -> BTreeMap<Thread, Vec<&Request>> {
    let requests = turns.iter().flat_map(|turn| &turn.requests);
    grouped(
        requests.filter(|request| request.usage.input > 0),
        |request| request.thread,
    )
}

/// Each group keeps the order of the items.
pub fn grouped<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups
}

/// The groups, the largest first.
pub fn by_frequency<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<_> = grouped(items, key).into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}

pub fn median(values: impl IntoIterator<Item = u64>) -> u64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}
