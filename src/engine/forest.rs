//! The first stage: keeps every trace, and classifies again the ones that have changed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::Options;
use super::parse::{Batch, Item};
use crate::base::{Nanos, SECOND, digest};
use crate::classify::{Analysis, ConversationKey, Ledger, Prices, Turn};
use crate::format::TraceId;
use crate::model::{Arrivals, Span, Trace};

/// The grace of a turn whose model has asked for a tool that has not reported.
const TOOL_GRACE: Nanos = 3600 * SECOND;
/// With `since`, spans this much older are still kept, in case their trace goes on.
const SINCE_MARGIN: Nanos = 3600 * SECOND;
/// Fewer traces than this are not worth waking another thread for.
const PER_THREAD: usize = 64;

/// On so few cores one thread classifies as fast as the others parse, and sharing the work only costs.
const BUILDER_KEEPS_UP: usize = 2;

pub type Turns = SmallVec<[Arc<Turn>; 1]>;

/// The turns of one trace, before and after.
pub struct Revision {
    pub old: Turns,
    pub new: Turns,
}

#[derive(Default)]
struct Pending {
    arrivals: Arrivals,
    /// When it was last heard of: by our clock, or in a backlog by its own.
    heard: Nanos,
    /// The batch that last added to it.
    batch: u64,
}

pub struct Forest {
    /// Each trace, as its turns. They hold its id and its graph; the digest of the id spares a visit to them.
    traces: HashTable<(u64, Turns)>,
    /// Spans to be built in, and log records that wait for their first span.
    pending: HashMap<TraceId, Pending>,
    waiting: HashMap<TraceId, Pending>,
    /// The traces within their grace: when each was last heard of, and when its grace ends.
    live: HashMap<TraceId, (Nanos, Nanos)>,
    deadlines: BinaryHeap<Reverse<(Nanos, TraceId)>>,
    batches: u64,
    /// Items since the last pass.
    pub backlog: usize,
    /// The time of the newest span.
    pub latest: Nanos,
    prices: Prices,
    grace: Nanos,
    since: Nanos,
    cores: usize,
}

fn is_trace(id: TraceId) -> impl Fn(&(u64, Turns)) -> bool {
    move |(known, turns)| *known == digest(id) && turns[0].trace.id == id
}

impl Forest {
    pub fn new(options: &Options) -> Self {
        Self {
            traces: HashTable::new(),
            pending: HashMap::default(),
            waiting: HashMap::default(),
            live: HashMap::default(),
            deadlines: BinaryHeap::new(),
            batches: 0,
            backlog: 0,
            latest: 0,
            prices: options.prices.clone(),
            grace: options.grace,
            since: options.since,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    pub fn add(&mut self, batch: Batch, now: Nanos) {
        self.batches += 1;
        self.backlog += batch.items.len();
        let mut packed = &batch.facts[..];
        for (id, item) in &batch.items {
            let (span, parent, length) = match item {
                Item::Span(span, parent, length) => (span, *parent, *length as usize),
                Item::Log(record) => {
                    self.pending.entry(*id).or_default().arrivals.logs.push(*record);
                    continue;
                }
            };
            let (facts, time) = (packed.split_off(..length).unwrap_or_default(), span.end.max(span.start));
            if !(1..self.since.saturating_sub(SINCE_MARGIN)).contains(&time) {
                let pending = self.pending.entry(*id).or_default();
                (pending.batch, pending.heard) =
                    (self.batches, pending.heard.max(if batch.is_backlog { time.min(now) } else { now }));
                self.latest = self.latest.max(pending.heard);
                pending.arrivals.add(*span, parent, facts);
            }
        }
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.deadlines.peek().map(|Reverse((deadline, _))| *deadline)
    }

    /// Has the traces whose grace is over by `time` classified again.
    pub fn expire(&mut self, time: Nanos) {
        while let Some(&Reverse((deadline, id))) =
            self.deadlines.peek().filter(|Reverse((deadline, _))| *deadline <= time)
        {
            self.deadlines.pop();
            if self.live.get(&id).is_some_and(|(_, latest)| *latest == deadline) {
                self.pending.entry(id).or_default();
            }
        }
    }

    /// With no `now`, nothing is within its grace. In a `hurry`, traces that are still growing are left for
    /// later, so that a load builds most traces once and none more than a logarithmic number of times.
    pub fn classify(&mut self, now: Option<Nanos>, hurry: bool, ledger: &Ledger) -> Vec<Revision> {
        const SETTLED_AFTER: u64 = 4;
        self.backlog = 0;
        let traces = &self.traces;
        let known = |id: TraceId| traces.find(digest(id), is_trace(id)).map(|(_, turns)| turns[0].trace.clone());
        let is_due = |id: &TraceId, pending: &mut Pending| {
            let size = pending.arrivals.spans().len() + pending.arrivals.logs.len();
            !hurry
                || pending.batch + SETTLED_AFTER <= self.batches && known(*id).is_none_or(|old| 8 * size >= old.len())
        };
        let mut due = Vec::new();
        for (id, mut pending) in self.pending.extract_if(is_due) {
            if let Some(mut earlier) = (!self.waiting.is_empty()).then(|| self.waiting.remove(&id)).flatten() {
                earlier.arrivals.append(pending.arrivals);
                pending = Pending { heard: pending.heard.max(earlier.heard), ..earlier };
            }
            let old = known(id);
            let is_recent = |span: &Span| !(1..self.since).contains(&span.end.max(span.start));
            if old.is_none() && !pending.arrivals.spans().rev().any(is_recent) {
                self.waiting.insert(id, pending);
                continue;
            }
            pending.heard = pending.heard.max(self.live.remove(&id).map_or(0, |(heard, _)| heard));
            due.push((id, old, pending));
        }
        let build = |(id, old, pending): (TraceId, Option<Arc<Trace>>, Pending)| {
            let trace = Arc::new(Trace::build(id, old.as_deref(), pending.arrivals));
            let (turns, deadline) = self.turns_of(trace, pending.heard, now);
            (
                turns.into_iter().map(|turn| Arc::new(place(&turn, ledger).unwrap_or(turn))).collect(),
                pending.heard,
                deadline,
            )
        };
        let built: Vec<(Turns, _, _)> = if due.len() < 2 * PER_THREAD || hurry && self.cores <= BUILDER_KEEPS_UP {
            due.into_iter().map(build).collect()
        } else {
            due.into_par_iter().with_min_len(PER_THREAD).map(build).collect()
        };
        let keep = |(new, heard, deadline): (Turns, Nanos, Option<Nanos>)| {
            let id = new[0].trace.id;
            if let Some(deadline) = deadline {
                self.live.insert(id, (heard, deadline));
                self.deadlines.push(Reverse((deadline, id)));
            }
            let slot = self.traces.entry(digest(id), is_trace(id), |(digest, _)| *digest);
            Revision {
                old: std::mem::replace(
                    &mut slot.or_insert_with(|| (digest(id), Turns::new())).into_mut().1,
                    new.clone(),
                ),
                new,
            }
        };
        built.into_iter().map(keep).collect()
    }

    /// Also returns the end of the trace's grace, if it is within it.
    fn turns_of(&self, trace: Arc<Trace>, heard: Nanos, now: Option<Nanos>) -> (SmallVec<[Turn; 1]>, Option<Nanos>) {
        let longest = if self.grace == 0 { 0 } else { self.grace.max(TOOL_GRACE) };
        let end_of = |grace| Some(heard.saturating_add(grace)).filter(|end| now.is_some_and(|now| now < *end));
        if end_of(longest).is_some() && trace.is_open() {
            let analysis = Analysis::of(trace.clone(), true);
            let is_running = analysis.turns.iter().any(|turn| turn.is_running);
            if let Some(end) = end_of(if analysis.awaits_tool() { longest } else { self.grace }).filter(|_| is_running)
            {
                return (Turn::all_of(analysis, true, &self.prices), Some(end));
            }
        }
        (Turn::all_of(Analysis::of(trace, false), false, &self.prices), None)
    }

    /// Moves the turns with no conversation id to where the log now puts them.
    pub fn replace(&mut self, ledger: &Ledger) -> Vec<Revision> {
        let mut anonymous: Vec<_> = self
            .traces
            .iter_mut()
            .map(|(_, turns)| turns)
            .filter(|turns| turns.iter().any(|turn| turn.is_anonymous))
            .collect();
        let revise = |turns: &mut &mut Turns| {
            let new: Turns =
                turns.iter().map(|turn| place(turn, ledger).map_or_else(|| turn.clone(), Arc::new)).collect();
            let has_moved = new.iter().zip(turns.iter()).any(|(new, old)| !Arc::ptr_eq(new, old));
            has_moved.then(|| Revision { old: std::mem::replace(*turns, new.clone()), new })
        };
        anonymous.par_iter_mut().with_min_len(PER_THREAD).filter_map(revise).collect()
    }
}

/// The turn in another conversation, if the log moves it.
fn place(turn: &Turn, ledger: &Ledger) -> Option<Turn> {
    if !turn.is_anonymous || ledger.is_empty() {
        return None;
    }
    let (trace, head) = turn.key();
    let conversation =
        ledger.conversation_of(turn).map_or(ConversationKey::anonymous(trace, head), ConversationKey::Named);
    (conversation != turn.conversation).then(|| turn.moved_to(conversation))
}
