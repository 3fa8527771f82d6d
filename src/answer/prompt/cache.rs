//! Whether a request missed the provider's prompt cache, and why.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::Serialize;

use super::difference::has_history;
use super::{Difference, Request};
use crate::answer::content::{self, Content, Growth};
use crate::answer::place::Place;
use crate::answer::thresholds::Thresholds;
use crate::base::intern::Name;
use crate::base::{Nanos, SECOND};
use crate::dialect::Usage;
use crate::ingest::source::{Gone, Locator, Store};
use crate::trace::NodeRef;

/// Providers cache in blocks, so up to this much of a prompt's end is never cached.
const BLOCK_TOKENS: u32 = 256;
/// Titles, guards and routers come between a thread's requests, so a few are tried.
const CANDIDATES: usize = 4;
/// A prompt that shrinks below this share of the one before was compacted on purpose.
const COMPACTED: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum MissCause {
    SystemPrompt,
    Tools,
    History,
    Model,
    Expired,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Miss {
    pub cause: MissCause,
    /// How many more should have come from the cache.
    pub tokens: u32,
    /// The request whose prompt it should have reused.
    pub earlier: Place,
    pub earlier_model: Option<Name>,
    pub pause: Nanos,
    /// How long the earlier prompt stayed in the cache, at least.
    pub lifetime: Nanos,
    pub difference: Option<Difference>,
    /// Whether both prompts were captured. Otherwise only the counts speak.
    pub is_compared: bool,
}

/// Decodes requests, and keeps the latest few: each is compared with several others, and then they with it.
pub struct Prompts<'s> {
    store: &'s Store,
    latest: VecDeque<(Locator, Rc<Content>)>,
}

impl<'s> Prompts<'s> {
    pub fn new(store: &'s Store) -> Self {
        Self {
            store,
            latest: VecDeque::new(),
        }
    }

    pub(super) fn of(&mut self, request: NodeRef<'_>) -> Result<Rc<Content>, Gone> {
        let locator = request.span().locator;
        if let Some((_, known)) = self.latest.iter().find(|(own, _)| *own == locator) {
            return Ok(known.clone());
        }
        let content = Rc::new(Content::of(request, self.store)?);
        self.latest.truncate(CANDIDATES);
        self.latest.push_front((locator, content.clone()));
        Ok(content)
    }
}

enum PromptComparison {
    Intact,
    Changed(Difference),
    Unrelated,
    NotCaptured,
}

/// How many tokens of its prompt a request left in the cache.
fn stored(request: &Request) -> u32 {
    let usage = request.usage;
    // Where writes are explicit, only what was written can be read.
    match usage.cache_write {
        0 => usage.input,
        written => usage.cache_read.saturating_add(written),
    }
}

/// The earlier requests of the thread whose prompts this one did not find in the cache, the latest
/// first, each with how many tokens it paid for again.
fn candidates<'r>(
    earlier: &'r [&'r Request],
    request: &'r Request,
    minimum: u32,
) -> impl Iterator<Item = (&'r Request, u32)> {
    let Usage {
        input, cache_read, ..
    } = request.usage;
    let could_serve = move |before: &&Request| {
        let is_compacted = f64::from(input) < COMPACTED * f64::from(before.usage.input);
        stored(before).min(input) >= minimum && !is_compacted && before.end <= request.start
    };
    let recent = earlier.iter().copied().rev().take(CANDIDATES);
    recent
        .filter(could_serve)
        .take_while(move |before| stored(before).saturating_sub(cache_read) > BLOCK_TOKENS)
        .map(move |before| (before, stored(before).min(input).saturating_sub(cache_read)))
        .filter(|(_, tokens)| *tokens > 0)
}

/// The setting, or an hour if the pause is longer than that and the last write asked for an hour.
fn lifetime(earlier: &[&Request], pause: Nanos, thresholds: &Thresholds) -> Nanos {
    const HOUR: Nanos = 3600 * SECOND;
    let usual = thresholds.cache_lifetime();
    let is_for_an_hour = || {
        let mut recent = earlier.iter().rev().take(CANDIDATES);
        let writer = recent.find(|request| request.usage.cache_write > 0);
        writer.is_some_and(|writer| writer.place.look(|node| node.billing().cache_write_1h > 0))
    };
    if pause > usual && is_for_an_hour() {
        usual.max(HOUR)
    } else {
        usual
    }
}

/// Whether the counts alone leave room for a miss. This reads nothing.
pub fn could_miss(earlier: &[&Request], request: &Request, minimum: u32) -> bool {
    candidates(earlier, request, minimum).next().is_some()
}

/// `earlier` are the thread's requests with usage before this one, and `minimum` is the smallest
/// prompt that the model caches.
pub fn find_miss(
    earlier: &[&Request],
    request: &Request,
    minimum: u32,
    thresholds: &Thresholds,
    prompts: &mut Prompts<'_>,
) -> Result<Option<Miss>, Gone> {
    for (before, tokens) in candidates(earlier, request, minimum) {
        let pause = request.start - before.end;
        let lifetime = lifetime(earlier, pause, thresholds);
        let is_same_model = before.class.model == request.class.model;
        let comparison = compare(&before.place, &request.place, prompts)?;
        let is_compared = !matches!(comparison, PromptComparison::NotCaptured);
        let (cause, difference) = match comparison {
            PromptComparison::Unrelated => continue,
            PromptComparison::NotCaptured if request.usage.input < before.usage.input => continue,
            PromptComparison::Changed(_) if !is_same_model => continue,
            // After the lifetime, an unchanged prompt would have missed too.
            PromptComparison::Changed(difference) if pause <= lifetime => {
                (cause_of(&difference), Some(difference))
            }
            _ if tokens <= BLOCK_TOKENS => return Ok(None),
            _ if !is_same_model => (MissCause::Model, None),
            _ if pause > lifetime => (MissCause::Expired, None),
            _ if tokens > request.usage.cache_read => (MissCause::Unknown, None),
            _ => return Ok(None),
        };
        return Ok(Some(Miss {
            cause,
            tokens,
            earlier: before.place.clone(),
            earlier_model: before.class.model,
            pause,
            lifetime,
            difference,
            is_compared,
        }));
    }
    Ok(None)
}

fn cause_of(difference: &Difference) -> MissCause {
    match difference {
        Difference::System(_) => MissCause::SystemPrompt,
        Difference::Tools(_) => MissCause::Tools,
        Difference::History { .. } => MissCause::History,
    }
}

fn compare(
    earlier: &Place,
    later: &Place,
    prompts: &mut Prompts<'_>,
) -> Result<PromptComparison, Gone> {
    let analyses = [earlier, later].map(|place| place.turn.analysis());
    let (earlier, later) = (analyses[0].node(earlier.node), analyses[1].node(later.node));
    match content::growth(earlier, later, prompts.store)? {
        Growth::Appended => return Ok(PromptComparison::Intact),
        Growth::NoContent => return Ok(PromptComparison::NotCaptured),
        Growth::Unproven => {}
    }
    let later = prompts.of(later)?;
    if later.input.is_empty() || later.is_only_new {
        return Ok(PromptComparison::NotCaptured);
    }
    let earlier = prompts.of(earlier)?;
    if earlier.input.is_empty() {
        return Ok(PromptComparison::NotCaptured);
    }
    Ok(match Difference::between(&earlier, &later) {
        Some(found) if found.is_revision(&earlier, &later) => PromptComparison::Changed(found),
        Some(_) => PromptComparison::Unrelated,
        None if has_history(&later) || earlier.input == later.input => PromptComparison::Intact,
        // With its system prompt it is whole, and begins anew. Without, it is only the new part.
        None if later.system().is_empty() => PromptComparison::NotCaptured,
        None => PromptComparison::Unrelated,
    })
}
