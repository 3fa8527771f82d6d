//! The little that is kept of each turn.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{ConversationKey, Prices, Tally};
use crate::base::pack::{Unpacker, pack, unpack, unpack_each};
use crate::base::{Nanos, elapsed};
use crate::dialect::{Kind, Ordinal};
use crate::ingest::format::{SpanId, TraceId};
use crate::rules;
use crate::trace::{
    Analysis, Anchor, Bucket, Link, NodeId, NodeRef, SpanIndex, Trace, TwinVerdict,
};

/// A smaller trace is analysed again in less than a millisecond.
const KEEP_ANALYSIS_FROM: usize = 2048;
/// How many analyses each thread keeps at hand.
const RECENT_ANALYSES: usize = 8;
const USUAL_PACKED_SIZE: usize = 256;

/// A turn's trace, and the span at its head.
pub type TurnKey = (TraceId, SpanId);

/// The turns of one trace.
pub type Turns = SmallVec<Arc<Turn>, 1>;

#[derive(Clone, Debug)]
pub struct Turn {
    pub trace: Arc<Trace>,
    /// Which of the analysis's turns this is.
    pub index: u32,
    pub conversation: ConversationKey,
    pub ordinal: Option<Ordinal>,
    pub start: Nanos,
    pub end: Nanos,
    pub anchor: Anchor,
    pub is_complete: bool,
    pub is_running: bool,
    /// Its spans name no conversation, so the runtime's log may.
    pub is_anonymous: bool,
    /// The index of the span at its head, its links as bytes, and its tally.
    /// Most of their numbers are small, so packing them saves a quarter of all memory.
    packed: Box<[u8]>,
    /// `None` if its trace alone gives its analysis, and quickly.
    basis: Option<Arc<Basis>>,
}

// There is one for every few spans. With its counts of references, this fills one of the allocator's sizes.
const _: () = assert!(size_of::<Turn>() <= 80);

/// What a trace's turns keep so as to have their analysis again.
#[derive(Debug)]
struct Basis {
    is_live: bool,
    verdicts: Vec<TwinVerdict>,
    /// Of a large trace.
    analysis: Option<Arc<Analysis>>,
}

impl Turn {
    pub fn all_of(analysis: Analysis, is_live: bool, prices: &Prices) -> Turns {
        Self::sum_up(analysis, Vec::new(), is_live, prices)
    }

    /// All the turns of its trace, given what other traces show of their requests.
    pub fn revised(&self, verdicts: Vec<TwinVerdict>, prices: &Prices) -> Turns {
        let analysis = rules::analyse_with(self.trace.clone(), self.is_live(), &verdicts);
        Self::sum_up(analysis, verdicts, self.is_live(), prices)
    }

    fn sum_up(
        analysis: Analysis,
        verdicts: Vec<TwinVerdict>,
        is_live: bool,
        prices: &Prices,
    ) -> Turns {
        let each = |analysis: &Analysis, basis: Option<Basis>| {
            let basis = basis.map(Arc::new);
            (0..analysis.turns.len() as u32)
                .map(|index| Arc::new(Self::new(analysis, index, basis.clone(), prices)))
                .collect()
        };
        let is_needed = is_live || !verdicts.is_empty();
        let mut basis = Basis {
            is_live,
            verdicts,
            analysis: None,
        };
        if analysis.trace.len() < KEEP_ANALYSIS_FROM {
            return each(&analysis, is_needed.then_some(basis));
        }
        let kept = Arc::new(analysis);
        basis.analysis = Some(kept.clone());
        each(&kept, Some(basis))
    }

    fn new(analysis: &Analysis, index: u32, basis: Option<Arc<Basis>>, prices: &Prices) -> Self {
        let outline = &analysis.turns[index as usize];
        let head = analysis.node(outline.head);
        let conversation = match (outline.anchor, outline.conversation) {
            (Anchor::Nothing, _) => ConversationKey::Other,
            (_, Some(name)) => ConversationKey::Named(name),
            (_, None) => ConversationKey::anonymous(analysis.trace.id, head.span().id),
        };
        let mut links = Vec::with_capacity(USUAL_PACKED_SIZE);
        for link in analysis.links(index) {
            pack(&link, &mut links);
        }
        let mut packed = Vec::with_capacity(USUAL_PACKED_SIZE);
        pack(&(head.span.index(), links.len()), &mut packed);
        packed.append(&mut links);
        tally(analysis, index, prices).pack(&mut packed);
        Self {
            trace: analysis.trace.clone(),
            index,
            conversation,
            ordinal: outline.ordinal,
            start: outline.start,
            end: outline.end,
            anchor: outline.anchor,
            is_complete: outline.is_complete,
            is_running: outline.is_running,
            is_anonymous: outline.conversation.is_none() && outline.anchor != Anchor::Nothing,
            packed: packed[..].into(),
            basis,
        }
    }

    pub fn moved_to(&self, conversation: ConversationKey) -> Self {
        Self {
            conversation,
            ..self.clone()
        }
    }

    pub fn key(&self) -> TurnKey {
        let head = SpanIndex::new(unpack(&self.packed));
        (self.trace.id, self.trace.span(head).id)
    }

    fn is_live(&self) -> bool {
        self.basis.as_ref().is_some_and(|basis| basis.is_live)
    }

    pub(super) fn head_node(&self) -> NodeId {
        self.analysis().turns[self.index as usize].head
    }

    /// How many spans it has.
    pub fn size(&self) -> usize {
        Tally::unpack_spans(&mut self.parts().1) as usize
    }

    pub fn duration(&self) -> Nanos {
        elapsed(self.start, self.end)
    }

    /// Its own figures: without the corrections and findings that come from its neighbours.
    pub fn tally(&self) -> Tally {
        Tally::unpack(&mut self.parts().1)
    }

    /// Sorted.
    pub(super) fn links(&self) -> impl Iterator<Item = Link> {
        unpack_each(self.parts().0)
    }

    /// The packed links, and the packed tally.
    fn parts(&self) -> (&[u8], Unpacker<'_>) {
        let mut packed = Unpacker::new(&self.packed);
        let (_head, links): (usize, &[u8]) = packed.take();
        (links, packed)
    }

    /// The analysis of its whole trace.
    pub fn analysis(&self) -> Arc<Analysis> {
        let verdicts = match self.basis.as_deref() {
            Some(Basis {
                analysis: Some(kept),
                ..
            }) => return kept.clone(),
            Some(basis) => &basis.verdicts[..],
            None => &[],
        };
        RECENT.with_borrow_mut(|recent| {
            let is_it = |known: &&RecentAnalysis| {
                Arc::ptr_eq(&known.analysis.trace, &self.trace)
                    && known.is_live == self.is_live()
                    && known.verdicts == verdicts
            };
            if let Some(known) = recent.iter().find(is_it) {
                return known.analysis.clone();
            }
            let analysis = Arc::new(rules::analyse_with(
                self.trace.clone(),
                self.is_live(),
                verdicts,
            ));
            recent.truncate(RECENT_ANALYSES - 1);
            recent.push_front(RecentAnalysis {
                analysis: analysis.clone(),
                is_live: self.is_live(),
                verdicts: verdicts.to_vec(),
            });
            analysis
        })
    }
}

/// An analysis, and what it was made with.
struct RecentAnalysis {
    analysis: Arc<Analysis>,
    is_live: bool,
    verdicts: Vec<TwinVerdict>,
}

thread_local! {
    static RECENT: RefCell<VecDeque<RecentAnalysis>> = RefCell::default();
}

/// By time alone, and then by ids, so that the order does not depend on arrival.
impl Ord for Turn {
    fn cmp(&self, other: &Self) -> Ordering {
        self.start
            .cmp(&other.start)
            .then_with(|| (self.trace.id, self.index).cmp(&(other.trace.id, other.index)))
    }
}

crate::base::ordered_by_cmp!(Turn);

fn tally(analysis: &Analysis, turn: u32, prices: &Prices) -> Tally {
    let outline = &analysis.turns[turn as usize];
    let mut tally = Tally::default();
    if outline.anchor != Anchor::Nothing {
        tally.turns = 1;
        tally.running = outline.is_running.into();
        let emitter = analysis.node(outline.head).class.emitter;
        tally.coding_agent_turns = emitter.is_coding_agent.into();
        if outline.start != 0 {
            tally.nanos = (outline.end - outline.start).into();
        }
    }
    for node in analysis.members(turn) {
        tally.add_span(node, prices);
        rules::check_span(node, |mark| {
            tally.mark(mark, 1);
            tally.orphans += u32::from(mark.rule.is_orphan());
        });
    }
    tally
}

impl Tally {
    /// Adds what one span contributes, its findings aside.
    #[inline]
    pub fn add_span(&mut self, node: NodeRef<'_>, prices: &Prices) {
        self.spans += u32::from(node.kind != Kind::Missing);
        self.tool_attempts += u32::from(node.call.is_some());
        self.tool_calls += u32::from(node.opened_call().is_some());
        self.llm_calls += u32::from(node.is_request);
        self.quarantined += u32::from(node.is_quarantined);
        if node.is_failure() {
            self.failures += 1;
            self.unrecovered += u32::from(!node.is_recovered());
        }
        let Some(bucket) = node.bucket else { return };
        let [input, output] = node.usage.tokens();
        self.naive_input_tokens += input;
        self.naive_output_tokens += output;
        if bucket == Bucket::Held {
            self.held_spans += 1;
            self.held_input_tokens += input;
            self.held_output_tokens += output;
        } else if bucket == Bucket::Counted {
            self.input_tokens += input;
            self.output_tokens += output;
            self.cached_tokens += u64::from(node.usage.cache_read);
            match prices.cost(node) {
                Some(cost) => self.nanodollars += u128::from(cost),
                None => self.unpriced += 1,
            }
        }
    }
}
