//! What is wrong with the agent.
//!
//! Each turn is read once into what was *observed* in it. Each kind of problem, in a file of its own,
//! then looks over the observations of the whole input. A *problem* is one cause; its *occurrences*
//! are the spans at which it shows. A false alarm costs more than a miss, so blips are left out.

mod bursts;
mod cache_miss;
mod executions;
mod grading;
mod large_result;
mod loops;
mod low_score;
mod model_failure;
mod observed;
mod output_retry;
mod output_truncated;
mod problem;
mod purpose;
mod scene;
mod separator;
mod shell;
mod slow_tool;
mod tool_failure;
mod wording;

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use observed::Observed;
pub(super) use output_retry::complaint_about_output;
pub use problem::{Problem, ProblemKind};
use scene::Scene;

use super::Disclosure;
pub use super::prompt::MissCause;
pub use super::thresholds::Thresholds;
use crate::conversation::{Conversation, ConversationKey, Prices, Turn, TurnKey};
use crate::engine::Snapshot;

const KINDS: [fn(&Scene<'_>) -> Vec<Problem>; 9] = [
    tool_failure::find,
    model_failure::find,
    cache_miss::find,
    large_result::find,
    loops::find,
    slow_tool::find,
    output_retry::find,
    output_truncated::find,
    low_score::find,
];

#[derive(Clone, Debug, Default)]
pub struct Problems {
    /// The costliest first.
    pub problems: Vec<Problem>,
    /// How many turns have records that could not be read again.
    pub unread: usize,
}

/// Finds problems, and remembers what it has read for the next snapshot.
#[derive(Clone)]
pub struct Triage {
    thresholds: Thresholds,
    prices: Prices,
    has_content: bool,
    known: HashMap<TurnKey, Arc<Observed>>,
}

impl Triage {
    pub fn new(thresholds: Thresholds, prices: Prices) -> Self {
        Self {
            thresholds,
            prices,
            has_content: true,
            known: HashMap::default(),
        }
    }

    /// The problems then quote no message, argument or result.
    pub fn without_content(self) -> Self {
        Self {
            has_content: false,
            ..self
        }
    }

    pub fn of(&mut self, snapshot: &Snapshot) -> Problems {
        let observe = |turn: &Arc<Turn>| match self.known.get(&turn.key()) {
            Some(known) if Arc::ptr_eq(&known.turn, turn) => known.clone(),
            _ => Arc::new(Observed::of(turn, &snapshot.store, &self.thresholds)),
        };
        let of_conversation = |conversation: &Arc<Conversation>| -> Vec<_> {
            let turns: Vec<_> = conversation.turns.iter().collect();
            turns
                .into_par_iter()
                .with_min_len(16)
                .map(observe)
                .collect()
        };
        let mut conversations = snapshot.oldest_first();
        conversations.retain(|conversation| conversation.key != ConversationKey::Other);
        let scene = Scene {
            conversations: conversations.into_par_iter().map(of_conversation).collect(),
            snapshot,
            thresholds: &self.thresholds,
            prices: &self.prices,
            has_content: self.has_content,
        };
        let mut problems: Vec<_> = KINDS
            .par_iter()
            .flat_map_iter(|find| find(&scene))
            .collect();
        for problem in &mut problems {
            problem.write_ids(Disclosure::with_content_if(self.has_content));
        }
        let weight = |problem: &Problem| problem.weight(&snapshot.tally);
        problems.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        let unread = scene.turns().filter(|turn| turn.is_unread).count();
        let observed = scene.conversations.into_iter().flatten();
        self.known = observed.map(|turn| (turn.turn.key(), turn)).collect();
        Problems { problems, unread }
    }
}
