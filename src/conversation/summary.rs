//! The little that is kept of each turn.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{ConversationKey, Prices, Tally};
use crate::base::pack::{pack, unpack, unpack_each};
use crate::base::{Nanos, elapsed};
use crate::dialect::{Kind, Ordinal};
use crate::ingest::format::{SpanId, TraceId};
use crate::rules;
use crate::trace::{Analysis, Anchor, Bucket, Link, NodeRef, Trace, TurnOutline};

/// A smaller trace is analysed again in less than a millisecond.
const KEEP_ANALYSIS_FROM: usize = 2048;
const RECENT_ANALYSES: usize = 8;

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
    is_live: bool,
    head: SpanId,
    /// Its links, its tally, and where the tally starts.
    /// Most of their numbers are small, so packing them saves a quarter of all memory.
    packed: Box<[u8]>,

    analysis: Option<Arc<Analysis>>,
}

impl Turn {
    pub fn all_of(analysis: Analysis, is_live: bool, prices: &Prices) -> Turns {
        let (shared, own);
        let (analysis, kept) = if analysis.trace.len() >= KEEP_ANALYSIS_FROM {
            shared = Arc::new(analysis);
            (&*shared, Some(&shared))
        } else {
            own = analysis;
            (&own, None)
        };
        let trace = &analysis.trace;
        let mut packed = Vec::with_capacity(256);
        let summarise = |(index, outline): (u32, &TurnOutline)| {
            let TurnOutline {
                anchor,
                ordinal,
                start,
                end,
                is_complete,
                is_running,
                ..
            } = *outline;
            let head = analysis.site(outline.head).span().id;
            packed.clear();
            for link in analysis.links(index) {
                pack(&link, &mut packed);
            }
            let tally_from = (packed.len() as u32).to_le_bytes();
            pack(&tally(analysis, index, prices), &mut packed);
            packed.extend(tally_from);
            Self {
                trace: trace.clone(),
                index,
                conversation: match outline.conversation {
                    _ if anchor == Anchor::Nothing => ConversationKey::Other,
                    Some(name) => ConversationKey::Named(name),
                    None => ConversationKey::anonymous(trace.id, head),
                },
                ordinal,
                start,
                end,
                anchor,
                is_complete,
                is_running,
                is_anonymous: outline.conversation.is_none() && anchor != Anchor::Nothing,
                is_live,
                head,
                packed: packed[..].into(),

                analysis: kept.cloned(),
            }
        };
        (0..)
            .zip(&analysis.turns)
            .map(summarise)
            .map(Arc::new)
            .collect()
    }

    pub fn moved_to(&self, conversation: ConversationKey) -> Self {
        Self {
            conversation,
            ..self.clone()
        }
    }

    pub fn key(&self) -> TurnKey {
        (self.trace.id, self.head)
    }

    /// How many spans it has.
    pub fn size(&self) -> usize {
        // The tally starts with it.
        unpack::<u32>(self.halves().1) as usize
    }

    pub fn duration(&self) -> Nanos {
        elapsed(self.start, self.end)
    }

    /// Its own figures: without the corrections and findings that come from its neighbours.
    pub fn tally(&self) -> Tally {
        unpack(self.halves().1)
    }

    /// Sorted.
    pub(super) fn links(&self) -> impl Iterator<Item = Link> {
        unpack_each(self.halves().0)
    }

    fn halves(&self) -> (&[u8], &[u8]) {
        self.packed.split_at(
            self.packed
                .last_chunk()
                .map_or(0, |at| u32::from_le_bytes(*at)) as usize,
        )
    }

    /// The analysis of its whole trace.
    pub fn analysis(&self) -> Arc<Analysis> {
        thread_local!(static RECENT: RefCell<VecDeque<(bool, Arc<Analysis>)>> = RefCell::default());
        self.analysis.clone().unwrap_or_else(|| {
            RECENT.with_borrow_mut(|recent| {
                let is_it = |(is_live, known): &&(bool, Arc<Analysis>)| {
                    *is_live == self.is_live && Arc::ptr_eq(&known.trace, &self.trace)
                };
                recent
                    .iter()
                    .find(is_it)
                    .map(|(_, known)| known.clone())
                    .unwrap_or_else(|| {
                        let analysis = Arc::new(rules::analyse(self.trace.clone(), self.is_live));
                        recent.truncate(RECENT_ANALYSES - 1);
                        recent.push_front((self.is_live, analysis.clone()));
                        analysis
                    })
            })
        })
    }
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
        (tally.turns, tally.running) = (1, outline.is_running.into());
        tally.nanos = if outline.start == 0 {
            0
        } else {
            (outline.end - outline.start).into()
        };
    }
    for site in analysis.members(turn) {
        tally.add_span(site, prices);
        rules::check_span(site, |mark| {
            tally.mark(mark, 1);
            tally.orphans += u32::from(mark.rule.is_orphan());
        });
    }
    tally
}

impl Tally {
    /// Adds what one span contributes, its findings aside.
    #[inline]
    pub fn add_span(&mut self, site: NodeRef<'_>, prices: &Prices) {
        self.spans += u32::from(site.kind != Kind::Missing);
        self.tool_attempts += u32::from(site.call.is_some());
        self.tool_calls += u32::from(site.opened_call().is_some());
        self.llm_calls += u32::from(site.is_request);
        self.quarantined += u32::from(site.is_quarantined);
        if site.is_failure() {
            self.failures += 1;
            self.unrecovered += u32::from(!site.is_recovered());
        }
        let Some(bucket) = site.bucket else { return };
        let [input, output] = site.usage.tokens();
        self.naive_input_tokens += input;
        self.naive_output_tokens += output;
        if bucket == Bucket::Held {
            self.held_spans += 1;
            self.held_input_tokens += input;
            self.held_output_tokens += output;
        } else if bucket == Bucket::Counted {
            self.input_tokens += input;
            self.output_tokens += output;
            self.cached_tokens += u64::from(site.usage.cache_read);
            match prices.cost(site) {
                Some(cost) => self.nanodollars += u128::from(cost),
                None => self.unpriced += 1,
            }
        }
    }
}
