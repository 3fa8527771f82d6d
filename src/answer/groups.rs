//! Totals by model, tool, day or any other key.
//!
//! Each span is in exactly one *group*, and a turn is in that of the span that heads it, so the groups add up to the
//! total. Conversations and agents are the exception: each counts in every group that it has a span in.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};
use smallvec::SmallVec;

pub use super::keys::Key;
use super::keys::{KeyValue, Lookup, TurnLookup};
use super::turn::add_logged_call;
use super::{Disclosure, Order, Totals, WholeTurn};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::conversation::{ConversationKey, Prices, Tally, Turn};
use crate::dialect::Kind;
use crate::engine::Snapshot;
use crate::ingest::source::Gone;
use crate::rules::FindingKey;
use crate::trace::{NodeRef, Outcome};

#[derive(Clone, Debug, Default)]
pub struct Groups {
    pub keys: Vec<Key>,
    /// The costliest first; days in their order.
    pub groups: Vec<Group>,
    /// How many values could not be read again. Their spans are in the group that has none.
    pub unread: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// One value for each key.
    pub key: Vec<Option<String>>,
    pub totals: Totals,
    pub cache_rate: Option<f64>,
    #[serde(rename = "request_ms")]
    pub requests: Latency,
    /// Of the attempts of its tool calls.
    #[serde(rename = "call_ms")]
    pub calls: Latency,
    #[serde(skip)]
    pub conversations: Vec<ConversationKey>,
}

/// Percentiles by the nearest rank; `None` if nothing was timed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    pub p50: Option<Nanos>,
    pub p95: Option<Nanos>,
}

impl Latency {
    fn of(mut durations: Vec<Nanos>) -> Self {
        let mut percentile = |percent: usize| {
            let rank = (durations.len() * percent).div_ceil(100).checked_sub(1)?;
            Some(*durations.select_nth_unstable(rank).1)
        };
        Self {
            p50: percentile(50),
            p95: percentile(95),
        }
    }
}

/// In milliseconds.
impl Serialize for Latency {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Latency", 2)?;
        for (name, nanos) in [("p50", self.p50), ("p95", self.p95)] {
            fields.serialize_field(name, &nanos.map(|nanos| nanos as f64 / 1e6))?;
        }
        fields.end()
    }
}

impl Groups {
    /// With the values as the spans have them, for their owner's screen.
    pub fn of(snapshot: &Snapshot, keys: &[Key], prices: &Prices) -> Self {
        Self::disclosing(snapshot, keys, prices, Disclosure::WithContent)
    }

    pub fn disclosing(
        snapshot: &Snapshot,
        keys: &[Key],
        prices: &Prices,
        disclosure: Disclosure,
    ) -> Self {
        let lookup = Lookup::new(keys, snapshot, disclosure);
        let new_sorter = || Sorter::new(keys.len(), prices.apart());
        let sorter = WholeTurn::all_in(snapshot)
            .par_iter()
            .with_min_len(256)
            .fold(new_sorter, |mut sorter, turn| {
                sorter.add_turn(turn, lookup.in_turn(turn));
                sorter
            })
            .reduce(new_sorter, Sorter::merge);
        let finished = sorter.sums.into_iter();
        let mut groups = Self {
            keys: keys.into(),
            groups: finished
                .map(|(key, sum)| sum.finish(key, snapshot))
                .collect(),
            unread: sorter.unread,
        };
        groups.sort(Order::Time);
        groups
    }

    /// The greatest first. By `Time`, days are in their order and all else goes by cost.
    pub fn sort(&mut self, order: Order) {
        let day = self.keys.iter().position(|key| *key == Key::Day);
        self.groups.sort_by_cached_key(|group| {
            let totals = &group.totals;
            let date = match day {
                Some(position) if order == Order::Time => group.key[position].clone(),
                _ => None,
            };
            let size = (
                totals.nanodollars,
                totals.tokens(),
                totals.failures,
                totals.tool_calls,
            );
            // What has no value comes last, since it tells least.
            let has_no_value = group.key.iter().all(Option::is_none);
            (
                has_no_value,
                date,
                Reverse((order.rank(totals), size)),
                group.key.clone(),
            )
        });
    }

    /// Those that may be misspelt. That nothing failed is no mistake.
    pub fn keys_without_values(&self) -> impl Iterator<Item = &Key> {
        let has_value = |at: usize| self.groups.iter().any(|group| group.key[at].is_some());
        let keys = self.keys.iter().enumerate();
        keys.filter_map(move |(at, key)| (key.needs_records() && !has_value(at)).then_some(key))
    }

    /// The latency that says most of a group: of its calls if it is a tool's or has no requests.
    pub fn latency_of(&self, group: &Group) -> Latency {
        let by_tool = self.keys.iter().position(|key| *key == Key::Tool);
        let is_a_tool = by_tool.is_some_and(|position| group.key[position].is_some());
        if is_a_tool || group.totals.llm_calls == 0 {
            group.calls
        } else {
            group.requests
        }
    }
}

/// Those of the keys under which some span has a value.
pub fn keys_in_use(snapshot: &Snapshot, keys: &[Key]) -> Vec<Key> {
    let lookup = Lookup::new(keys, snapshot, Disclosure::WithContent);
    let mut unseen: Vec<_> = (0..keys.len()).collect();
    for turn in snapshot.newest_first().flat_map(WholeTurn::all_of) {
        let mut values = lookup.in_turn(&turn);
        for part in turn.parts() {
            for node in part.analysis().members(part.index) {
                unseen.retain(|position| !matches!(values.of_span(*position, node), Ok(Some(_))));
            }
        }
        if unseen.is_empty() {
            break;
        }
    }
    let seen = (0..keys.len()).filter(|position| !unseen.contains(position));
    seen.map(|position| keys[position].clone()).collect()
}

type GroupKey = SmallVec<KeyValue, 2>;

/// A group that is still being added to.
#[derive(Default)]
struct Sum {
    tally: Tally,
    request_durations: Vec<Nanos>,
    call_durations: Vec<Nanos>,
    conversations: Vec<ConversationKey>,
    agents: HashSet<[Option<Name>; 2]>,
}

impl Sum {
    fn add_span(&mut self, turn: &WholeTurn, part: &Turn, node: NodeRef<'_>, prices: &Prices) {
        turn.add_span(&mut self.tally, part, node, prices);
        if node.kind == Kind::Agent {
            self.agents
                .insert([node.class.agent_id, node.class.agent_name]);
        }
        let span = node.span();
        if span.start == 0 || span.is_unfinished() {
            return;
        }
        if node.is_request {
            self.request_durations.push(span.duration());
        } else if node.call.is_some() && node.outcome() != Outcome::Paused {
            self.call_durations.push(span.duration());
        }
    }

    fn absorb(&mut self, other: Self) {
        self.tally += &other.tally;
        self.request_durations.extend(other.request_durations);
        self.call_durations.extend(other.call_durations);
        self.conversations.extend(other.conversations);
        self.agents.extend(other.agents);
    }

    fn finish(mut self, key: GroupKey, snapshot: &Snapshot) -> Group {
        self.conversations.dedup();
        let mut totals = Totals::from(self.tally.with_agents(self.agents.len()));
        for conversation in self
            .conversations
            .iter()
            .filter_map(|key| snapshot.get(*key))
        {
            totals.count_conversation(conversation);
        }
        Group {
            key: key
                .into_iter()
                .map(|value| value.map(String::from))
                .collect(),
            cache_rate: totals.cache_rate(),
            totals,
            requests: Latency::of(self.request_durations),
            calls: Latency::of(self.call_durations),
            conversations: self.conversations,
        }
    }
}

/// Sorts the spans of some turns into their groups.
struct Sorter {
    key_count: usize,
    prices: Prices,
    sums: HashMap<GroupKey, Sum>,
    unread: u64,
}

impl Sorter {
    fn new(key_count: usize, prices: Prices) -> Self {
        Self {
            key_count,
            prices,
            sums: HashMap::default(),
            unread: 0,
        }
    }

    fn merge(mut self, other: Self) -> Self {
        for (key, sum) in other.sums {
            self.sums.entry(key).or_default().absorb(sum);
        }
        self.unread += other.unread;
        self
    }

    fn key(&mut self, mut value_at: impl FnMut(usize) -> Result<KeyValue, Gone>) -> GroupKey {
        let mut key = GroupKey::new();
        for position in 0..self.key_count {
            let value = value_at(position);
            self.unread += u64::from(value.is_err());
            key.push(value.unwrap_or_default());
        }
        key
    }

    fn add_turn(&mut self, turn: &WholeTurn, mut values: TurnLookup<'_>) {
        let mut missing_usage = Vec::new();
        for part in turn.parts() {
            for node in part.analysis().members(part.index) {
                if node.kind == Kind::Missing {
                    continue;
                }
                let key = self.key(|position| values.of_span(position, node));
                let sum = sum_of(&mut self.sums, key, turn);
                sum.add_span(turn, part, node, &self.prices);
                if !node.is_request {
                    let findings = turn.findings_at(part, node);
                    missing_usage.extend(findings.filter(|own| own.rule.shortfall.is_some()));
                }
            }
        }
        self.mark_requests(turn, &mut values, missing_usage);
        for call in turn.logged_calls() {
            let tool = call.tool.map(Name::as_str);
            let key = self.key(|position| values.of_logged_call(position, tool));
            add_logged_call(&mut sum_of(&mut self.sums, key, turn).tally, call);
        }
        if turn.is_turn() {
            let key = self.key(|position| values.of_turn(position));
            let tally = &mut sum_of(&mut self.sums, key, turn).tally;
            tally.turns += 1;
            for part in turn.parts().map(|part| part.tally()) {
                tally.running += part.running;
                tally.nanos += part.nanos;
            }
        }
    }

    /// Usage that an agent or a tool shows to be missing may belong to any group in which the turn has a request.
    fn mark_requests(
        &mut self,
        turn: &WholeTurn,
        values: &mut TurnLookup<'_>,
        mut findings: Vec<FindingKey>,
    ) {
        findings.sort_unstable();
        findings.dedup();
        if findings.is_empty() {
            return;
        }
        for part in turn.parts() {
            for node in part
                .analysis()
                .members(part.index)
                .filter(|node| node.is_request)
            {
                let key = self.key(|position| values.of_span(position, node));
                let tally = &mut sum_of(&mut self.sums, key, turn).tally;
                for finding in &findings {
                    if tally.count(|known| known == *finding) == 0 {
                        tally.mark(*finding, 1);
                    }
                }
            }
        }
    }
}

/// The sum under a key, to which the turn's conversation now belongs.
fn sum_of<'s>(
    sums: &'s mut HashMap<GroupKey, Sum>,
    key: GroupKey,
    turn: &WholeTurn,
) -> &'s mut Sum {
    let sum = sums.entry(key).or_default();
    let conversation = turn.conversation().key;
    if sum.conversations.last() != Some(&conversation) {
        sum.conversations.push(conversation);
    }
    sum
}
