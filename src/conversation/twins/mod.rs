//! Finds the requests that are recorded in several traces, so that each is counted once.
//!
//! Twins have a *key* in common: their response id, or their usage and time. Most traces share no key, and pay only
//! for the *watch* that would tell. The others are *enrolled*: their requests are compared, and each gets a
//! [`TwinVerdict`], with which its trace is analysed again. So is a trace whose usage is corrected by the *habit*
//! that its emitter shows in another.

mod habits;
mod keys;
mod watch;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use smallvec::SmallVec;

use self::habits::CacheHabits;
use self::keys::{TwinKeys, add_usage_keys};
use self::watch::Watch;
use super::{Prices, Turn, Turns};
use crate::dialect::{Billing, Usage};
use crate::ingest::format::TraceId;
use crate::rules;
use crate::trace::{Account, Anchor, Match, NodeRef, RemoteTwin, Trace, TwinVerdict, match_up};

/// Fewer traces than this are not worth waking another thread for.
const PER_THREAD: usize = 64;

/// A trace, and a position among its requests.
type RequestId = (TraceId, usize);

/// Of a request's twins, the one in the fullest turn counts. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    is_accepted: bool,
    has_calls: bool,
    has_agent: bool,
    has_conversation: bool,
    spans: u32,
}

struct EnrolledRequest {
    account: Account,
    standing: Standing,
    as_twin: RemoteTwin,
    /// The usage that its trace alone gives it.
    own_usage: Usage,
    /// What its trace was last analysed with.
    verdict: TwinVerdict,
}

impl EnrolledRequest {
    fn all_of(trace: &Arc<Trace>, habits: &CacheHabits) -> Vec<Self> {
        let analysis = rules::analyse(trace.clone(), false);
        let requests = analysis.accounts();
        requests
            .map(|(node, account)| Self::new(node, account, habits))
            .collect()
    }

    fn new(node: NodeRef<'_>, account: Account, habits: &CacheHabits) -> Self {
        let billing = node.billing();
        let mut request = Self {
            account,
            standing: Standing {
                is_accepted: !node.is_quarantined,
                has_calls: !node.analysis.sets(node.turn).is_empty(),
                has_agent: node.outline().anchor == Anchor::Agent,
                has_conversation: node.outline().conversation.is_some(),
                spans: node.analysis.trace.len() as u32,
            },
            as_twin: RemoteTwin {
                class: node.span().class_id(),
                billing: (billing != Billing::default()).then(|| Box::new(billing)),
            },
            own_usage: node.usage,
            verdict: TwinVerdict::alone(node.span().id, node.usage),
        };
        request.account.usage = habits.corrected(node);
        request
    }

    fn keys(&self) -> TwinKeys {
        let account = &self.account;
        let mut keys = TwinKeys::new();
        if account.response != 0 {
            keys.push(account.response);
        }
        let times = (account.start, account.end);
        add_usage_keys(&mut keys, times, account.usage, account.has_failed);
        keys
    }

    /// Whether its trace alone would give it another verdict.
    fn is_affected(&self) -> bool {
        self.verdict != TwinVerdict::alone(self.verdict.span, self.own_usage)
    }
}

struct Enrolled {
    /// Any turn of the trace.
    turn: Arc<Turn>,
    requests: Vec<EnrolledRequest>,
}

impl Enrolled {
    fn revised(&self, prices: &Prices) -> Turns {
        let affected = self.requests.iter().filter(|request| request.is_affected());
        let mut verdicts: Vec<_> = affected.map(|request| request.verdict.clone()).collect();
        verdicts.sort_unstable_by_key(|verdict| verdict.span);
        self.turn.revised(verdicts, prices)
    }
}

#[derive(Default)]
pub struct Twins {
    watch: Watch,
    habits: CacheHabits,
    enrolled: HashMap<TraceId, Enrolled>,
    by_key: HashMap<u64, SmallVec<RequestId, 1>>,
    /// What the next settling is to do: traces to enrol, and enrolled ones that have changed or were evicted.
    arrived: HashMap<TraceId, Arc<Turn>>,
    outdated: HashSet<TraceId>,
    evicted: HashSet<TraceId>,
}

impl Twins {
    /// To be told of each trace that is built, built again or taken out of the totals: its turns before and after.
    pub fn note(&mut self, old: &[Arc<Turn>], new: &[Arc<Turn>]) {
        if let Some(old) = old.first() {
            if new
                .first()
                .is_some_and(|new| Arc::ptr_eq(&new.trace, &old.trace))
            {
                // Only the verdicts differ.
                return;
            }
            if self.forget(&old.trace) {
                self.outdated.insert(old.trace.id);
            }
        }
        if let Some(new) = new.first() {
            self.habits.learn_from(&new.trace);
            if self.watch.add(new) || self.habits.bear_on(&new.trace) {
                self.arrived.insert(new.trace.id, new.clone());
            }
        }
    }

    /// Whether a request that is held has the response id with this digest.
    pub fn has_response(&self, digest: u64) -> bool {
        digest != 0 && self.watch.has(digest)
    }

    /// For a trace that is let go and stays in the totals, so that its twins stay as they are.
    pub fn evict(&mut self, trace: &Trace) {
        if self.forget(trace) {
            self.evicted.insert(trace.id);
        }
    }

    /// Returns whether the trace is enrolled.
    fn forget(&mut self, trace: &Trace) -> bool {
        self.watch.remove(trace);
        self.arrived.remove(&trace.id);
        self.enrolled.contains_key(&trace.id)
    }

    /// Does a part of the next settling that costs less the fewer traces there are.
    pub fn prepare<'t>(&mut self, all: impl Iterator<Item = &'t Arc<Turn>>) {
        self.watch.renew(all);
    }

    /// Returns the new turns of the traces in which a verdict has changed.
    /// `all` has a turn of every trace, and is seldom looked at.
    pub fn settle<'t>(
        &mut self,
        all: impl Iterator<Item = &'t Arc<Turn>> + Clone,
        prices: &Prices,
    ) -> Vec<Turns> {
        self.prepare(all.clone());
        if self.habits.take_news() {
            for turn in all.clone().filter(|turn| self.habits.bear_on(&turn.trace)) {
                self.outdated.insert(turn.trace.id);
                self.arrived.insert(turn.trace.id, turn.clone());
            }
        }
        let evicted = std::mem::take(&mut self.evicted);
        self.withdraw(&evicted);
        let outdated = std::mem::take(&mut self.outdated);
        let mut keys = self.withdraw(&outdated);

        let mut arrived = std::mem::take(&mut self.arrived);
        for turn in self.watch.newly_shared(all) {
            if !self.enrolled.contains_key(&turn.trace.id) {
                arrived.insert(turn.trace.id, turn);
            }
        }
        keys.extend(self.enrol(arrived.into_values().collect()));

        let mut changed = HashSet::default();
        let mut seen = HashSet::default();
        for key in keys {
            let related = self.related(key, &mut seen);
            self.judge(&related, &mut changed);
        }
        let changed: Vec<_> = changed.iter().map(|id| &self.enrolled[id]).collect();
        changed
            .into_par_iter()
            .with_min_len(PER_THREAD)
            .map(|trace| trace.revised(prices))
            .collect()
    }

    /// Returns the keys that lost a request.
    fn withdraw(&mut self, traces: &HashSet<TraceId>) -> Vec<u64> {
        let mut keys = Vec::new();
        for gone in traces.iter().filter_map(|id| self.enrolled.remove(id)) {
            keys.extend(gone.requests.iter().flat_map(EnrolledRequest::keys));
        }
        keys.sort_unstable();
        keys.dedup();
        for key in &keys {
            if let Entry::Occupied(mut holders) = self.by_key.entry(*key) {
                holders.get_mut().retain(|(id, _)| !traces.contains(id));
                if holders.get().is_empty() {
                    holders.remove();
                }
            }
        }
        keys
    }

    /// Returns the keys that lead to a request whose verdict may change.
    fn enrol(&mut self, turns: Vec<Arc<Turn>>) -> Vec<u64> {
        let analysed: Vec<_> = turns
            .into_par_iter()
            .with_min_len(PER_THREAD)
            .map(|turn| Enrolled {
                requests: EnrolledRequest::all_of(&turn.trace, &self.habits),
                turn,
            })
            .collect();
        let requests = analysed.iter().map(|trace| trace.requests.len());
        self.by_key.reserve(requests.sum());
        self.enrolled.reserve(analysed.len());
        let mut keys = Vec::new();
        for trace in analysed {
            let id = trace.turn.trace.id;
            for (position, request) in trace.requests.iter().enumerate() {
                for key in request.keys() {
                    let holders = self.by_key.entry(key).or_default();
                    holders.push((id, position));
                    if holders.len() > 1 || request.account.usage != request.own_usage {
                        keys.push(key);
                    }
                }
            }
            self.enrolled.insert(id, trace);
        }
        keys
    }

    fn request(&self, (trace, position): RequestId) -> &EnrolledRequest {
        &self.enrolled[&trace].requests[position]
    }

    /// All the requests that a key leads to, directly or through their other keys. Sorted, so that arrival does not show.
    fn related(&self, key: u64, seen: &mut HashSet<u64>) -> Vec<RequestId> {
        let mut related = Vec::new();
        let mut pending = vec![key];
        while let Some(key) = pending.pop() {
            if seen.insert(key)
                && let Some(holders) = self.by_key.get(&key)
            {
                related.extend_from_slice(holders);
                pending.extend(holders.iter().flat_map(|id| self.request(*id).keys()));
            }
        }
        related.sort_unstable();
        related.dedup();
        related
    }

    /// Adds to `changed` the traces in which a verdict has changed.
    fn judge(&mut self, related: &[RequestId], changed: &mut HashSet<TraceId>) {
        let requests: Vec<_> = related.iter().map(|id| self.request(*id)).collect();
        let mut verdicts: Vec<_> = requests
            .iter()
            .map(|request| TwinVerdict::alone(request.verdict.span, request.account.usage))
            .collect();
        // The requests of one trace have been compared already.
        if related.iter().any(|(trace, _)| *trace != related[0].0) {
            for found in match_up(requests.iter().map(|request| request.account.clone())) {
                decide(&found, &requests, &mut verdicts);
            }
        }
        for ((id, position), verdict) in related.iter().zip(verdicts) {
            if let Some(trace) = self.enrolled.get_mut(id)
                && trace.requests[*position].verdict != verdict
            {
                trace.requests[*position].verdict = verdict;
                changed.insert(*id);
            }
        }
    }
}

/// The twin that counts is the one in the fullest turn, and its usage is that of the most reliable.
fn decide(found: &Match, requests: &[&EnrolledRequest], verdicts: &mut [TwinVerdict]) {
    let members = || found.members.iter().copied();
    let reliability = |at: &usize| requests[*at].account.reliability();
    let kept = members().max_by_key(|at| (requests[*at].standing, reliability(at)));
    let (Some(kept), Some(witness)) = (kept, members().max_by_key(reliability)) else {
        return;
    };
    verdicts[kept].is_probable_duplicate = found.is_probable_duplicate;
    verdicts[kept].usage = requests[witness].account.usage;
    for at in members() {
        verdicts[at].is_counted_elsewhere = at != kept;
        if at != witness {
            verdicts[kept].usage.pool(requests[at].account.usage);
        }
        if at != kept {
            verdicts[kept].remote_twin = Some(requests[at].as_twin.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conversation::Tally;
    use crate::trace::sketch;

    /// The least that the engine does.
    #[derive(Default)]
    struct Input {
        twins: Twins,
        traces: HashMap<TraceId, Turns>,
    }

    impl Input {
        fn add(&mut self, trace: Arc<Trace>) {
            let new = Turn::all_of(rules::analyse(trace.clone(), false), false, &Prices::off());
            self.keep(new);
            let all = self.traces.values().map(|turns| &turns[0]);
            for revised in self.twins.settle(all, &Prices::off()) {
                self.keep(revised);
            }
        }

        fn keep(&mut self, new: Turns) {
            let old = self.traces.insert(new[0].trace.id, new.clone());
            self.twins.note(&old.unwrap_or_default(), &new);
        }

        fn tally(&self) -> Tally {
            let mut tally = Tally::default();
            for turn in self.traces.values().flatten() {
                tally += &turn.tally();
            }
            tally
        }
    }

    /// The turns, the requests, their input and the probable duplicates, which no order of arrival may change.
    fn figures(sketches: &[&str]) -> (u32, u32, u64, u32) {
        let mut sketches: Vec<_> = (1..).zip(sketches).collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let tallies = [(); 8].map(|()| {
            let mut input = Input::default();
            rng.shuffle(&mut sketches);
            // A trace is built again whenever a span of it comes.
            for (number, text) in sketches.iter().chain(&sketches[..1]) {
                input.add(sketch::trace(*number, text));
            }
            input.tally()
        });
        let tally = &tallies[0];
        assert!(tallies.iter().all(|other| other == tally));
        let flagged = tally.count(|mark| mark.rule.code == "probable-duplicate");
        (tally.turns, tally.llm_calls, tally.input_tokens, flagged)
    }

    #[test]
    fn a_twin_counts_again_when_the_other_turns_out_to_be_another_request() {
        let mut input = Input::default();
        input.add(sketch::trace(1, "chat 20-490 scope=a tokens=100/10"));
        input.add(sketch::trace(
            2,
            "chat 10-500 scope=b tokens=100/10 conversation=c1",
        ));
        assert_eq!(input.tally().input_tokens, 100);
        input.add(sketch::trace(
            2,
            "chat 10-900 scope=b tokens=300/10 conversation=c1",
        ));
        assert_eq!(input.tally().input_tokens, 400);
    }

    #[test]
    fn a_trace_that_is_only_a_twin_is_no_turn() {
        let traces = [
            "
            invoke_agent 0-900 scope=a
              chat 10-500 scope=a tokens=100/10",
            "
            chat 20-490 scope=b id=r1 tokens=100/10",
        ];
        assert_eq!(figures(&traces), (1, 1, 100, 0));
    }

    #[test]
    fn a_response_id_is_enough_within_one_scope() {
        let traces = [
            "
            invoke_agent 0-900
              chat 10-500 id=r1 tokens=100/10",
            "
            POST 15-495
              chat 20-490 id=r1 tokens=100/10",
        ];
        assert_eq!(figures(&traces), (1, 1, 100, 0));
    }

    #[test]
    fn a_response_id_that_comes_later_counts_and_is_flagged() {
        let traces = [
            "
            chat 10-500 id=r1 tokens=100/10",
            "
            chat 600000-600001 id=r1 tokens=100/10",
        ];
        assert_eq!(figures(&traces), (2, 2, 200, 1));
    }

    #[test]
    fn twins_are_found_across_slots_of_time() {
        let traces = [
            "
            invoke_agent 0-90000 scope=a
              chat 10-39900 scope=a tokens=100/10",
            "
            chat 40100-40100 scope=b tokens=100/10",
        ];
        assert_eq!(figures(&traces), (1, 1, 100, 0));
    }

    #[test]
    fn a_late_note_in_the_next_slot_of_time_is_flagged() {
        let traces = [
            "chat 10-30000 scope=a tokens=100/10",
            "chat 45000-45001 scope=b tokens=100/10",
        ];
        assert_eq!(figures(&traces), (2, 2, 200, 1));
    }

    #[test]
    fn parallel_samples_in_traces_of_their_own_all_count() {
        let traces = [
            "
            chat 10-500 scope=a tokens=100/10",
            "
            chat 10-500 scope=a tokens=100/10",
            "
            chat 9000-9500 scope=b tokens=100/10",
        ];
        assert_eq!(figures(&traces), (3, 3, 300, 0));
    }

    #[test]
    fn parallel_samples_pair_off_with_their_twins() {
        let traces = [
            "
            invoke_agent 0-900 scope=a
              chat 10-500 scope=a tokens=100/10
              chat 10-500 scope=a tokens=100/10",
            "
            chat 20-490 scope=b id=r1 tokens=100/10",
            "
            chat 20-490 scope=b id=r2 tokens=100/10",
            "
            chat 21-490 scope=b id=r3 tokens=100/10",
        ];
        assert_eq!(figures(&traces), (2, 3, 300, 0));
    }

    #[test]
    fn equal_usage_in_another_process_counts_and_is_flagged() {
        let traces = [
            "
            chat 10-500 scope=a service=shop tokens=100/10",
            "
            chat 20-490 scope=b service=desk tokens=100/10",
        ];
        assert_eq!(figures(&traces), (2, 2, 200, 1));
    }

    #[test]
    fn a_request_that_failed_in_two_traces_is_one() {
        let traces = [
            "
            invoke_agent 0-2000 scope=a
              chat 10-200 scope=a error=529
              chat 300-500 scope=a tokens=100/10",
            "
            chat 11-190 scope=b error=529",
            "
            chat 301-490 scope=b tokens=100/10",
        ];
        assert_eq!(figures(&traces), (1, 2, 100, 0));
    }

    #[test]
    fn a_twin_is_found_however_many_traces_come_between() {
        let mut input = Input::default();
        input.add(sketch::trace(1, "chat 10-500 id=r1 tokens=100/10"));
        for number in 2..300 {
            input.add(sketch::trace(number, "POST 0-900"));
        }
        input.add(sketch::trace(300, "chat 20-490 id=r1 tokens=100/10"));
        assert_eq!(input.tally().input_tokens, 100);
    }

    #[test]
    fn the_twin_of_an_evicted_request_stays_uncounted() {
        let mut input = Input::default();
        let counted = sketch::trace(1, "chat 10-500 id=r1 tokens=100/10 conversation=c1");
        input.add(counted.clone());
        input.add(sketch::trace(2, "chat 20-490 id=r1 tokens=100/10"));
        input.twins.evict(&counted);
        input.traces.remove(&counted.id);
        input.add(sketch::trace(3, "POST 0-900"));
        assert_eq!(input.tally().input_tokens, 0);
    }

    #[test]
    fn requests_of_two_conversations_are_two() {
        let by_id = [
            "chat 10-500 id=r1 tokens=100/10 conversation=c1",
            "chat 10-500 id=r1 tokens=100/10 conversation=c2",
        ];
        assert_eq!(figures(&by_id), (2, 2, 200, 1));
        let by_usage = [
            "chat 10-500 scope=a tokens=100/10 conversation=c1",
            "chat 20-490 scope=b tokens=100/10 conversation=c2",
        ];
        assert_eq!(figures(&by_usage), (2, 2, 200, 1));
    }

    #[test]
    fn one_request_shows_that_its_emitter_leaves_the_cache_out_of_all() {
        let request = |scope: &str, input: u32| {
            format!(
                "chat {input}-9000 scope={scope} model=claude-haiku-4-5 tokens={input}/10 gen_ai.usage.cache_read.input_tokens=1000"
            )
        };
        let traces = [request("a", 5), request("a", 2000), request("b", 4000)];
        let (_, _, input, _) = figures(&traces.each_ref().map(String::as_str));
        assert_eq!(input, 1005 + 3000 + 4000);
    }

    #[test]
    fn a_request_has_the_billing_that_only_its_remote_twin_states() {
        let mut input = Input::default();
        let counted = sketch::trace(1, "chat 10-500 scope=a tokens=100/10 conversation=c1");
        input.add(counted.clone());
        input.add(sketch::trace(
            2,
            "chat 20-490 scope=b tokens=100/10 gen_ai.usage.cost=0.5",
        ));
        let analysis = input.traces[&counted.id][0].analysis();
        assert_eq!(analysis.node(0).billing().stated_cost, Some(500_000_000));
    }
}
