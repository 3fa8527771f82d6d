//! Which conversation of B is which of A.
//!
//! A wrong pair misleads more than a missing one, so order alone pairs only what nothing else tells apart.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::Sides;
use crate::answer::transcript;
use crate::base::digest;
use crate::conversation::{Conversation, ConversationKey};
use crate::engine::Snapshot;
use crate::ingest::source::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PairedBy {
    Id,
    Questions,
    /// They are the only ones; or no question was captured, and both sides have as many.
    Order,
}

/// A conversation that stayed unpaired is a pair with one side.
#[derive(Clone, Debug)]
pub struct ConversationPair {
    pub conversations: Sides<Option<Arc<Conversation>>>,
    pub by: Option<PairedBy>,
}

impl ConversationPair {
    pub fn span_count(&self) -> usize {
        let sides = self.conversations.a.iter().chain(&self.conversations.b);
        sides.map(|side| side.tally.spans as usize).sum()
    }

    /// How much worse B is: in lasting failures, then in cost, then in tokens. `None` with one side.
    pub(super) fn harm(&self) -> Option<[i128; 3]> {
        let a = &self.conversations.a.as_ref()?.tally;
        let b = &self.conversations.b.as_ref()?.tally;
        Some([
            i128::from(b.unrecovered) - i128::from(a.unrecovered),
            b.nanodollars.cast_signed() - a.nanodollars.cast_signed(),
            i128::from(b.tokens()) - i128::from(a.tokens()),
        ])
    }
}

/// So many pairs by id are checked against their first questions.
const SAMPLE: usize = 32;

/// A conversation that has no partner yet.
struct Unpaired<'s> {
    conversation: &'s Arc<Conversation>,
    /// The digest of each. They are read only if its id finds no partner, or ids are in doubt.
    questions: Vec<u64>,
}

struct Pairing<'s> {
    /// The oldest first.
    candidates: Sides<Vec<Unpaired<'s>>>,
    pairs: Vec<ConversationPair>,
}

pub fn pair(snapshots: Sides<&Snapshot>) -> Vec<ConversationPair> {
    let mut pairing = Pairing {
        candidates: snapshots.map(candidates),
        pairs: Vec::new(),
    };
    let is_one_each = pairing.candidates.a.len() == 1 && pairing.candidates.b.len() == 1;
    let id = |each: &Unpaired<'_>| Some(digest(each.conversation.key));
    if pairing.ids_name_cases(snapshots) {
        pairing.join(PairedBy::Id, id);
    }
    read_questions(&mut pairing.candidates.a, &snapshots.a.store);
    read_questions(&mut pairing.candidates.b, &snapshots.b.store);
    pairing.join(PairedBy::Id, |each| {
        Some(digest((each.conversation.key, each.questions.first())))
    });
    pairing.join(PairedBy::Questions, |each| {
        (!each.questions.is_empty()).then(|| digest(&each.questions))
    });
    // A case may take another course after its opening.
    pairing.join(PairedBy::Questions, |each| each.questions.first().copied());
    // Neither question is asked on the other side, so the case was reworded.
    pairing.join(PairedBy::Id, id);
    let is_silent = |each: &Unpaired<'_>| each.questions.is_empty();
    let silent = pairing
        .candidates
        .as_ref()
        .map(|side| side.iter().filter(|each| is_silent(each)).count());
    if is_one_each || silent.a == silent.b {
        pairing.join(PairedBy::Order, |each| {
            (is_one_each || is_silent(each)).then_some(0)
        });
    }
    pairing.finish()
}

fn candidates(snapshot: &Snapshot) -> Vec<Unpaired<'_>> {
    let mut conversations = snapshot.oldest_first();
    conversations.retain(|conversation| conversation.key != ConversationKey::Other);
    let candidate = |conversation| Unpaired {
        conversation,
        questions: Vec::new(),
    };
    conversations.into_iter().map(candidate).collect()
}

fn read_questions(candidates: &mut [Unpaired<'_>], store: &Store) {
    candidates.par_iter_mut().for_each(|candidate| {
        let all = questions(candidate.conversation, store);
        candidate.questions = all.map(|question| digest(question.trim())).collect();
    });
}

/// Those of its turns, up to the first that has none.
pub fn questions(conversation: &Conversation, store: &Store) -> impl Iterator<Item = String> {
    let turns = conversation.turns.iter();
    turns.map_while(|turn| transcript::question(turn, store))
}

impl Pairing<'_> {
    /// Whether equal ids have equal first questions, in a sample. Ids that only count the cases shift
    /// when one is dropped, so the sample runs back from the last.
    fn ids_name_cases(&self, snapshots: Sides<&Snapshot>) -> bool {
        let Sides { a, b } = &self.candidates;
        let of_b: HashMap<_, _> = b
            .iter()
            .map(|each| (each.conversation.key, each.conversation))
            .collect();
        let shared: Vec<_> = a
            .iter()
            .filter_map(|each| Some([each.conversation, *of_b.get(&each.conversation.key)?]))
            .collect();
        let step = shared.len().div_ceil(SAMPLE).max(1);
        shared.into_iter().rev().step_by(step).all(|pair| {
            let sides = Sides::from(pair).zip(snapshots);
            let first = sides.map(|(own, snapshot)| questions(own, &snapshot.store).next());
            first
                .a
                .zip(first.b)
                .is_none_or(|(a, b)| a.trim() == b.trim())
        })
    }

    /// Pairs the candidates that have equal keys. Where several have one key, they go in order.
    fn join(&mut self, by: PairedBy, key_of: impl Fn(&Unpaired<'_>) -> Option<u64>) {
        let Sides { a, b } = &mut self.candidates;
        let mut waiting: HashMap<u64, VecDeque<usize>> = HashMap::default();
        for (position, candidate) in b.iter().enumerate() {
            if let Some(key) = key_of(candidate) {
                waiting.entry(key).or_default().push_back(position);
            }
        }
        let mut others: Vec<_> = b.drain(..).map(Some).collect();
        for own in std::mem::take(a) {
            let position = key_of(&own).and_then(|key| waiting.get_mut(&key)?.pop_front());
            match position.and_then(|position| others[position].take()) {
                Some(other) => self.pairs.push(ConversationPair {
                    conversations: Sides { a: own, b: other }
                        .map(|side| Some(side.conversation.clone())),
                    by: Some(by),
                }),
                None => a.push(own),
            }
        }
        b.extend(others.into_iter().flatten());
    }

    fn finish(mut self) -> Vec<ConversationPair> {
        let alone = |a, b| ConversationPair {
            conversations: Sides { a, b },
            by: None,
        };
        for candidate in self.candidates.a {
            self.pairs
                .push(alone(Some(candidate.conversation.clone()), None));
        }
        for candidate in self.candidates.b {
            self.pairs
                .push(alone(None, Some(candidate.conversation.clone())));
        }
        self.pairs
    }
}
