//! The name under which a model's requests are counted.
//!
//! A request asks for `gpt-4.1`, and its response says `gpt-4.1-2025-04-14`. One that fails has no response, and
//! would otherwise be of another model than those that succeed.

use foldhash::{HashMap, HashSet};

use crate::base::intern::Name;
use crate::dialect::{ClassFacts, Flags};
use crate::engine::Snapshot;
use crate::trace::NodeRef;

/// For each name that requests asked for, the model that answered most of them.
#[derive(Clone, Debug, Default)]
pub struct ModelNames(HashMap<&'static str, &'static str>);

impl ModelNames {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut answers: HashMap<(&str, &str), u64> = HashMap::default();
        let mut seen = HashSet::default();
        let turns = snapshot.newest_first().flat_map(|each| &each.turns);
        for turn in turns.filter(|turn| seen.insert(turn.trace.id)) {
            for class in turn.trace.spans().map(|span| span.class()) {
                if class.kind.is_model()
                    && !class.is(Flags::FAILED)
                    && let Some(model) = class.model
                {
                    *answers
                        .entry((asked_for(class), model.as_str()))
                        .or_default() += 1;
                }
            }
        }
        // Of the pairs with one key, the last and so the commonest stays.
        let mut answers: Vec<_> = answers.into_iter().collect();
        answers.sort_unstable_by_key(|(names, count)| (*count, *names));
        Self(answers.into_iter().map(|(names, _)| names).collect())
    }

    /// `None` for a span that is no model's, or that names none.
    pub fn of_span(&self, node: NodeRef<'_>) -> Option<&'static str> {
        if !node.kind.is_model() {
            return None;
        }
        let stacked_in = || node.above().filter(|above| above.kind == node.kind);
        let own = node
            .class
            .model
            .or_else(|| stacked_in()?.class.model)?
            .as_str();
        match self.0.get(own) {
            Some(answering) if node.usage.is_zero() => Some(answering),
            _ => Some(own),
        }
    }
}

/// The model's name as the request gave it or, if that was not recorded, most likely did.
pub(super) fn asked_for(class: &ClassFacts) -> &'static str {
    match class.requested_model {
        Some(name) => name.as_str(),
        None => undated(class.model.map_or("", Name::as_str)),
    }
}

/// Without a date at its end: `-2025-04-14` or `-20250414`.
pub fn undated(model: &str) -> &str {
    let is_date = |rest: &str| {
        let is_part_of_date = |byte: u8| byte.is_ascii_digit() || byte == b'-';
        matches!(rest.len(), 9 | 11) && rest.bytes().all(is_part_of_date)
    };
    let mut starts = model.match_indices("-20").map(|(at, _)| at);
    match starts.find(|at| is_date(&model[*at..])) {
        Some(at) => &model[..at],
        None => model,
    }
}
