//! Two runs side by side: conversations paired, turns aligned, and the calls that only one of them made.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use similar::{Algorithm, DiffTag};

use super::transcript;
use crate::base::digest;
use crate::base::intern::Name;
use crate::conversation::{Conversation, ConversationKey, Number, Tally, Turn};
use crate::engine::Snapshot;

/// Longer conversations that have little in common would take too long to align by their words.
const ALIGNED_BY_WORDS: usize = 10_000;

/// What A has, and what B has.
pub type Sides<T> = [Option<T>; 2];

#[derive(Debug)]
pub struct TurnDiff {
    pub turns: Sides<(Number, Arc<Turn>)>,
    /// For each tool, how many more calls B made.
    pub calls: Vec<(Name, i64)>,
    /// The tools that both called, with arguments that differ.
    pub other_arguments: Vec<Name>,
    /// The calls are the same, but they answer the model's responses in another order.
    pub is_reordered: bool,
}

#[derive(Debug)]
pub struct ConversationDiff {
    pub conversations: Sides<Arc<Conversation>>,
    pub turns: Vec<TurnDiff>,
}

#[derive(Debug)]
pub struct Diff {
    pub totals: [Tally; 2],
    pub conversations: Vec<ConversationDiff>,
}

impl Diff {
    /// Conversations are paired by id, and the rest in the order in which they began.
    pub fn of(sides: [&Snapshot; 2]) -> Self {
        let [a, b] = sides.map(|side| {
            side.oldest_first()
                .into_iter()
                .filter(|conversation| conversation.key != ConversationKey::Other)
        });
        let mut unpaired = b.filter(|conversation| sides[0].get(conversation.key).is_none());
        let mut pairs: Vec<_> = a
            .map(|a| [Some(a), sides[1].get(a.key).or_else(|| unpaired.next())])
            .collect();
        pairs.extend(unpaired.map(|b| [None, Some(b)]));
        let compare = |pair: Sides<&Arc<Conversation>>| ConversationDiff {
            turns: align(pair, sides).into_iter().map(TurnDiff::of).collect(),
            conversations: pair.map(|side| side.cloned()),
        };
        Self {
            totals: sides.map(|side| side.tally.clone()),
            conversations: pairs
                .into_par_iter()
                .with_min_len(64)
                .map(compare)
                .collect(),
        }
    }
}

/// By the user's questions where one side has more turns, else by ordinal or position.
fn align(
    pair: Sides<&Arc<Conversation>>,
    sides: [&Snapshot; 2],
) -> Vec<Sides<(Number, Arc<Turn>)>> {
    let entries = pair.map(|side| {
        side.map(|conversation| conversation.timeline())
            .unwrap_or_default()
    });
    let turns = entries.map(|entries| {
        entries
            .into_iter()
            .filter_map(|entry| Some((entry.number, entry.turn?)))
            .collect::<Vec<_>>()
    });
    let by_words = turns[0].len() != turns[1].len()
        && turns
            .iter()
            .all(|turns| (1..ALIGNED_BY_WORDS).contains(&turns.len()));
    let [a, b] = [0, 1].map(|side| {
        let first = turns[side].first().map_or(0, |(number, _)| number.value());
        let key = |(number, turn): &(Number, Arc<Turn>)| {
            let question = by_words
                .then(|| transcript::question(turn, &sides[side].store))
                .flatten();
            question.map_or(number.value().saturating_sub(first).into(), digest)
        };
        turns[side].iter().map(key).collect::<Vec<_>>()
    });
    let mut aligned = Vec::new();
    for (tag, mut left, mut right) in similar::capture_diff_slices(Algorithm::Patience, &a, &b)
        .iter()
        .map(|op| op.as_tag_tuple())
    {
        let length = if tag == DiffTag::Equal {
            left.len()
        } else {
            left.len().max(right.len())
        };
        aligned.extend((0..length).map(|_| {
            [
                left.next().map(|at| turns[0][at].clone()),
                right.next().map(|at| turns[1][at].clone()),
            ]
        }));
    }
    aligned
}

impl TurnDiff {
    fn of(turns: Sides<(Number, Arc<Turn>)>) -> Self {
        // Each side's sets, and in each the calls as their tool and the digest of their arguments.
        let sets = turns.each_ref().map(|side| {
            let Some((_, turn)) = side else {
                return Vec::new();
            };
            let analysis = turn.analysis();
            let calls_of = |set| {
                analysis
                    .calls_in(set)
                    .iter()
                    .map(|call| (call.tool, analysis.site(call.node).fingerprint))
            };
            analysis
                .sets(turn.index)
                .iter()
                .map(|set| calls_of(set).collect::<Vec<_>>())
                .collect()
        });
        let mut by_tool: BTreeMap<Name, [Vec<u64>; 2]> = BTreeMap::new();
        for (side, sets) in sets.iter().enumerate() {
            sets.iter().flatten().for_each(|(tool, arguments)| {
                by_tool.entry(*tool).or_default()[side].push(*arguments)
            });
        }
        let mut diff = Self {
            turns,
            calls: Vec::new(),
            other_arguments: Vec::new(),
            is_reordered: false,
        };
        for (tool, [mut a, mut b]) in by_tool {
            a.sort_unstable();
            b.sort_unstable();
            if a.len() != b.len() {
                diff.calls.push((tool, b.len() as i64 - a.len() as i64));
            } else if a != b && a[0] != 0 && b[0] != 0 {
                diff.other_arguments.push(tool);
            }
        }
        // Within a set the calls are sorted by tool, unless the emitter gave them an order.
        let [a, b] = sets.each_ref().map(|sets| {
            sets.iter()
                .map(|set| set.iter().map(|(tool, _)| *tool).collect::<Vec<_>>())
        });
        diff.is_reordered = diff.calls.is_empty() && !a.eq(b);
        diff
    }
}
