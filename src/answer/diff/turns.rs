//! The turns of a pair: which is which, and what differs in each.

use std::collections::BTreeMap;
use std::iter::repeat_n;

use serde::{Serialize, Serializer};
use similar::Algorithm;

use super::{ConversationPair, FindingChange, Sides};
use crate::answer::{Disclosure, Totals, WholeTurn, transcript};
use crate::base::digest;
use crate::conversation::Number;
use crate::ingest::source::Store;

/// Longer conversations that have little in common would take too long to align by their questions.
const ALIGNED_BY_QUESTIONS: usize = 10_000;

#[derive(Clone, Debug, Serialize)]
pub struct TurnDiff {
    #[serde(flatten)]
    pub turns: Sides<Option<TurnSide>>,
    /// A tool for each call that only B made, sorted.
    pub added: Vec<&'static str>,
    /// The same for A.
    pub removed: Vec<&'static str>,
    /// The tools that both called as often, with arguments that differ.
    pub other_arguments: Vec<&'static str>,
    /// The calls are the same, but they answer the model's responses in another order.
    #[serde(rename = "reordered")]
    pub is_reordered: bool,
    #[serde(skip)]
    pub findings: Vec<FindingChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TurnSide {
    #[serde(serialize_with = "by_value")]
    pub number: Number,
    pub duration_ms: f64,
    pub totals: Totals,
}

fn by_value<S: Serializer>(number: &Number, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u32(number.value())
}

/// A call's tool, and the digest of its arguments, which is 0 if they were not captured.
type CallSignature = (&'static str, u64);

pub fn compare(
    pair: &ConversationPair,
    stores: Sides<&Store>,
    disclosure: Disclosure,
) -> Vec<TurnDiff> {
    let turns = pair
        .conversations
        .as_ref()
        .map(|side| side.as_ref().map(WholeTurn::all_of).unwrap_or_default());
    let aligned = align(turns.as_ref().map(Vec::as_slice), stores).into_iter();
    aligned
        .map(|turns| TurnDiff::of(turns, disclosure))
        .collect()
}

/// By the user's questions where one side has more turns, else by ordinal or position.
fn align<'t>(
    turns: Sides<&'t [WholeTurn]>,
    stores: Sides<&Store>,
) -> Vec<Sides<Option<&'t WholeTurn>>> {
    let is_by_questions = turns.a.len() != turns.b.len()
        && [turns.a, turns.b]
            .iter()
            .all(|side| (1..ALIGNED_BY_QUESTIONS).contains(&side.len()));
    let keys = turns.zip(stores).map(|(turns, store)| {
        let first = turns.first().map_or(0, |turn| turn.number().value());
        let key = |turn: &WholeTurn| {
            if is_by_questions
                && let Some(part) = turn.parts().next()
                && let Some(question) = transcript::question(part, store)
            {
                return digest(question);
            }
            turn.number().value().saturating_sub(first).into()
        };
        turns.iter().map(key).collect::<Vec<_>>()
    });
    let mut aligned = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Patience, &keys.a, &keys.b) {
        let a = &turns.a[operation.old_range()];
        let b = &turns.b[operation.new_range()];
        aligned.extend((0..a.len().max(b.len())).map(|at| Sides {
            a: a.get(at),
            b: b.get(at),
        }));
    }
    aligned
}

impl TurnDiff {
    fn of(turns: Sides<Option<&WholeTurn>>, disclosure: Disclosure) -> Self {
        let sides = turns.map(|turn| turn.map(TurnSide::of));
        let findings = match (&sides.a, &sides.b) {
            (Some(a), Some(b)) => {
                FindingChange::between(Sides { a, b }.map(|side| &side.totals.tally))
            }
            _ => Vec::new(),
        };
        let mut diff = Self {
            findings,
            turns: sides,
            added: Vec::new(),
            removed: Vec::new(),
            other_arguments: Vec::new(),
            is_reordered: false,
        };
        let sets = turns.map(|turn| {
            turn.map(|turn| sets_of(turn, disclosure))
                .unwrap_or_default()
        });
        if sets.a != sets.b {
            diff.compare_calls(&sets);
        }
        diff
    }

    fn compare_calls(&mut self, sets: &Sides<Vec<Vec<CallSignature>>>) {
        let mut by_tool: BTreeMap<_, Sides<Vec<u64>>> = BTreeMap::new();
        for (tool, arguments) in sets.a.iter().flatten() {
            by_tool.entry(*tool).or_default().a.push(*arguments);
        }
        for (tool, arguments) in sets.b.iter().flatten() {
            by_tool.entry(*tool).or_default().b.push(*arguments);
        }
        for (tool, Sides { mut a, mut b }) in by_tool {
            self.added
                .extend(repeat_n(tool, b.len().saturating_sub(a.len())));
            self.removed
                .extend(repeat_n(tool, a.len().saturating_sub(b.len())));
            a.sort_unstable();
            b.sort_unstable();
            let are_captured = !a.contains(&0) && !b.contains(&0);
            if a.len() == b.len() && are_captured && a != b {
                self.other_arguments.push(tool);
            }
        }
        // Within a set the calls are sorted by tool, unless the emitter gave them an order.
        let rounds = sets.as_ref().map(|sets| {
            let tools = |set: &Vec<CallSignature>| set.iter().map(|(tool, _)| *tool).collect();
            sets.iter().map(tools).collect::<Vec<Vec<_>>>()
        });
        self.is_reordered =
            self.added.is_empty() && self.removed.is_empty() && rounds.a != rounds.b;
    }
}

impl TurnSide {
    fn of(turn: &WholeTurn) -> Self {
        let totals = turn.totals();
        Self {
            number: turn.number(),
            duration_ms: totals.duration_ms(),
            totals,
        }
    }
}

fn sets_of(turn: &WholeTurn, disclosure: Disclosure) -> Vec<Vec<CallSignature>> {
    let mut sets = Vec::new();
    for set in turn.sets(disclosure) {
        let calls = set.calls.iter().map(|call| {
            let arguments = call.spans.as_ref().map_or(0, |spans| spans.arguments);
            (call.tool.unwrap_or("a tool"), arguments)
        });
        sets.push(calls.collect());
    }
    sets
}
