//! What differs between a request and the one before it, and what that did to the cache.

use super::{Difference, Miss, MissCause, Prompts, Request, find_miss};
use crate::answer::content::Message;
use crate::answer::place::Place;
use crate::answer::thresholds::Thresholds;
use crate::base::units::{duration, plural, short_count};
use crate::conversation::Conversation;
use crate::ingest::source::{Gone, Store};

/// The request before is looked for in so many earlier turns.
const TURNS_BACK: usize = 16;

#[derive(Clone, Debug)]
pub struct Changes {
    pub earlier: Place,
    /// Where the prompt leaves the earlier one, if it does more than add to it.
    pub difference: Option<Difference>,
    /// The messages since the model's last answer.
    pub added: Vec<Message>,
    pub miss: Option<Miss>,
    /// All that in a sentence.
    pub summary: String,
}

impl Changes {
    /// `None` for the first request of a thread, and for a span that is no request.
    pub fn of(
        conversation: &Conversation,
        place: &Place,
        store: &Store,
        thresholds: &Thresholds,
    ) -> Result<Option<Self>, Gone> {
        let turns = conversation.turns.range(..place.turn.clone());
        let mut turns: Vec<_> = turns.rev().take(TURNS_BACK).collect();
        turns.reverse();
        turns.push(&place.turn);
        let requests: Vec<_> = turns.into_iter().flat_map(Request::all_of).collect();
        let is_it =
            |other: &Request| other.place.turn == place.turn && other.place.node == place.node;
        let Some(at) = requests.iter().position(is_it) else {
            return Ok(None);
        };
        let request = &requests[at];
        let mut earlier: Vec<_> = requests[..at].iter().collect();
        earlier.retain(|other| other.thread == request.thread);
        let Some(&last) = earlier.last() else {
            return Ok(None);
        };
        earlier.retain(|other| other.usage.input > 0);
        let minimum = thresholds.cache_min_tokens;
        let prompts = &mut Prompts::new(store);
        let mut miss = find_miss(&earlier, request, minimum, thresholds, prompts)?;
        let has_cache_counts =
            conversation.tally.cached_tokens > 0 || request.usage.cache_write > 0;
        // With no cache counts at all, only a changed prompt is a sure sign.
        miss.take_if(|miss| !has_cache_counts && miss.difference.is_none());
        let before = miss.as_ref().map_or(&last.place, |miss| &miss.earlier);
        let old = before.look(|node| prompts.of(node))?;
        let new = place.look(|node| prompts.of(node))?;
        let mut changes = Self {
            earlier: before.clone(),
            difference: Difference::between(&old, &new),
            added: new.new_input().to_vec(),
            miss,
            summary: String::new(),
        };
        changes.summary = changes.describe(request, !new.input.is_empty());
        Ok(Some(changes))
    }

    fn describe(&self, request: &Request, is_captured: bool) -> String {
        let prompt = match &self.difference {
            Some(difference) => format!(
                "The prompt differs from the last request's at {}",
                difference.position()
            ),
            None if is_captured => format!(
                "The prompt adds {} to the last request's",
                plural(self.added.len(), "message")
            ),
            None => "The prompt was not captured".into(),
        };
        let Some(miss) = &self.miss else {
            return match request.usage.cache_read {
                0 => format!("{prompt}."),
                cached => format!(
                    "{prompt}, and {} of its {} tokens came from the cache.",
                    short_count(cached.into()),
                    short_count(request.usage.input.into())
                ),
            };
        };
        let missed = format!(
            "{} tokens missed the cache",
            short_count(miss.tokens.into())
        );
        match miss.cause {
            MissCause::SystemPrompt | MissCause::Tools | MissCause::History => {
                format!("{prompt}, so {missed}.")
            }
            MissCause::Model => format!("{prompt}. It went to another model, so {missed}."),
            MissCause::Expired => format!(
                "{prompt}. It came {} later, so {missed}.",
                duration(miss.pause)
            ),
            MissCause::Unknown => format!("{prompt}. {missed}, and nothing in the trace says why."),
        }
    }
}
