//! The first stage: keeps every trace, and classifies again the ones that have changed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::Options;
use super::assess::Assessor;
use super::logged_requests::LoggedRequest;
use super::parse::Batch;
use super::parts::PartContent;
use super::pending::Pending;
use super::remembered::Remembered;
use super::traces::TraceTable;
use super::waiting::Waiting;
use super::window::MovingWindow;
use crate::base::Nanos;
use crate::conversation::{ConversationKey, RuntimeLog, Turn, Turns, Twins};
use crate::ingest::format::TraceId;
use crate::trace::{Arrivals, Trace};

/// During a load, traces are filed after at least this many spans.
const PASS: usize = 16384;
/// Fewer traces than this are not worth waking another thread for.
const PER_THREAD: usize = 256;

/// The turns of one trace, before and after.
pub struct Revision {
    pub old: Turns,
    pub new: Turns,
}

/// A trace that waits for a missing span.
#[derive(Clone, Copy)]
struct Live {
    heard: Nanos,
    grace_ends: Nanos,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// More is on its way, so traces that are still growing are left for later. A load then builds most traces
    /// once, and none more than a logarithmic number of times.
    Partial,
    Full,
}

pub struct Forest {
    traces: TraceTable,
    pending: HashMap<TraceId, Pending>,
    waiting: Waiting,
    twins: Twins,
    live: HashMap<TraceId, Live>,
    deadlines: BinaryHeap<Reverse<(Nanos, TraceId)>>,
    window: Option<MovingWindow>,
    /// The ids of evicted traces, and their spans with those ids.
    evicted: Remembered,
    batches: u64,
    /// Items since the last pass.
    unclassified: usize,
    /// How many of them make the next pass due.
    interval: usize,
    /// The time of the newest span.
    pub latest: Nanos,
    assessor: Assessor,
}

impl Forest {
    /// A follower has a `memory_limit`, of which it spends a small part on recognising what it has let go.
    pub fn new(options: &Options, memory_limit: Option<u64>) -> Self {
        let remembered = || Remembered::within(memory_limit.map_or(u64::MAX, |limit| limit / 8));
        Self {
            traces: TraceTable::default(),
            pending: HashMap::default(),
            waiting: Waiting::new(remembered()),
            twins: Twins::default(),
            live: HashMap::default(),
            deadlines: BinaryHeap::new(),
            window: memory_limit.and(options.window).map(MovingWindow::new),
            evicted: remembered(),
            batches: 0,
            unclassified: 0,
            interval: PASS,
            latest: 0,
            assessor: Assessor::new(options),
        }
    }

    pub fn add(&mut self, batch: Batch, now: Nanos) {
        self.batches += 1;
        self.unclassified += batch.entries;
        for (position, part) in (0..).zip(batch.parts) {
            let heard = part
                .newest
                .map_or(0, |newest| time_heard(newest, batch.is_backlog, now));
            self.latest = self.latest.max(heard);
            let pending = self.pending.entry(part.id).or_default();
            if part.replaces {
                *pending = Pending::default();
                pending.replaces = true;
            }
            pending.batch = self.batches;
            pending.position = position;
            pending.heard = pending.heard.max(heard);
            pending.is_wanted |= part.is_wanted;
            pending.add(part.content);
        }
    }

    /// For a batch that only repeats what was read: a trace of it that is not held has been evicted.
    pub fn drop_what_was_evicted(&self, batch: &mut Batch) {
        if !self.evicted.is_empty() {
            batch
                .parts
                .retain(|part| self.traces.first_turn(part.id).is_some());
        }
    }

    /// Whether enough has come for a partial pass.
    pub fn wants_pass(&self) -> bool {
        self.unclassified >= self.interval
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        let of_grace = self.deadlines.peek().map(|Reverse((time, _))| *time);
        let of_window = self.window.as_ref().and_then(MovingWindow::next_deadline);
        of_grace.into_iter().chain(of_window).min()
    }

    /// Has the traces whose grace is over by `time` classified again.
    pub fn expire(&mut self, time: Nanos) {
        while let Some(&Reverse((deadline, id))) = self.deadlines.peek()
            && deadline <= time
        {
            self.deadlines.pop();
            if self
                .live
                .get(&id)
                .is_some_and(|live| live.grace_ends == deadline)
            {
                self.pending.entry(id).or_default();
            }
        }
    }

    /// Lets go of what has grown too old while following: traces that have left the window, and log records.
    pub fn age(&mut self, now: Nanos) -> Vec<Revision> {
        self.waiting.expire_logs(now);
        let mut revisions = Vec::new();
        while let Some(id) = self.window.as_mut().and_then(|window| window.pop_aged(now)) {
            let has_left = match (&self.window, self.traces.first_turn(id)) {
                (Some(window), Some(first)) => window.has_left(self.traces.turns_from(first), now),
                _ => false,
            };
            // One that is running is noted again when its grace ends.
            if has_left
                && !self.live.contains_key(&id)
                && let Some(revision) = self.remove(id)
            {
                let mut arrivals = Arrivals::default();
                revision.old[0].trace.pour_into(&mut arrivals);
                self.waiting.add(id, arrivals, true, now);
                revisions.push(revision);
            }
        }
        revisions
    }

    pub fn evict(&mut self, ids: &[TraceId]) -> Vec<Revision> {
        let revisions: Vec<_> = ids.iter().filter_map(|id| self.take_out(*id)).collect();
        for revision in &revisions {
            let trace = &revision.old[0].trace;
            self.twins.evict(trace);
            self.evicted.insert(trace.id);
            for span in trace.spans() {
                self.evicted.insert((trace.id, span.id));
            }
        }
        self.waiting.thin_logs(self.traces.len());
        revisions
    }

    /// Whether a trace that counts has the record, or has a request with its response id.
    pub fn has_span_for(&self, request: LoggedRequest) -> bool {
        let counts = |id| self.traces.first_turn(id).is_some() || self.evicted.contains(id);
        request.trace.is_some_and(counts) || self.twins.has_response(request.response)
    }

    /// What takes memory without being shown: the traces that wait, and the spans that are yet to be classified.
    pub fn unshown(&self) -> usize {
        self.waiting.len() + self.unclassified
    }

    /// Unless it `has_grace`, no trace waits for a missing span.
    pub fn classify(
        &mut self,
        pass: Pass,
        now: Nanos,
        has_grace: bool,
        runtime_log: &RuntimeLog,
    ) -> Vec<Revision> {
        let mut revisions = Vec::new();
        let mut whole = Vec::new();
        let mut loose = Vec::new();
        for (id, pending) in self.take_due(pass) {
            let is_replaced = pending.replaces;
            match self.complete(id, pending, now) {
                Some(Pending {
                    whole: Some(turns), ..
                }) => whole.push((id, turns, None)),
                Some(pending) => loose.push((id, pending)),
                None if is_replaced => revisions.extend(self.remove(id)),
                None => {}
            }
        }
        let built = self.build(loose, has_grace.then_some(now));
        for (id, turns, live) in built.into_iter().chain(whole) {
            if let Some(live) = live {
                self.live.insert(id, live);
                self.deadlines.push(Reverse((live.grace_ends, id)));
            }
            if let Some(window) = &mut self.window {
                window.note(id, &turns, now);
            }
            revisions.push(self.keep(turns, runtime_log));
        }
        self.twins.prepare(self.traces.first_turns());
        self.adjust_interval(pass, &revisions);
        revisions
    }

    /// Sums up again the traces whose requests turn out to have a twin in another trace, or no longer to have one.
    pub fn revise_twins(&mut self, runtime_log: &RuntimeLog) -> Vec<Revision> {
        let all = self.traces.first_turns();
        let revised = self.twins.settle(all, self.assessor.prices());
        let keep = |turns: Turns| self.keep(turns, runtime_log);
        revised.into_iter().map(keep).collect()
    }

    fn take_due(&mut self, pass: Pass) -> Vec<(TraceId, Pending)> {
        const SETTLED_AFTER: u64 = 2;
        /// A trace of this size costs less to build again than to pass over each time.
        const SMALL: usize = 256;
        self.unclassified = 0;
        let is_due = |id: &TraceId, pending: &mut Pending| {
            let is_worth_building = |known: &Arc<Turn>| pending.len() + SMALL >= known.trace.len();
            pass == Pass::Full
                || pending.batch + SETTLED_AFTER <= self.batches
                    && self.traces.first_turn(*id).is_none_or(is_worth_building)
        };
        let mut due = Vec::with_capacity(self.pending.len());
        due.extend(self.pending.extract_if(is_due));
        // As they were made, and so as they lie in memory.
        due.sort_by_cached_key(|(_, pending)| (pending.batch, pending.position));
        due
    }

    /// Adds all else that there is of a trace. Returns nothing if it is not to be shown.
    fn complete(&mut self, id: TraceId, mut pending: Pending, now: Nanos) -> Option<Pending> {
        if self.evicted.contains(id) {
            // A retry repeats spans that are in the totals already. New ones lack their context.
            pending.loosen();
            let arrivals = &mut pending.arrivals;
            arrivals.retain_spans(|span| !self.evicted.contains((id, span.id)));
            if !arrivals.has_spans() && self.traces.first_turn(id).is_none() {
                return None;
            }
            arrivals.is_cut = true;
        }
        if pending.replaces {
            self.live.remove(&id);
            if !pending.is_wanted || pending.len() == 0 {
                return None;
            }
        } else if let Some(known) = self.traces.first_turn(id) {
            pending.loosen();
            known.trace.pour_into(&mut pending.arrivals);
            if let Some(live) = self.live.remove(&id) {
                pending.heard = pending.heard.max(live.heard);
            }
            return Some(pending);
        } else if !pending.is_wanted {
            self.waiting
                .add(id, pending.arrivals, pending.heard > 0, now);
            return None;
        } else if let Some(earlier) = self.waiting.take(id) {
            pending.add(PartContent::Loose(earlier));
        }
        Some(pending)
    }

    fn build(
        &self,
        traces: Vec<(TraceId, Pending)>,
        now: Option<Nanos>,
    ) -> Vec<(TraceId, Turns, Option<Live>)> {
        let assessor = &self.assessor;
        let build = |(id, pending): (TraceId, Pending)| {
            let heard = pending.heard;
            let trace = Trace::build(id, &pending.arrivals);
            let (turns, grace_ends) = assessor.turns_of(trace, heard, now);
            (
                id,
                turns,
                grace_ends.map(|grace_ends| Live { heard, grace_ends }),
            )
        };
        if traces.len() < 2 * PER_THREAD {
            return traces.into_iter().map(build).collect();
        }
        traces
            .into_par_iter()
            .with_min_len(PER_THREAD)
            .map(build)
            .collect()
    }

    fn keep(&mut self, mut new: Turns, runtime_log: &RuntimeLog) -> Revision {
        for turn in &mut new {
            if let Some(moved) = place(turn, runtime_log) {
                *turn = Arc::new(moved);
            }
        }
        let old = self.traces.insert(&new);
        self.twins.note(&old, &new);
        Revision { old, new }
    }

    /// Where traces are scattered, as in a table sorted by name, each pass would only build them again.
    fn adjust_interval(&mut self, pass: Pass, revisions: &[Revision]) {
        let rebuilt = revisions.iter().filter(|revision| !revision.old.is_empty());
        let is_scattered = pass == Pass::Partial && 8 * rebuilt.count() > revisions.len();
        self.interval = if is_scattered {
            self.interval.saturating_mul(4)
        } else {
            PASS.max(self.interval / 2)
        };
    }

    /// For a trace that leaves the totals too.
    fn remove(&mut self, id: TraceId) -> Option<Revision> {
        let revision = self.take_out(id)?;
        self.twins.note(&revision.old, &[]);
        Some(revision)
    }

    fn take_out(&mut self, id: TraceId) -> Option<Revision> {
        let old = self.traces.remove(id)?;
        self.live.remove(&id);
        Some(Revision {
            old,
            new: Turns::new(),
        })
    }

    /// Moves the turns with no conversation id to where the log now puts them.
    pub fn place_anew(&mut self, runtime_log: &RuntimeLog) -> Vec<Revision> {
        let traces = &self.traces;
        let moved = |first: &Arc<Turn>| {
            let mut has_moved = false;
            let mut turns = Turns::new();
            for turn in traces.turns_from(first) {
                let placed = place(turn, runtime_log);
                has_moved |= placed.is_some();
                turns.push(placed.map_or_else(|| turn.clone(), Arc::new));
            }
            has_moved.then_some(turns)
        };
        let is_anonymous =
            |first: &&Arc<Turn>| traces.turns_from(first).any(|turn| turn.is_anonymous);
        let anonymous: Vec<_> = traces.first_turns().filter(is_anonymous).collect();
        let anonymous = anonymous.into_par_iter().with_min_len(PER_THREAD);
        let revised: Vec<Turns> = anonymous.filter_map(moved).collect();
        let revise = |new: Turns| Revision {
            old: self.traces.insert(&new),
            new,
        };
        revised.into_iter().map(revise).collect()
    }
}

/// When a record with its `own` time counts as heard of. Nobody was listening when a backlog was written.
pub fn time_heard(own: Nanos, is_backlog: bool, now: Nanos) -> Nanos {
    if is_backlog { own.min(now) } else { now }
}

/// The turn in the conversation that the log gives it, if that is another.
fn place(turn: &Turn, runtime_log: &RuntimeLog) -> Option<Turn> {
    if runtime_log.is_empty() || !turn.is_anonymous {
        return None;
    }
    let (trace, head) = turn.key();
    let conversation = runtime_log.conversation_of(turn).map_or(
        ConversationKey::anonymous(trace, head),
        ConversationKey::Named,
    );
    (conversation != turn.conversation).then(|| turn.moved_to(conversation))
}
