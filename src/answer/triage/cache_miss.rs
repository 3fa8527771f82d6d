//! Prompts that were paid for again: one problem for each cause.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, by_frequency, grouped, median, threads};
use super::{MissCause, Problem, ProblemKind, wording};
use crate::answer::Detail;
use crate::answer::prompt::{Difference, Miss, Prompts, Request, could_miss, find_miss};
use crate::base::intern::Name;
use crate::base::text::listing;
use crate::base::units::{count, duration, plural, short_count};
use crate::dialect::{Slot, Usage, keys_for};

/// Models whose providers cache only larger prompts than the usual minimum, by a part of their names.
const MINIMUMS: [(&str, u32); 6] = [
    ("haiku-4", 4096),
    ("haiku", 2048),
    ("opus-4-5", 4096),
    ("opus-4-6", 4096),
    ("gemini-2.5-pro", 4096),
    ("gemini-3", 4096),
];
/// After so many misses in a row with one cause and one cached count, the next is taken to have it too.
const STREAK: usize = 8;

/// An instrumentation and a model.
type Reporter = (Option<Name>, Option<Name>);

fn reporter(request: &Request) -> Reporter {
    (request.class.emitter.name, request.class.model)
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let minimums = minimums(scene);
    let in_conversation = |turns| misses(scene, turns, &minimums);
    let all: Vec<_> = scene
        .conversations
        .par_iter()
        .map(Vec::as_slice)
        .flat_map_iter(in_conversation)
        .collect();
    let (thresholds, requests) = (scene.thresholds, scene.requests().count());
    let mut problems = Vec::new();
    for (cause, missed) in grouped(all, |(_, miss)| miss.cause) {
        // Providers miss at random now and then, and users take breaks, so these must weigh more.
        let factor = match cause {
            MissCause::Unknown => 20.0,
            MissCause::Expired => 2.0,
            _ => 1.0,
        };
        let tokens = missed.iter().map(|(_, miss)| u64::from(miss.tokens)).sum();
        let is_frequent = missed.len() >= thresholds.min_count;
        // A prompt that keeps being changed is a fault of design, however little it costs today.
        let is_habit = missed[0].1.difference.is_some()
            && thresholds.is_pattern(missed.len(), requests, thresholds.request_rate);
        if is_habit
            || is_frequent && scene.matters(tokens, factor)
            || scene.matters(tokens, 20.0 * factor)
        {
            problems.extend(describe(scene, cause, &missed, tokens));
        }
    }
    problems
}

/// The smallest prompt that is cached, for each reporter that gives cache counts at all.
fn minimums(scene: &Scene<'_>) -> HashMap<Reporter, u32> {
    let mut smallest_seen: HashMap<Reporter, (&Request, Option<u32>)> = HashMap::default();
    for request in scene.requests().filter(|request| request.usage.input > 0) {
        let (_, smallest) = smallest_seen
            .entry(reporter(request))
            .or_insert((request, None));
        let stored = request
            .usage
            .cache_read
            .saturating_add(request.usage.cache_write);
        if stored > 0 {
            *smallest = Some(smallest.map_or(stored, |known| known.min(stored)));
        }
    }
    let mut minimums = HashMap::default();
    for (reporter, (first, smallest)) in smallest_seen {
        if smallest.is_some() || states_no_hit(scene, first) {
            let model = first.model().to_lowercase();
            let listed = MINIMUMS.iter().find(|(part, _)| model.contains(part));
            let listed = listed.map_or(0, |(_, minimum)| *minimum);
            let minimum = smallest.map_or(listed, |seen| seen.min(listed));
            minimums.insert(reporter, minimum.max(scene.thresholds.cache_min_tokens));
        }
    }
    minimums
}

/// Whether a request with no hit says so, for a model whose hits are cheaper.
fn states_no_hit(scene: &Scene<'_>, request: &Request) -> bool {
    let detail = request
        .place
        .look(|node| Detail::of(node, &scene.snapshot.store));
    let has_count = |detail: Detail| {
        keys_for(Slot::CacheRead).any(|key| detail.record.attributes.contains_key(key))
    };
    detail.is_ok_and(has_count)
        && scene.saving(request, with_hits(request.usage, request.usage.input)) > 0
}

fn with_hits(mut usage: Usage, more: u32) -> Usage {
    usage.cache_read = usage.cache_read.saturating_add(more).min(usage.input);
    usage.cache_write = usage.cache_write.saturating_sub(more);
    usage
}

fn misses<'s>(
    scene: &Scene<'_>,
    turns: &'s [Arc<Observed>],
    minimums: &HashMap<Reporter, u32>,
) -> Vec<(&'s Request, Miss)> {
    let mut found: Vec<(&Request, Miss)> = Vec::new();
    let prompts = &mut Prompts::new(&scene.snapshot.store);
    for thread in threads(turns).into_values() {
        let mut streak = 0;
        for (at, request) in thread.iter().copied().enumerate() {
            let earlier = &thread[..at];
            let minimum = minimums.get(&reporter(request)).copied();
            let Some(minimum) = minimum.filter(|minimum| could_miss(earlier, request, *minimum))
            else {
                streak = 0;
                continue;
            };
            let last = found.last().filter(|_| streak > 0);
            let alike = last.filter(|(last, miss)| {
                last.usage.cache_read == request.usage.cache_read
                    && request.start.saturating_sub(last.end) <= miss.lifetime
            });
            let miss = match alike {
                // Comparing each prompt of a long turn with the one before takes quadratic time.
                Some((last, miss)) if streak >= STREAK && miss.difference.is_some() => Some(Miss {
                    tokens: last
                        .usage
                        .input
                        .min(request.usage.input)
                        .saturating_sub(request.usage.cache_read),
                    earlier: last.place.clone(),
                    earlier_model: last.class.model,
                    ..miss.clone()
                }),
                _ => {
                    find_miss(earlier, request, minimum, scene.thresholds, prompts).unwrap_or(None)
                }
            };
            let Some(miss) = miss else {
                streak = 0;
                continue;
            };
            let goes_on = alike.is_some_and(|(_, last)| last.cause == miss.cause);
            streak = if goes_on { streak + 1 } else { 1 };
            found.push((request, miss));
        }
    }
    found
}

fn describe(
    scene: &Scene<'_>,
    cause: MissCause,
    missed: &[(&Request, Miss)],
    tokens: u64,
) -> Option<Problem> {
    let occurrence = |(request, miss): &(&Request, Miss)| Occurrence {
        nanodollars: scene.saving(request, with_hits(request.usage, miss.tokens)),
        ..Occurrence::at(&request.place)
    };
    let models = scene.names(missed.iter().map(|(request, _)| request.model()));
    let mut problem = Problem::new(
        ProblemKind::CacheMiss,
        models,
        missed.par_iter().map(occurrence).collect(),
    )?;
    let (short, why, advice) = words(cause);
    problem.cause = Some(cause);
    problem.headline = format!("cache missed: {short}");
    problem.summary = format!(
        "{} missed the cache for {} tokens, {why}",
        plural(missed.len(), "request"),
        short_count(tokens)
    );
    problem.advice = advice.into();
    add_differences(scene, &mut problem, missed);
    let pause = duration(median(missed.iter().map(|(_, miss)| miss.pause)));
    match cause {
        MissCause::Expired => problem.evidence.push(format!(
            "the usual pause before them is {pause}, and a cached prompt lasts {}",
            duration(median(missed.iter().map(|(_, miss)| miss.lifetime)))
        )),
        MissCause::Model => {
            let earlier = |miss: &Miss| miss.earlier_model.map_or("another", Name::as_str);
            let before = scene.names(missed.iter().map(|(_, miss)| earlier(miss)));
            problem
                .evidence
                .push(format!("the request before went to {}", listing(before)));
        }
        MissCause::Unknown => problem.evidence.push(what_counts_prove(missed, &pause)),
        _ => {}
    }
    let tally = &scene.snapshot.tally;
    let percent =
        |cached: u64| (100.0 * cached as f64 / tally.input_tokens.max(1) as f64).min(100.0);
    problem.evidence.push(format!(
        "{:.0}% of all input came from the cache; without these misses it would be {:.0}%",
        percent(tally.cached_tokens),
        percent(tally.cached_tokens + tokens)
    ));
    Some(problem)
}

/// A label, a reason and the advice.
fn words(cause: MissCause) -> (&'static str, &'static str, &'static str) {
    match cause {
        MissCause::SystemPrompt => (
            "system prompt",
            "because the system prompt changed",
            "Keep the system prompt the same, and put what changes in the last message.",
        ),
        MissCause::Tools => (
            "tools changed",
            "because the tool definitions changed",
            "Send the same tools in the same order with every request.",
        ),
        MissCause::History => (
            "history rewritten",
            "because earlier messages were rewritten",
            "Only append to the history. Where it must shrink, cut much at once, and seldom.",
        ),
        MissCause::Model => (
            "another model",
            "because they went to another model",
            "Keep a conversation on one model: each has a cache of its own.",
        ),
        MissCause::Expired => (
            "expired",
            "because it had expired",
            "Ask the provider for a longer cache lifetime, if the pauses are usual.",
        ),
        MissCause::Unknown => (
            "cause unknown",
            "for a reason that the trace does not show",
            "Check that caching is switched on, and capture the system prompt, tools and messages.",
        ),
    }
}

fn add_differences(scene: &Scene<'_>, problem: &mut Problem, missed: &[(&Request, Miss)]) {
    let differences = missed
        .iter()
        .filter_map(|(_, miss)| miss.difference.as_ref());
    let likeness = |difference: &&Difference| match difference {
        Difference::System(line) => format!("{} {}", line.number, wording::pattern(&line.after)),
        Difference::Tools(tools) => tools.describe(),
        Difference::History { .. } => String::new(),
    };
    let mut positions = HashSet::default();
    for same in by_frequency(differences, likeness).iter().take(3) {
        let (times, position) = (count(same.len() as u64), same[0].position());
        let said = match same[0] {
            _ if !scene.has_content => format!("they differ at {position}"),
            Difference::Tools(tools) => format!("{times}× {}", tools.describe()),
            Difference::System(line) | Difference::History { line, .. } => {
                format!("{position} went from “{}” to “{}”", line.before, line.after)
            }
        };
        if positions.insert(position)
            || matches!(same[0], Difference::Tools(_)) && scene.has_content
        {
            problem.evidence.push(said);
        }
    }
}

fn what_counts_prove(missed: &[(&Request, Miss)], pause: &str) -> String {
    let lead = format!("the request before went to the same model, usually {pause} earlier");
    if missed.iter().all(|(_, miss)| miss.is_compared) {
        return format!("{lead}, and what was captured of its prompt is unchanged");
    }
    match median(
        missed
            .iter()
            .map(|(request, _)| request.usage.cache_read.into()),
    ) {
        0 => format!(
            "{lead}; nothing was cached, so the prompt's very start changes or caching is off"
        ),
        cached => format!(
            "{lead}; so the prompt changes after about {} tokens",
            short_count(cached)
        ),
    }
}
