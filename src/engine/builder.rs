//! Runs the stages over whatever has come. It has no threads and no clock of its own.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::account::{InputAccount, Notice};
use super::copies::{ChunkExtent, Copies};
use super::eviction;
use super::forest::{Forest, Pass, Revision, time_heard};
use super::journals::Journals;
use super::logged_requests::{LoggedRequest, LoggedRequests};
use super::parse::Batch;
use super::registry::Registry;
use super::{Options, Phase, Snapshot};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::conversation::{ConversationKey, Grace, RuntimeLog};
use crate::ingest::format::event_log::EventRow;
use crate::ingest::source::{SegmentId, Store};

pub struct Builder {
    journals: Journals,
    forest: Forest,
    registry: Registry,
    runtime_log: RuntimeLog,
    account: InputAccount,
    copies: Copies,
    logged_requests: LoggedRequests,
    /// The conversations that have new rows in the log.
    logged: HashSet<Name>,
    /// By the digest of each row of the log.
    repeats: HashMap<u64, Repeats>,
    /// Whether passes have left conversations unreconciled.
    has_hurried: bool,
    /// `None` if the input is not followed.
    grace: Option<Nanos>,
}

/// A log that is written anew, or that overlaps another, has the same rows again.
struct Repeats {
    /// The file that had the row last, and how often.
    segment: SegmentId,
    count: u32,
    /// The most that any file had it.
    most: u32,
}

impl Repeats {
    /// Returns whether this occurrence is a new one.
    fn add(&mut self, segment: SegmentId) -> bool {
        if self.segment != segment {
            self.segment = segment;
            self.count = 0;
        }
        self.count += 1;
        let is_new = self.count > self.most;
        self.most = self.most.max(self.count);
        is_new
    }
}

impl Builder {
    /// The input is followed if there is a `memory_limit` to stay within.
    pub fn new(options: &Options, store: Arc<Store>, memory_limit: Option<u64>) -> Self {
        let mut registry = Registry::default();
        registry.snapshot.store = store.clone();
        Self {
            journals: Journals::new(options, store),
            forest: Forest::new(options, memory_limit),
            registry,
            runtime_log: RuntimeLog::default(),
            account: InputAccount::default(),
            copies: Copies::default(),
            logged_requests: LoggedRequests::default(),
            logged: HashSet::default(),
            repeats: HashMap::default(),
            has_hurried: false,
            grace: memory_limit.map(|_| options.grace),
        }
    }

    pub fn note(&mut self, notice: Notice) {
        self.account.note(notice);
    }

    pub fn add_spans(&mut self, mut batch: Batch, extent: ChunkExtent, now: Nanos) {
        self.journals.add(&mut batch);
        self.account.note_batch(&mut batch);
        let is_following = self.grace.is_some();
        if is_following && self.copies.add(batch.segment, extent) {
            self.forest.drop_what_was_evicted(&mut batch);
            batch.logged_requests.clear();
        }
        for request in &batch.logged_requests {
            let time = time_heard(request.time, batch.is_backlog, now);
            self.logged_requests.add(LoggedRequest { time, ..*request });
        }
        self.forest.add(batch, now);
        if self.forest.wants_pass() {
            let revisions =
                self.forest
                    .classify(Pass::Partial, now, is_following, &self.runtime_log);
            self.file_in_a_hurry(revisions);
        }
    }

    /// Leaves the reconciling to the next [`Builder::catch_up`].
    fn file_in_a_hurry(&mut self, revisions: Vec<Revision>) {
        self.registry.file(revisions);
        self.registry.settle(None, None);
        self.has_hurried = true;
    }

    pub fn add_rows(
        &mut self,
        segment: SegmentId,
        rows: Vec<EventRow>,
        is_backlog: bool,
        now: Nanos,
    ) {
        for row in rows {
            // Only a row that says when it was can be told from an equal one.
            if row.time != 0 || row.turn_index.is_some() {
                let first = Repeats {
                    segment,
                    count: 0,
                    most: 0,
                };
                if !self
                    .repeats
                    .entry(digest(&row))
                    .or_insert(first)
                    .add(segment)
                {
                    continue;
                }
            }
            self.logged.insert(row.conversation);
            let heard = time_heard(row.time, is_backlog, now);
            if self.runtime_log.add(row, heard) {
                self.logged.extend(self.runtime_log.covered());
            }
        }
    }

    /// When [`Builder::catch_up`] has work though nothing has come: a grace ends, or the window moves on.
    pub fn next_deadline(&self) -> Option<Nanos> {
        let oldest_logged = self.logged_requests.oldest_time();
        let deadlines = [
            self.forest.next_deadline(),
            self.registry.next_deadline(),
            oldest_logged
                .zip(self.grace)
                .map(|(time, grace)| time.saturating_add(grace)),
        ];
        deadlines.into_iter().flatten().min()
    }

    /// Classifies all that has come. The end of the input ends every grace.
    pub fn catch_up(&mut self, now: Nanos, has_ended: bool) {
        if let Some(batch) = self.journals.changes(now) {
            self.forest.add(batch, now);
        }
        let grace = match self.grace {
            Some(length) if !has_ended => Some(Grace { now, length }),
            _ => None,
        };
        let time = if has_ended { Nanos::MAX } else { now };
        self.forest.expire(time);
        self.registry.expire(time);
        if !self.logged.is_empty() {
            let revisions = self.forest.place_anew(&self.runtime_log);
            self.file_in_a_hurry(revisions);
        }
        if grace.is_some() {
            self.registry.file(self.forest.age(now));
        }
        let revisions = self
            .forest
            .classify(Pass::Full, now, grace.is_some(), &self.runtime_log);
        let of_twins = self.forest.revise_twins(&self.runtime_log);
        if of_twins.is_empty() {
            self.registry.file(revisions);
        } else {
            self.file_in_a_hurry(revisions);
            self.registry.file(of_twins);
        }
        let past_grace = grace.map_or(Nanos::MAX, |grace| now.saturating_sub(grace.length));
        let has_span = |request| self.forest.has_span_for(request);
        self.logged_requests.decide_until(past_grace, has_span);
        if std::mem::take(&mut self.has_hurried) {
            let snapshot = &self.registry.snapshot;
            let is_unreconciled = |name: &Name| {
                snapshot
                    .get(ConversationKey::Named(*name))
                    .is_none_or(|known| known.reconciliation.is_none())
            };
            self.logged
                .extend(self.runtime_log.covered().filter(is_unreconciled));
        }
        for name in self.logged.drain() {
            self.registry.touch(name);
        }
        self.registry.settle(Some(&self.runtime_log), grace);
    }

    /// What is in memory, in spans.
    pub fn held(&self) -> usize {
        self.registry.snapshot.held_spans() + self.forest.unshown()
    }

    /// Makes room of about so many spans.
    pub fn evict(&mut self, spans: usize, now: Nanos) {
        self.catch_up(now, false);
        let traces = eviction::choose(&self.registry.snapshot, spans);
        tracing::debug!(traces = traces.len(), "evicting");
        self.registry.evict(self.forest.evict(&traces));
    }

    pub fn snapshot(&mut self, phase: Phase) -> Snapshot {
        let snapshot = &self.registry.snapshot;
        let has_ended = self.grace.is_none() || phase == Phase::Ended;
        let mut input = self.account.summary(&snapshot.store, has_ended);
        input.notes = self.journals.notes();
        let unread = input.lost.try_into().unwrap_or(u32::MAX);
        let mut snapshot = Snapshot {
            phase,
            input: Arc::new(input),
            latest: self.forest.latest,
            ..snapshot.clone()
        };
        snapshot.tally.unread = unread;
        snapshot.tally.only_logged = self.logged_requests.untraced;
        snapshot.flagged_if_without_usage()
    }
}
