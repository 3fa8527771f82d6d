//! The state of the input at one moment. It never changes, and shares all that is the same with the next.

use std::cmp::{Ordering, Reverse};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use imbl::OrdSet;
use rayon::slice::ParallelSliceMut;

use super::{Evicted, Input};
use crate::base::Nanos;
use crate::conversation::{Conversation, ConversationKey, Mode, Tally, Turn};
use crate::ingest::format::TraceId;
use crate::ingest::source::Store;

type Map<K, V> =
    imbl::GenericHashMap<K, V, foldhash::fast::RandomState, imbl::shared_ptr::DefaultSharedPtr>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Loading,
    Following,
    Ended,
    /// Reading has stopped at this many bytes of memory.
    OutOfMemory(u64),
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub phase: Phase,
    pub tally: Tally,
    pub authoritative: u32,
    pub advisory: u32,
    /// What is in the totals above, but no longer among the conversations.
    pub evicted: Evicted,
    /// There is no room within the limit for as much again as the spans take.
    pub is_short_of_memory: bool,
    pub input: Arc<Input>,
    /// When the newest span arrived or, if it was there before us, ended.
    pub latest: Nanos,
    /// Where records are read again.
    pub store: Arc<Store>,
    pub(super) by_key: Map<ConversationKey, Arc<Conversation>>,
    pub(super) by_recency: OrdSet<Recent>,
    pub(super) moves: Map<TraceId, ConversationKey>,
    /// The conversations whose early turns were evicted.
    pub(super) shortened: Map<ConversationKey, ()>,
}

impl Snapshot {
    /// Whether some of a conversation's turns were evicted, so that its own figures are those of the rest.
    pub fn lacks_early_turns(&self, key: ConversationKey) -> bool {
        self.shortened.contains_key(&key)
    }

    /// An input with no request and no usage at all must not pass for one that cost nothing.
    pub(super) fn flagged_if_without_usage(mut self) -> Self {
        if self.phase == Phase::Loading {
            return self;
        }
        let newest = self.newest_first().next();
        if let Some(flagged) = newest.and_then(|newest| newest.standing_for(&self.tally)) {
            self.take(flagged.key);
            self.put(flagged);
        }
        self
    }

    pub(super) fn held_spans(&self) -> usize {
        self.tally.spans.wrapping_sub(self.evicted.spans) as usize
    }

    pub fn get(&self, key: ConversationKey) -> Option<&Arc<Conversation>> {
        self.by_key.get(&key)
    }

    /// The conversations, the most recently active first, and then the traces that are no turn.
    pub fn newest_first(&self) -> impl DoubleEndedIterator<Item = &Arc<Conversation>> {
        self.by_recency.iter().map(|recent| &recent.conversation)
    }

    /// Those that come after one in [`Snapshot::newest_first`], or with `backwards` before it, nearest first.
    pub fn beyond(
        &self,
        from: &Arc<Conversation>,
        backwards: bool,
    ) -> Box<dyn Iterator<Item = &Arc<Conversation>> + '_> {
        let from = Excluded(Recent::of(from.clone()));
        let range = self
            .by_recency
            .range(if backwards {
                (Unbounded, from)
            } else {
                (from, Unbounded)
            })
            .map(|recent| &recent.conversation);
        if backwards {
            Box::new(range.rev())
        } else {
            Box::new(range)
        }
    }

    /// The conversations by start time, which is the order of every report, and then the traces that are no turn.
    pub fn oldest_first(&self) -> Vec<&Arc<Conversation>> {
        let mut conversations: Vec<_> = self.newest_first().collect();
        conversations.sort_by_cached_key(|conversation| {
            (
                conversation.key == ConversationKey::Other,
                conversation.start(),
                conversation.key,
            )
        });
        conversations
    }

    /// All turns, those of one trace together, and the traces roughly as they lie in a file.
    pub fn turns_by_trace(&self) -> Vec<&Arc<Turn>> {
        let mut turns: Vec<_> = self
            .newest_first()
            .flat_map(|conversation| &conversation.turns)
            .collect();
        turns.par_sort_by_cached_key(|turn| {
            (
                turn.trace.spans().next().map(|span| span.start),
                turn.trace.id,
                turn.start,
                turn.index,
            )
        });
        turns
    }

    /// Where a trace's turn went when it last changed its conversation.
    pub fn moved_to(&self, trace: TraceId) -> Option<ConversationKey> {
        self.moves.get(&trace).copied()
    }

    /// The same input with only some of its conversations.
    pub fn with_only(&self, conversations: impl IntoIterator<Item = Arc<Conversation>>) -> Self {
        let Self { phase, latest, .. } = *self;
        let mut part = Self {
            phase,
            latest,
            input: self.input.clone(),
            store: self.store.clone(),
            moves: self.moves.clone(),
            shortened: self.shortened.clone(),
            ..Self::default()
        };
        for conversation in conversations {
            part.put(conversation);
        }
        part.tally.unread = self.tally.unread;
        part.tally.only_logged = self.tally.only_logged;
        let turns = part
            .newest_first()
            .flat_map(|conversation| &conversation.turns);
        part.tally.agents = turns
            .flat_map(|turn| turn.agents())
            .collect::<foldhash::HashSet<_>>()
            .len() as u32;
        part
    }

    /// The newest conversations that have this share of the spans between them.
    pub fn newest_part(&self, share: f64) -> Self {
        let mut room = share * self.held_spans() as f64;
        let fits = |conversation: &&Arc<Conversation>| {
            let has_room = room > 0.0;
            room -= f64::from(conversation.tally.spans);
            has_room
        };
        self.with_only(self.newest_first().take_while(fits).cloned())
    }

    pub(super) fn take(&mut self, key: ConversationKey) -> Option<Conversation> {
        let conversation = self.by_key.remove(&key)?;
        self.by_recency.remove(&Recent::of(conversation.clone()));
        self.tally -= &conversation.tally;
        if key != ConversationKey::Other {
            *self.count_of(conversation.mode()) -= 1;
        }
        Some(Arc::unwrap_or_clone(conversation))
    }

    pub(super) fn put(&mut self, conversation: impl Into<Arc<Conversation>>) {
        let conversation = conversation.into();
        self.tally += &conversation.tally;
        if conversation.key != ConversationKey::Other {
            *self.count_of(conversation.mode()) += 1;
        }
        self.by_recency.insert(Recent::of(conversation.clone()));
        self.by_key.insert(conversation.key, conversation);
    }

    pub(super) fn count_of(&mut self, mode: Mode) -> &mut u32 {
        match mode {
            Mode::Authoritative => &mut self.authoritative,
            Mode::Advisory => &mut self.advisory,
        }
    }
}

#[derive(Clone)]
pub(super) struct Recent {
    rank: (bool, Reverse<Nanos>),
    conversation: Arc<Conversation>,
}

impl Recent {
    fn of(conversation: Arc<Conversation>) -> Self {
        Self {
            rank: (
                conversation.key == ConversationKey::Other,
                Reverse(conversation.end()),
            ),
            conversation,
        }
    }
}

impl Ord for Recent {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank
            .cmp(&other.rank)
            .then_with(|| self.conversation.key.cmp(&other.conversation.key))
    }
}

crate::base::ordered_by_cmp!(Recent);
