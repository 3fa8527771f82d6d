//! Runs the stages over whatever has come. It has no threads and no clock of its own.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::account::{Account, Notice};
use super::forest::Forest;
use super::journals::Journals;
use super::parse::Batch;
use super::registry::Registry;
use super::{Options, Phase, Snapshot};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::conversation::{ConversationKey, Grace, RuntimeLog};
use crate::ingest::format::event_log::Row;
use crate::ingest::source::{SegmentId, Store};

pub struct Builder {
    journals: Journals,
    forest: Forest,
    registry: Registry,
    runtime_log: RuntimeLog,
    account: Account,
    /// The conversations that have new rows in the log.
    logged: HashSet<Name>,
    /// For each row of the log: the file that had it last, how often, and the most that any file had it.
    rows: HashMap<u64, (SegmentId, u32, u32)>,
    /// Whether passes have left conversations unreconciled.
    has_hurried: bool,
    /// `None` if the input is not followed.
    grace: Option<Nanos>,
}

impl Builder {
    pub fn new(options: &Options, store: Arc<Store>, is_following: bool) -> Self {
        let mut registry = Registry::default();
        registry.snapshot.store = store.clone();
        let (runtime_log, account, logged, rows) = Default::default();
        let grace = is_following.then_some(options.grace);
        Self {
            journals: Journals::new(options, store),
            forest: Forest::new(options),
            registry,
            runtime_log,
            account,
            logged,
            rows,
            has_hurried: false,
            grace,
        }
    }

    pub fn note(&mut self, notice: Notice) {
        self.account.note(notice);
    }

    pub fn add_spans(&mut self, mut batch: Batch, now: Nanos) {
        self.journals.add(&mut batch);
        self.account.note_batch(&mut batch);
        self.forest.add(batch, now);
        if self.forest.wants_pass() {
            self.forest
                .classify(self.grace.map(|_| now), true, &self.runtime_log)
                .into_iter()
                .for_each(|revision| self.registry.file(revision));
            self.registry.settle(None, None);
            self.has_hurried = true;
        }
    }

    pub fn add_rows(&mut self, segment: SegmentId, rows: Vec<Row>, is_backlog: bool, now: Nanos) {
        for row in rows {
            // A log that is written anew, or that overlaps another, repeats rows. Those that say when they were can be told.
            if row.time != 0 || row.turn_index.is_some() {
                let (latest, here, most) = self.rows.entry(digest(&row)).or_insert((segment, 0, 0));
                *here = if std::mem::replace(latest, segment) == segment {
                    *here + 1
                } else {
                    1
                };
                if *here <= *most {
                    continue;
                }
                *most = *here;
            }
            self.logged.insert(row.conversation);
            let heard = if is_backlog { row.time.min(now) } else { now };
            if self.runtime_log.add(row, heard) {
                self.logged.extend(self.runtime_log.covered());
            }
        }
    }

    /// When a grace ends, and [`Builder::catch_up`] has work though nothing has come.
    pub fn next_deadline(&self) -> Option<Nanos> {
        self.forest
            .next_deadline()
            .into_iter()
            .chain(self.registry.next_deadline())
            .min()
    }

    /// Classifies all that has come. The end of the input ends every grace.
    pub fn catch_up(&mut self, now: Nanos, has_ended: bool) {
        if let Some(batch) = self.journals.changes(now) {
            self.forest.add(batch, now);
        }
        let grace = self
            .grace
            .filter(|_| !has_ended)
            .map(|length| Grace { now, length });
        let time = if has_ended { Nanos::MAX } else { now };
        self.forest.expire(time);
        self.registry.expire(time);
        if !self.logged.is_empty() {
            self.forest
                .replace(&self.runtime_log)
                .into_iter()
                .for_each(|revision| self.registry.file(revision));
            self.registry.settle(None, None);
            self.has_hurried = true;
        }
        self.forest
            .classify(grace.map(|_| now), false, &self.runtime_log)
            .into_iter()
            .for_each(|revision| self.registry.file(revision));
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
        self.logged
            .drain()
            .for_each(|name| self.registry.touch(ConversationKey::Named(name)));
        self.registry.settle(Some(&self.runtime_log), grace);
    }

    pub fn snapshot(&mut self, phase: Phase) -> Snapshot {
        let snapshot = &self.registry.snapshot;
        let has_ended = self.grace.is_none() || phase == Phase::Ended;
        let mut input = self.account.summary(&snapshot.store, has_ended);
        input.notes = self.journals.notes();
        Snapshot {
            phase,
            input: Arc::new(input),
            latest: self.forest.latest,
            ..snapshot.clone()
        }
    }
}
