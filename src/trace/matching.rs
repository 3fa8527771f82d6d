//! Tells which accounts are of one request, where no nesting says so: in one trace, or across several.
//!
//! An *account* is what one span, or one stack of nested spans, says of a request. A response id is
//! proof enough. Equal usage is proof only between two instrumentations, because one instrumentation
//! records a request once, and parallel samples of a prompt have equal usage too. An account that lacks usage
//! has only its time to go by.

use smallvec::SmallVec;

use super::Node;
use crate::base::intern::Name;
use crate::base::{Nanos, SECOND};
use crate::dialect::{ClassFacts, EmitterFacts, Flags, Usage};

/// A twin overlaps the other account, or follows it within this time.
pub const MOMENT: Nanos = SECOND;
/// A span that lasts no longer may only note an earlier request, as a callback does.
const BRIEF: Nanos = SECOND / 100;
/// How long after its request such a note may come.
const LATE: Nanos = 60 * SECOND;
/// Some SDKs keep times in whole milliseconds, so a span may seem to outlast the one around it by this much.
const ROUNDING: Nanos = SECOND / 500;
/// How many requests an account is compared with, so that hostile input cannot take quadratic time.
const SEARCH_LIMIT: usize = 64;
/// How many instrumentations are matched with each other, for the same reason.
const SCOPE_LIMIT: usize = 8;
/// Resource attributes that tell one process from another, where both state them.
const PROCESS_KEYS: [&str; 7] = [
    "service.name",
    "service.instance.id",
    "process.pid",
    "host.id",
    "host.name",
    "container.id",
    "k8s.pod.name",
];

#[derive(Clone, Debug)]
pub struct Account {
    pub start: Nanos,
    pub end: Nanos,
    /// The digest of the response id; 0 if there is none.
    pub response: u64,
    pub usage: Usage,
    pub has_failed: bool,
    /// That of its turn, where turns are known.
    pub conversation: Option<Name>,
    class: &'static ClassFacts,
    /// The names of the instrumentation scopes that it comes from.
    scopes: SmallVec<&'static str, 1>,
}

impl Account {
    pub fn of(node: &Node) -> Self {
        Self {
            start: node.start,
            end: node.end,
            response: node.fingerprint,
            usage: node.usage,
            has_failed: node.class.is(Flags::FAILED),
            conversation: None,
            class: node.class,
            scopes: SmallVec::from([node.class.emitter.get().origin.scope_name.as_str()]),
        }
    }

    /// Takes in another account of the same request.
    pub fn absorb(&mut self, other: &Self) {
        if self.response == 0 {
            self.response = other.response;
        }
        self.conversation = self.conversation.or(other.conversation);
        if self.usage.is_zero() {
            self.usage = other.usage;
        }
        self.usage.pool(other.usage);
        for scope in &other.scopes {
            if self.scopes.len() < SCOPE_LIMIT && !self.scopes.contains(scope) {
                self.scopes.push(scope);
            }
        }
    }

    /// Of several accounts, the greatest has the best counts. The one that began last was the nearest to the wire.
    pub fn reliability(&self) -> impl Ord + use<> {
        let Usage { input, output, .. } = self.usage;
        (input > 0, output > 0, self.end > self.start, self.start)
    }

    /// 0 if they overlap.
    fn gap_to(&self, other: &Self) -> Nanos {
        self.start
            .max(other.start)
            .saturating_sub(self.end.min(other.end))
    }

    /// How far apart their starts and their ends are.
    fn offset_from(&self, other: &Self) -> Nanos {
        let starts = self.start.abs_diff(other.start);
        starts.saturating_add(self.end.abs_diff(other.end))
    }

    fn covers(&self, other: &Self) -> bool {
        self.start <= other.start.saturating_add(ROUNDING)
            && other.end <= self.end.saturating_add(ROUNDING)
            && self.start < other.end
            && other.start < self.end
    }

    fn is_near(&self, other: &Self) -> bool {
        self.class.kind == other.class.kind && self.gap_to(other) <= MOMENT
    }

    fn is_from_other_scope(&self, other: &Self) -> bool {
        !self.scopes.iter().any(|scope| other.scopes.contains(scope))
    }

    fn is_of_other_conversation(&self, other: &Self) -> bool {
        let both = self.conversation.zip(other.conversation);
        both.is_some_and(|(own, other)| own != other)
    }

    /// Whether nothing but their usage and their times could tell them apart.
    pub fn is_compatible(&self, other: &Self) -> bool {
        let ids_differ =
            self.response != 0 && other.response != 0 && self.response != other.response;
        !ids_differ
            && self.class.kind == other.class.kind
            && !self.is_of_other_conversation(other)
            && self.has_same_model(other)
            && is_same_process(&self.class.emitter, &other.class.emitter)
    }

    /// One may have only the name that was asked for, such as an Azure deployment's, and the other both.
    fn has_same_model(&self, other: &Self) -> bool {
        let [own, others] = [self.class, other.class];
        let was_asked_for = |asker: &ClassFacts, model| {
            asker.requested_model.is_some() && is_same_model(asker.requested_model, model)
        };
        is_same_model(own.model, others.model)
            || was_asked_for(own, others.model)
            || was_asked_for(others, own.model)
    }

    /// For two that have one response id. Test servers repeat ids, so the usage must not contradict it.
    fn is_twin_by_id(&self, other: &Self) -> bool {
        let usage_fits = self.usage.input == other.usage.input
            || self.usage.input == 0
            || other.usage.input == 0
            || self.usage.output == other.usage.output && self.is_from_other_scope(other);
        // Two instrumentations may each have their own name for a conversation, and one has not.
        let may_be_one_conversation =
            !self.is_of_other_conversation(other) || self.is_from_other_scope(other);
        let outputs = [self.usage.output, other.usage.output];
        let are_samples =
            !outputs.contains(&0) && outputs[0] != outputs[1] && !self.is_from_other_scope(other);
        usage_fits && !are_samples && may_be_one_conversation && self.is_near(other)
    }

    fn likeness_by_usage(&self, other: &Self) -> Option<Likeness> {
        let looks_alike = self.usage.is_same_request(other.usage)
            && self.is_near(other)
            && self.is_from_other_scope(other)
            // Under two names, of which one may be an alias, it takes both counts. Embeddings have only one.
            && (self.usage.output > 0 || self.has_same_model(other));
        if !looks_alike {
            None
        } else if self.is_compatible(other) {
            Some(Likeness::Same)
        } else {
            (self.gap_to(other) == 0).then_some(Likeness::Probable)
        }
    }

    fn likeness_by_time(&self, other: &Self) -> Option<Likeness> {
        let is_at_one_time = self.covers(other) || other.covers(self);
        if !is_at_one_time || !self.is_from_other_scope(other) {
            return None;
        }
        if (self.is_part_of(other) || other.is_part_of(self)) && self.is_compatible(other) {
            return Some(Likeness::Same);
        }
        let [own, others] = [self.usage.tokens(), other.usage.tokens()];
        let has_in_common = |count: usize| own[count] != 0 && own[count] == others[count];
        let looks_alike = (has_in_common(0) || has_in_common(1)) && self.has_same_model(other);
        looks_alike.then_some(Likeness::Probable)
    }

    fn is_brief(&self) -> bool {
        self.end.saturating_sub(self.start) <= BRIEF
    }

    /// Whether this brief account may be a second record of a request that ended too early to prove it.
    fn may_note(&self, earlier: &Self) -> bool {
        !earlier.is_brief()
            && self.gap_to(earlier) <= LATE
            && self.usage.is_same_request(earlier.usage)
            && self.is_from_other_scope(earlier)
            && self.is_compatible(earlier)
    }

    /// Whether it lacks a count, and says nothing that a fuller account contradicts.
    fn is_part_of(&self, fuller: &Self) -> bool {
        let [own, full] = [self.usage.tokens(), fuller.usage.tokens()];
        let fits = |count: usize| own[count] == 0 || own[count] == full[count];
        // That is an earlier try, which the longer span retried.
        let has_failed_within = self.has_failed && !fuller.has_failed && !self.covers(fuller);
        own.contains(&0) && fits(0) && fits(1) && !has_failed_within
    }
}

/// The earliest time at which another record of a span's request is looked for.
pub fn earliest_twin(start: Nanos, end: Nanos) -> Nanos {
    if end.saturating_sub(start) <= BRIEF {
        start.saturating_sub(LATE)
    } else {
        start
    }
}

/// The surer comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Same,
    Probable,
}

type LikenessTest = fn(&Account, &Account) -> Option<Likeness>;

/// One instrumentation gives the model that was asked for, and another adds its provider or its date.
fn is_same_model(first: Option<Name>, second: Option<Name>) -> bool {
    let (Some(first), Some(second)) = (first, second) else {
        return true;
    };
    first == second || model_stem(&first) == model_stem(&second)
}

/// `claude-sonnet-4-5` for `us.anthropic.claude-sonnet-4-5-20250929-v1:0`, and for `anthropic/claude-sonnet-4.5`.
fn model_stem(model: &str) -> String {
    let mut name = model.rsplit('/').next().unwrap_or(model);
    while let Some((prefix, rest)) = name.split_once(['.', ':'])
        && prefix.chars().all(char::is_alphabetic)
    {
        name = rest;
    }
    let is_release = |part: &str| {
        part == "latest" || part.len() >= 3 && part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let parts = name
        .split(['-', '.', '@', ':'])
        .take_while(|part| !is_release(part));
    parts.collect::<Vec<_>>().join("-").to_lowercase()
}

/// A library with a tracer provider of its own has a resource of its own too, which says less.
fn is_same_process(first: &EmitterFacts, second: &EmitterFacts) -> bool {
    PROCESS_KEYS.into_iter().all(|key| {
        let [first, second] = [first, second].map(|emitter| {
            let value = emitter.origin.resource.get(key)?;
            let is_default = value
                .as_str()
                .is_some_and(|name| name.starts_with("unknown_service"));
            (!is_default).then_some(value)
        });
        first.is_none() || second.is_none() || first == second
    })
}

/// One request, and the accounts of it.
pub struct Match {
    /// Positions among the accounts that were given.
    pub members: SmallVec<usize, 2>,
    /// It looks like another request, and cannot be proved the same.
    pub is_probable_duplicate: bool,
    /// All that its members say, at the time of the first.
    whole: Account,
}

impl Match {
    fn absorb(&mut self, other: Self) {
        self.members.extend(other.members);
        self.whole.absorb(&other.whole);
        self.is_probable_duplicate |= other.is_probable_duplicate;
    }

    fn by_time(&self) -> (Nanos, usize) {
        (self.whole.start, self.members[0])
    }
}

/// Each account is in one match. Where nothing else decides, their order does.
pub fn match_up(accounts: impl Iterator<Item = Account>) -> Vec<Match> {
    let single = |(at, whole)| Match {
        members: SmallVec::from([at]),
        is_probable_duplicate: false,
        whole,
    };
    let singles = accounts.enumerate().map(single).collect();
    let by_id = within_runs(singles, |account| account.response, match_by_id);
    // The output is what two instrumentations agree on even if one leaves the cache out of its input.
    let size = |account: &Account| match account.usage.output {
        0 => u64::from(account.usage.input) << u32::BITS,
        output => output.into(),
    };
    let mut by_usage = within_runs(by_id, size, |run| {
        flag_late_notes(match_across_scopes(run, Account::likeness_by_usage))
    });
    by_usage.sort_unstable_by_key(Match::by_time);
    match_across_scopes(by_usage, Account::likeness_by_time)
}

/// Applies `merge` to the requests that share a key other than 0, sorted by time.
fn within_runs(
    mut requests: Vec<Match>,
    key: impl Fn(&Account) -> u64,
    merge: fn(Vec<Match>) -> Vec<Match>,
) -> Vec<Match> {
    requests.sort_unstable_by_key(|request| (key(&request.whole), request.by_time()));
    let mut merged = Vec::with_capacity(requests.len());
    let mut requests = requests.into_iter().peekable();
    while let Some(first) = requests.next() {
        let own = key(&first.whole);
        let has_own_key = |next: &Match| own != 0 && key(&next.whole) == own;
        if requests.peek().is_some_and(has_own_key) {
            let mut run = vec![first];
            run.extend(std::iter::from_fn(|| requests.next_if(has_own_key)));
            merged.extend(merge(run));
        } else {
            merged.push(first);
        }
    }
    merged
}

fn match_by_id(run: Vec<Match>) -> Vec<Match> {
    let mut requests: Vec<Match> = Vec::new();
    for next in run {
        let recent = requests.iter_mut().rev().take(SEARCH_LIMIT);
        let twins = recent.filter(|request| request.whole.is_twin_by_id(&next.whole));
        // Where samples share an id, each has its twin in the one with its output.
        match twins.min_by_key(|request| request.whole.usage.output != next.whole.usage.output) {
            Some(request) => request.absorb(next),
            None => requests.push(next),
        }
    }
    for later in &mut requests[1..] {
        later.is_probable_duplicate = true;
    }
    requests
}

fn flag_late_notes(mut run: Vec<Match>) -> Vec<Match> {
    run.sort_unstable_by_key(Match::by_time);
    for at in 1..run.len() {
        let note = &run[at].whole;
        let mut earlier = run[..at].iter().rev().take(SEARCH_LIMIT);
        if note.is_brief() && earlier.any(|request| note.may_note(&request.whole)) {
            run[at].is_probable_duplicate = true;
        }
    }
    run
}

/// Takes one instrumentation at a time, so that a request gets at most one account from each.
fn match_across_scopes(mut run: Vec<Match>, compare: LikenessTest) -> Vec<Match> {
    let mut requests = Vec::new();
    for _ in 0..SCOPE_LIMIT {
        let Some(first) = run.first() else { break };
        let scope = first.whole.scopes[0];
        let own = run.extract_if(.., |next| next.whole.scopes[0] == scope);
        add_scope(&mut requests, own, compare);
    }
    requests.extend(run);
    requests
}

/// Both are sorted by time.
fn add_scope(
    requests: &mut Vec<Match>,
    accounts: impl Iterator<Item = Match>,
    compare: LikenessTest,
) {
    let mut waiting = 0..requests.len();
    // The unmatched requests that are not yet over, earliest first.
    let mut candidates: Vec<usize> = Vec::new();
    for mut next in accounts {
        let is_open =
            |at: &usize| requests[*at].whole.end.saturating_add(MOMENT) >= next.whole.start;
        candidates.retain(is_open);
        let room = SEARCH_LIMIT - candidates.len();
        candidates.extend(waiting.by_ref().filter(is_open).take(room));

        let others = candidates.iter().map(|at| &requests[*at].whole);
        match most_alike(&next.whole, others, compare) {
            Some((Likeness::Same, place)) => requests[candidates.remove(place)].absorb(next),
            nearest => {
                next.is_probable_duplicate |= nearest.is_some();
                requests.push(next);
            }
        }
    }
    requests.sort_unstable_by_key(Match::by_time);
}

/// The surest match and its position. Of equally sure ones it is the nearest in time, and then the first.
fn most_alike<'a>(
    account: &Account,
    others: impl Iterator<Item = &'a Account>,
    compare: LikenessTest,
) -> Option<(Likeness, usize)> {
    let mut best = None;
    for (place, other) in others.enumerate() {
        let distance = (other.gap_to(account), other.offset_from(account));
        let rank = |likeness| (likeness, distance, place);
        let may_be_better = best.is_none_or(|best| rank(Likeness::Same) < best);
        if may_be_better && let Some(likeness) = compare(other, account) {
            best = best.into_iter().chain([rank(likeness)]).min();
        }
    }
    best.map(|(likeness, _, place)| (likeness, place))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_same(first: &str, second: &str) -> bool {
        is_same_model(Some(Name::new(first)), Some(Name::new(second)))
    }

    #[test]
    fn a_model_is_the_same_with_its_provider_or_its_date() {
        assert!(are_same("gpt-4o", "openai/gpt-4o-2024-08-06"));
        assert!(are_same("gpt-4.1", "openai:gpt-4.1-2025-04-14"));
        assert!(are_same("models/gemini-2.0-flash", "gemini-2.0-flash-001"));
        assert!(are_same(
            "claude-sonnet-4-5",
            "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
        ));
    }

    #[test]
    fn a_smaller_or_newer_model_is_another() {
        assert!(!are_same("gpt-4o", "gpt-4o-mini"));
        assert!(!are_same("claude-sonnet-4", "claude-sonnet-4-5"));
    }
}
