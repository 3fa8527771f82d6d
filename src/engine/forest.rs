//! The first stage: keeps every trace, and classifies again the ones that have changed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use foldhash::HashMap;
use hashbrown::HashTable;
use rayon::prelude::*;

use super::Options;
use super::assess::Assessor;
use super::parse::Batch;
use super::parts::{Content, Part};
use crate::base::{Nanos, digest};
use crate::conversation::{ConversationKey, RuntimeLog, Turn, Turns};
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

/// What has come for a trace since it was last classified.
#[derive(Default)]
struct Pending {
    /// Its turns, while all that has come is one whole part.
    whole: Option<Turns>,
    arrivals: Arrivals,
    is_wanted: bool,
    /// What was known of the trace before no longer counts.
    replaces: bool,
    /// When it was last heard of: by our clock, or in a backlog by its own.
    heard: Nanos,
    /// The batch that last added to it.
    batch: u64,
}

impl Pending {
    fn add(&mut self, content: Content) {
        match content {
            Content::Whole(turns) if self.len() == 0 => return self.whole = Some(turns),
            Content::Whole(turns) => turns[0].trace.pour_into(&mut self.arrivals),
            Content::Loose(arrivals) => self.arrivals.append(arrivals),
        }
        self.loosen();
    }

    fn loosen(&mut self) {
        if let Some(turns) = self.whole.take() {
            turns[0].trace.pour_into(&mut self.arrivals);
        }
    }

    fn len(&self) -> usize {
        self.whole
            .as_ref()
            .map_or(self.arrivals.len(), |turns| turns[0].trace.len())
    }
}

pub struct Forest {
    /// Each trace, as its turns. They hold its id and its graph; the digest of the id spares a visit to them.
    traces: HashTable<(u64, Turns)>,
    pending: HashMap<TraceId, Pending>,
    /// Log records, and spans too old for `since`, that wait for a span that is wanted.
    waiting: HashMap<TraceId, Arrivals>,
    /// The traces within their grace: when each was last heard of, and when its grace ends.
    live: HashMap<TraceId, (Nanos, Nanos)>,
    deadlines: BinaryHeap<Reverse<(Nanos, TraceId)>>,
    batches: u64,
    /// Items since the last pass.
    backlog: usize,
    /// How many of them make the next pass due.
    interval: usize,
    /// The time of the newest span.
    pub latest: Nanos,
    assessor: Assessor,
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
            interval: PASS,
            latest: 0,
            assessor: Assessor::new(options),
        }
    }

    pub fn add(&mut self, batch: Batch, now: Nanos) {
        self.batches += 1;
        self.backlog += batch.entries;
        for Part {
            id,
            content,
            newest,
            is_wanted,
            replaces,
        } in batch.parts
        {
            let heard = newest.map_or(0, |newest| {
                if batch.is_backlog {
                    newest.min(now)
                } else {
                    now
                }
            });
            self.latest = self.latest.max(heard);
            let pending = self.pending.entry(id).or_default();
            if replaces {
                *pending = Pending {
                    replaces,
                    ..Pending::default()
                };
            }
            (pending.batch, pending.heard) = (self.batches, pending.heard.max(heard));
            pending.is_wanted |= is_wanted;
            pending.add(content);
        }
    }

    /// Whether enough has come for a partial pass, which would not have to wait for anything.
    pub fn wants_pass(&self) -> bool {
        self.backlog >= self.interval && self.assessor.is_ready()
    }

    pub fn next_deadline(&self) -> Option<Nanos> {
        self.deadlines
            .peek()
            .map(|Reverse((deadline, _))| *deadline)
    }

    /// Has the traces whose grace is over by `time` classified again.
    pub fn expire(&mut self, time: Nanos) {
        while let Some(&Reverse((deadline, id))) = self
            .deadlines
            .peek()
            .filter(|Reverse((deadline, _))| *deadline <= time)
        {
            self.deadlines.pop();
            if self
                .live
                .get(&id)
                .is_some_and(|(_, latest)| *latest == deadline)
            {
                self.pending.entry(id).or_default();
            }
        }
    }

    /// With no `now`, nothing is within its grace.
    pub fn classify(
        &mut self,
        now: Option<Nanos>,
        hurry: bool,
        runtime_log: &RuntimeLog,
    ) -> Vec<Revision> {
        let (mut whole, mut loose) = (Vec::new(), Vec::new());
        let mut removed = Vec::new();
        for (id, pending) in self.take_due(hurry) {
            match pending.whole {
                None if pending.replaces && pending.arrivals.is_empty() => {
                    removed.extend(self.remove(id))
                }
                Some(turns) => whole.push((id, turns, None)),
                None => loose.push((id, pending)),
            }
        }
        let build = |(
            id,
            Pending {
                arrivals, heard, ..
            },
        )| {
            let (turns, deadline) = self
                .assessor
                .turns_of(Trace::build(id, &arrivals), heard, now);
            (id, turns, deadline.map(|deadline| (heard, deadline)))
        };
        let built: Vec<_> = if loose.len() < 2 * PER_THREAD {
            loose.into_iter().map(build).collect()
        } else {
            loose
                .into_par_iter()
                .with_min_len(PER_THREAD)
                .map(build)
                .collect()
        };
        let keep = |(id, turns, grace): (TraceId, Turns, Option<(Nanos, Nanos)>)| {
            if let Some((heard, deadline)) = grace {
                self.live.insert(id, (heard, deadline));
                self.deadlines.push(Reverse((deadline, id)));
            }
            let new: Turns = turns
                .into_iter()
                .map(|turn| place(&turn, runtime_log).map_or(turn, Arc::new))
                .collect();
            let slot = self
                .traces
                .entry(digest(id), is_trace(id), |(digest, _)| *digest);
            let (_, known) = slot
                .or_insert_with(|| (digest(id), Turns::new()))
                .into_mut();
            Revision {
                old: std::mem::replace(known, new.clone()),
                new,
            }
        };
        let mut revisions: Vec<_> = built.into_iter().chain(whole).map(keep).collect();
        revisions.append(&mut removed);
        // Where traces are scattered, as in a table sorted by name, each pass would only build them again.
        let rebuilt = revisions
            .iter()
            .filter(|revision| !revision.old.is_empty())
            .count();
        let is_scattered = hurry && 8 * rebuilt > revisions.len();
        self.interval = if is_scattered {
            self.interval.saturating_mul(4)
        } else {
            PASS.max(self.interval / 2)
        };
        revisions
    }

    fn remove(&mut self, id: TraceId) -> Option<Revision> {
        let ((_, old), _) = self
            .traces
            .find_entry(digest(id), is_trace(id))
            .ok()?
            .remove();
        self.live.remove(&id);
        Some(Revision {
            old,
            new: Turns::new(),
        })
    }

    /// The traces that have changed, each with all there is of it. In a `hurry`, those that are still growing are left
    /// for later, so that a load builds most traces once and none more than a logarithmic number of times.
    fn take_due(&mut self, hurry: bool) -> Vec<(TraceId, Pending)> {
        const SETTLED_AFTER: u64 = 2;
        /// A trace of this size costs less to build again than to pass over each time.
        const SMALL: usize = 256;
        self.backlog = 0;
        let known = |id: TraceId| {
            self.traces
                .find(digest(id), is_trace(id))
                .map(|(_, turns)| &turns[0].trace)
        };
        let is_due = |id: &TraceId, pending: &mut Pending| {
            !hurry
                || pending.batch + SETTLED_AFTER <= self.batches
                    && known(*id).is_none_or(|old| pending.len() + SMALL >= old.len())
        };
        let mut due = Vec::with_capacity(self.pending.len());
        for (id, mut pending) in self.pending.extract_if(is_due) {
            if pending.replaces {
                self.live.remove(&id);
                if !pending.is_wanted {
                    pending.whole = None;
                    pending.arrivals.clear();
                }
            } else if let Some(old) = known(id) {
                pending.loosen();
                old.pour_into(&mut pending.arrivals);
                pending.heard = pending
                    .heard
                    .max(self.live.remove(&id).map_or(0, |(heard, _)| heard));
            } else if !pending.is_wanted {
                self.waiting.entry(id).or_default().append(pending.arrivals);
                continue;
            } else if let Some(earlier) = self.waiting.remove(&id) {
                pending.add(Content::Loose(earlier));
            }
            due.push((id, pending));
        }
        due
    }

    /// Moves the turns with no conversation id to where the log now puts them.
    pub fn replace(&mut self, runtime_log: &RuntimeLog) -> Vec<Revision> {
        let mut anonymous: Vec<_> = self
            .traces
            .iter_mut()
            .map(|(_, turns)| turns)
            .filter(|turns| turns.iter().any(|turn| turn.is_anonymous))
            .collect();
        let revise = |turns: &mut &mut Turns| {
            let new: Turns = turns
                .iter()
                .map(|turn| place(turn, runtime_log).map_or_else(|| turn.clone(), Arc::new))
                .collect();
            let has_moved = new
                .iter()
                .zip(turns.iter())
                .any(|(new, old)| !Arc::ptr_eq(new, old));
            has_moved.then(|| Revision {
                old: std::mem::replace(*turns, new.clone()),
                new,
            })
        };
        anonymous
            .par_iter_mut()
            .with_min_len(PER_THREAD)
            .filter_map(revise)
            .collect()
    }
}

/// The turn in another conversation, if the log moves it.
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
