//! The figures of the explorer's charts: what was spent over time, and what fills a conversation's prompts.

use foldhash::HashMap;

use super::prompt::{Context, ContextFilling, ContextPart};
use crate::base::Nanos;
use crate::conversation::{Entry, Number, Tally};
use crate::engine::Snapshot;
use crate::ingest::source::Store;
use crate::trace::NodeId;

/// The time from the first turn to the last is cut into so many slices.
const SLICES: usize = 4096;
/// So many tools have a band of their own.
pub const TOOL_BANDS: usize = 3;
/// The prompts are those of so many turns on either side of the selected one.
const TURNS_AROUND: usize = 50;

/// In billionths of a dollar or, if nothing has a price, in tokens.
#[derive(Clone, Debug)]
pub struct Spending {
    pub is_priced: bool,
    /// The starts of the first and the last turn.
    pub from: Nanos,
    pub to: Nanos,
    slices: Vec<u128>,
}

impl Spending {
    /// `None` unless the turns start at several times.
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        let turns = || {
            let all = snapshot.newest_first().flat_map(|one| &one.turns);
            all.filter(|turn| turn.start != 0)
        };
        let from = turns().map(|turn| turn.start).min()?;
        let to = turns().map(|turn| turn.start).max()?;
        if from == to || snapshot.tally.tokens() == 0 {
            return None;
        }
        let is_priced = snapshot.tally.nanodollars > 0;
        let mut slices = vec![0; SLICES];
        let slice_length = (to - from) / SLICES as u64 + 1;
        for turn in turns() {
            let tally = turn.tally();
            slices[((turn.start - from) / slice_length) as usize] += if is_priced {
                tally.nanodollars
            } else {
                tally.tokens().into()
            };
        }
        Some(Self {
            is_priced,
            from,
            to,
            slices,
        })
    }

    /// The sums of so many equal periods, at least one.
    pub fn in_periods(&self, periods: usize) -> Vec<u128> {
        let mut sums = vec![0; periods.max(1)];
        for (at, spent) in self.slices.iter().enumerate() {
            sums[at * periods / SLICES] += spent;
        }
        sums
    }
}

/// The input and output tokens that another span has too.
pub fn repeated_tokens(tally: &Tally) -> [u64; 2] {
    [
        tally.naive_input_tokens - tally.input_tokens - tally.held_input_tokens,
        tally.naive_output_tokens - tally.output_tokens - tally.held_output_tokens,
    ]
}

/// A kind of thing in a prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Band {
    Of(ContextPart),
    /// The results of the tools that have no band of their own.
    OtherResults,
}

pub struct PromptSize {
    pub turn: Number,
    pub tokens: u64,
    /// One for each band.
    pub parts: Vec<u64>,
}

/// What fills the prompts of a conversation, request by request.
pub struct Prompts {
    /// What stays the same comes first, and then the results, the largest first.
    pub bands: Vec<Band>,
    pub sizes: Vec<PromptSize>,
    /// The last request up to the selected place.
    pub selected: usize,
}

impl Prompts {
    /// Around a span of the entry `at`, or with no span around that whole entry.
    pub fn around(timeline: &[Entry], at: usize, node: Option<NodeId>, store: &Store) -> Self {
        let mut fillings = Vec::new();
        let mut selected = 0;
        let first = at.saturating_sub(TURNS_AROUND).min(timeline.len());
        let mut context = Context::after(&timeline[..first], store);
        let entries = timeline.iter().enumerate().take(at + TURNS_AROUND);
        for (position, entry) in entries.skip(first) {
            let Some(turn) = &entry.turn else { continue };
            for filling in context.add(turn, store) {
                let is_reached = node.is_none_or(|node| filling.node <= node);
                if position < at || position == at && is_reached {
                    selected = fillings.len();
                }
                fillings.push((entry.number, filling));
            }
        }
        let bands = bands(fillings.iter().map(|(_, filling)| filling));
        let sizes = fillings.iter().map(|(turn, filling)| PromptSize {
            turn: *turn,
            tokens: filling.tokens,
            parts: by_band(filling, &bands),
        });
        Self {
            sizes: sizes.collect(),
            bands,
            selected,
        }
    }
}

fn bands<'f>(fillings: impl Iterator<Item = &'f ContextFilling>) -> Vec<Band> {
    let mut peaks: HashMap<&ContextPart, u64> = HashMap::default();
    for (source, tokens) in fillings.flat_map(|filling| &filling.parts) {
        let peak = peaks.entry(source).or_default();
        *peak = (*peak).max(*tokens);
    }
    let standing = [
        ContextPart::Unlogged,
        ContextPart::Unknown,
        ContextPart::System,
        ContextPart::Tools,
        ContextPart::History,
    ];
    let present = standing
        .into_iter()
        .filter(|source| peaks.contains_key(source));
    let mut bands: Vec<_> = present.map(Band::Of).collect();

    let mut results: Vec<_> = peaks.into_iter().collect();
    results.retain(|(source, _)| matches!(source, ContextPart::Results(_)));
    results.sort_by_key(|&(source, peak)| (std::cmp::Reverse(peak), source));
    for (source, _) in results.iter().take(TOOL_BANDS) {
        bands.push(Band::Of(ContextPart::clone(source)));
    }
    if results.len() > TOOL_BANDS {
        bands.push(Band::OtherResults);
    }
    bands
}

fn by_band(filling: &ContextFilling, bands: &[Band]) -> Vec<u64> {
    let mut parts = vec![0; bands.len()];
    for (source, tokens) in &filling.parts {
        let own = bands
            .iter()
            .position(|band| matches!(band, Band::Of(of) if of == source));
        parts[own.unwrap_or(bands.len() - 1)] += tokens;
    }
    parts
}
