//! Tells which traces have a key in common with another, for a few bytes a request and with no analysis.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::PER_THREAD;
use super::keys::{TwinKeys, add_usage_keys};
use crate::conversation::Turn;
use crate::dialect::{Emitter, Flags};
use crate::ingest::format::TraceId;
use crate::trace::{Span, Trace};

/// Twins arrive at about the same time, so this many of the latest traces are searched before all the others.
const RECENT_TRACES: usize = 256;

/// Enough of a key that two seldom collide. A collision only has two traces compared in vain.
type ShortKey = [u8; 6];

/// Which keys the traces are watched by.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum WatchedKeys {
    /// All requests come from one instrumentation, so equal usage proves nothing.
    #[default]
    ResponseIds,
    /// A second one has appeared, and the keys are to be gathered anew.
    Outdated,
    IdsAndUsage,
}

#[derive(Default)]
pub(super) struct Watch {
    basis: WatchedKeys,
    /// The emitter of the first request.
    first_emitter: Option<Emitter>,
    /// The keys that one trace alone has had.
    single: HashSet<ShortKey>,
    /// The other keys, and how many traces have each.
    shared: HashMap<ShortKey, usize>,
    /// The keys that have become shared, whose first trace is still to be found.
    sought: HashSet<ShortKey>,
    recent: HashMap<TraceId, Arc<Turn>>,
}

fn shortened(key: u64) -> ShortKey {
    let [short @ .., _, _] = key.to_le_bytes();
    short
}

fn model_spans(trace: &Trace) -> impl Iterator<Item = &Span> {
    trace.spans().filter(|span| span.class().kind.is_model())
}

impl Watch {
    /// Takes in the trace of a turn. Returns whether it shares a key.
    pub fn add(&mut self, turn: &Arc<Turn>) -> bool {
        if self.basis == WatchedKeys::ResponseIds && self.has_other_scope(&turn.trace) {
            tracing::debug!("a second instrumentation records requests: watching their usage too");
            self.basis = WatchedKeys::Outdated;
        }
        if self.recent.len() == RECENT_TRACES {
            self.recent.clear();
        }
        self.recent.insert(turn.trace.id, turn.clone());
        let mut is_shared = false;
        for key in self.keys_of(&turn.trace) {
            if let Some(holders) = self.shared.get_mut(&key) {
                *holders += 1;
                is_shared = true;
            } else if !self.single.insert(key) {
                self.single.remove(&key);
                self.shared.insert(key, 2);
                self.sought.insert(key);
                is_shared = true;
            }
        }
        is_shared
    }

    pub fn has(&self, key: u64) -> bool {
        self.single.contains(&shortened(key)) || self.shared.contains_key(&shortened(key))
    }

    pub fn remove(&mut self, trace: &Trace) {
        self.recent.remove(&trace.id);
        for key in self.keys_of(trace) {
            match self.shared.get_mut(&key) {
                Some(holders) if *holders > 1 => *holders -= 1,
                _ => {
                    self.shared.remove(&key);
                    self.single.remove(&key);
                }
            }
        }
    }

    /// Gathers the keys anew if a second instrumentation has appeared. `all` has a turn of every trace.
    pub fn renew<'t>(&mut self, all: impl Iterator<Item = &'t Arc<Turn>>) {
        if self.basis != WatchedKeys::Outdated {
            return;
        }
        *self = Self {
            basis: WatchedKeys::IdsAndUsage,
            ..Self::default()
        };
        for turn in all {
            self.add(turn);
        }
    }

    /// The traces with a key that has become shared since the last call.
    pub fn newly_shared<'t>(&mut self, all: impl Iterator<Item = &'t Arc<Turn>>) -> Vec<Arc<Turn>> {
        let sought = std::mem::take(&mut self.sought);
        if sought.is_empty() {
            return Vec::new();
        }
        let hits = |turn: &Arc<Turn>| {
            let keys = self.keys_of(&turn.trace);
            keys.iter().filter(|key| sought.contains(*key)).count()
        };
        let holders: usize = sought.iter().filter_map(|key| self.shared.get(key)).sum();
        if self.recent.values().map(hits).sum::<usize>() == holders {
            let recent = self.recent.values();
            recent.filter(|turn| hits(turn) > 0).cloned().collect()
        } else {
            let all: Vec<_> = all.collect();
            let all = all.into_par_iter().with_min_len(PER_THREAD);
            all.filter(|turn| hits(turn) > 0).cloned().collect()
        }
    }

    fn has_other_scope(&mut self, trace: &Trace) -> bool {
        model_spans(trace).any(|span| {
            let own = span.class().emitter;
            let first = *self.first_emitter.get_or_insert(own);
            own != first && own.origin.scope_name != first.origin.scope_name
        })
    }

    /// Distinct.
    fn keys_of(&self, trace: &Trace) -> SmallVec<ShortKey, 8> {
        if self.basis == WatchedKeys::Outdated {
            return SmallVec::new();
        }
        let mut keys = TwinKeys::new();
        for span in model_spans(trace) {
            let facts = trace.facts(span);
            if facts.fingerprint != 0 {
                keys.push(facts.fingerprint);
            }
            if self.basis == WatchedKeys::IdsAndUsage {
                let times = (span.start, span.end.max(span.start));
                let usage = trace.with_logged_usage(span, facts.usage);
                add_usage_keys(&mut keys, times, usage, span.class().is(Flags::FAILED));
            }
        }
        let mut keys: SmallVec<ShortKey, 8> = keys.iter().copied().map(shortened).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}
