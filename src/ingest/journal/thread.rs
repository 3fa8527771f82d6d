//! Threads and their turns.

use std::ops::{Index, IndexMut};

use super::entry::{
    CallEntry, Finish, Header, JournalTokens, Opening, PromptEntry, RequestEntry, RequestPurpose,
    Utterance,
};
use super::{Excerpt, Journal, Program};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::TraceId;
use crate::ingest::source::SegmentId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TurnId(pub(super) u32);

/// The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum JournalSource {
    OwnLog,
    LogRecords,
    /// These are in the input as they are. The journal only needs to know what they tell.
    Spans,
}

pub struct JournalThread {
    pub program: Program,
    pub source: JournalSource,
    /// All that its headers have said. Here `born` is the first sign of life, or the end of time.
    pub header: Header,
    pub turns: Vec<TurnId>,
    /// Those of its turns that were not rewound.
    pub standing: Vec<TurnId>,
    /// The turn after which the program last stated its running total, and that total.
    pub total: Option<(TurnId, [u64; 2])>,
    pub focus: Focus,
}

/// Where the next entry of a thread goes.
#[derive(Default)]
pub struct Focus {
    pub turn: Option<TurnId>,
    /// The latest request, by its turn and its place there.
    pub request: Option<(TurnId, u32)>,
    pub asking_since: Option<Nanos>,
    /// A command that has had no answer yet.
    pub command: Option<(Nanos, PromptEntry)>,
    pub restating_since: Option<Nanos>,
    pub model: Option<Name>,
    pub tier: Option<Name>,
}

pub struct JournalTurn {
    pub thread: ThreadId,
    /// That of its prompt.
    pub key: u64,
    pub segment: SegmentId,
    /// Counted from 1, with the turns that a fork has inherited.
    pub number: u32,
    pub start: Nanos,
    /// The time of its latest step.
    pub last_step: Nanos,
    /// The time of the latest of anything in it, such as a compaction long after its end.
    pub reach: Nanos,
    /// `None` if its work came with no prompt.
    pub opening: Option<Opening>,
    /// What the user said, each with the number of requests before it.
    pub heard: Vec<(u32, Excerpt)>,
    pub exchanges: Vec<JournalRequest>,
    /// Each with the place of the exchange that asked for it.
    pub calls: Vec<(Option<u32>, CallEntry)>,
    /// Their keys and times.
    pub compactions: Vec<(u64, Nanos)>,
    /// The log says that it ended.
    pub is_ended: bool,
    pub is_rewound: bool,
    pub host: Option<TurnId>,
    pub guests: Vec<TurnId>,
    /// The engine may have a trace of it, which must go if it becomes a guest.
    pub was_root: bool,
    /// The trace, if the turn stands for one of the program's own.
    pub own_trace: Option<TraceId>,
}

/// A request with its response.
pub struct JournalRequest {
    pub request: RequestEntry,
    pub end: Nanos,
    pub said: Vec<Utterance>,
    pub has_calls: bool,
    /// The sum over all the rows that have stated its usage.
    pub stated: JournalTokens,
}

impl JournalRequest {
    pub fn new(request: RequestEntry) -> Self {
        Self {
            end: request.start,
            stated: request.tokens,
            request,
            said: Vec::new(),
            has_calls: false,
        }
    }
}

impl JournalTurn {
    pub fn new(thread: ThreadId, key: u64, segment: SegmentId, start: Nanos) -> Self {
        Self {
            thread,
            key,
            segment,
            number: 0,
            start,
            last_step: start,
            reach: start,
            opening: None,
            heard: Vec::new(),
            exchanges: Vec::new(),
            calls: Vec::new(),
            compactions: Vec::new(),
            is_ended: false,
            is_rewound: false,
            host: None,
            guests: Vec::new(),
            was_root: false,
            own_trace: None,
        }
    }

    /// Forgets what its thread has told, so that it can be told again. It keeps its place among other turns.
    pub fn clear(&mut self) {
        *self = Self {
            host: self.host,
            was_root: self.was_root,
            guests: std::mem::take(&mut self.guests),
            ..Self::new(self.thread, self.key, self.segment, self.start)
        };
    }

    pub fn note_step(&mut self, time: Nanos) {
        self.last_step = self.last_step.max(time);
        self.reach = self.reach.max(time);
    }

    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &RequestEntry> {
        self.exchanges.iter().map(|exchange| &exchange.request)
    }

    /// Few logs say when a turn ends. Otherwise it is over when the model has answered and asked for nothing.
    pub fn is_over(&self) -> bool {
        let is_step = |exchange: &&JournalRequest| exchange.request.purpose == RequestPurpose::Step;
        let Some(last) = self.exchanges.iter().rfind(is_step) else {
            return self.is_ended
                || !self.exchanges.is_empty() && self.opening != Some(Opening::Always);
        };
        let awaits_more =
            last.has_calls || last.request.is_open || last.request.finish == Finish::ToolCalls;
        self.is_ended || !awaits_more
    }
}

impl Index<ThreadId> for Journal {
    type Output = JournalThread;

    fn index(&self, id: ThreadId) -> &JournalThread {
        &self.threads[id.0 as usize]
    }
}

impl IndexMut<ThreadId> for Journal {
    fn index_mut(&mut self, id: ThreadId) -> &mut JournalThread {
        &mut self.threads[id.0 as usize]
    }
}

impl Index<TurnId> for Journal {
    type Output = JournalTurn;

    fn index(&self, id: TurnId) -> &JournalTurn {
        &self.turns[id.0 as usize]
    }
}

impl IndexMut<TurnId> for Journal {
    fn index_mut(&mut self, id: TurnId) -> &mut JournalTurn {
        &mut self.turns[id.0 as usize]
    }
}

impl Journal {
    pub(super) fn thread_of(&self, turn: TurnId) -> &JournalThread {
        &self[self[turn].thread]
    }

    /// The threads with this id, the best source first.
    pub(super) fn threads_named(&self, id: Name) -> &[ThreadId] {
        self.threads_by_id.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Finds or makes the thread that a header names, and takes in what is new in the header.
    pub(super) fn enter_thread(
        &mut self,
        program: Program,
        source: JournalSource,
        header: &Header,
    ) -> ThreadId {
        let known = self.threads_named(header.id);
        let place = known.partition_point(|thread| self[*thread].source < source);
        let id = match known.get(place) {
            Some(&thread) if self[thread].source == source => thread,
            _ => {
                let id = ThreadId(self.threads.len() as u32);
                self.threads_by_id
                    .entry(header.id)
                    .or_default()
                    .insert(place, id);
                self.threads.push(JournalThread {
                    program,
                    source,
                    header: Header {
                        born: Nanos::MAX,
                        ..Header::new(header.id, None)
                    },
                    turns: Vec::new(),
                    standing: Vec::new(),
                    total: None,
                    focus: Focus::default(),
                });
                id
            }
        };
        let own = &self[id].header;
        let merged = Header {
            role: own.role.max(header.role),
            parent: own.parent.or(header.parent),
            origin: own.origin.or(header.origin),
            agent: own.agent.or(header.agent),
            project: own.project.or(header.project),
            user: own.user.or(header.user),
            ..own.clone()
        };
        if merged != *own {
            self[id].header = merged;
            self.touch_thread(id);
        }
        self.note_life(id, header.born);
        id
    }

    pub(super) fn note_life(&mut self, thread: ThreadId, time: Nanos) {
        if (1..self[thread].header.born).contains(&time) {
            self[thread].header.born = time;
            self.touch_thread(thread);
        }
    }

    pub(super) fn touch_thread(&mut self, thread: ThreadId) {
        self.changed.extend(&self.threads[thread.0 as usize].turns);
    }

    /// Finds or makes a thread's turn with this key. A new one has no number yet.
    pub(super) fn enter_turn(
        &mut self,
        thread: ThreadId,
        key: u64,
        segment: SegmentId,
        start: Nanos,
    ) -> TurnId {
        *self.turns_by_key.entry((thread, key)).or_insert_with(|| {
            self.turns
                .push(JournalTurn::new(thread, key, segment, start));
            TurnId(self.turns.len() as u32 - 1)
        })
    }
}
