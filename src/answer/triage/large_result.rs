//! A tool whose results are large, and are paid for again with every later request.

use std::sync::Arc;

use rayon::prelude::*;

use super::executions::Execution;
use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, grouped, median, threads};
use super::{Problem, ProblemKind};
use crate::answer::prompt::Request;
use crate::base::units::{bytes, plural, short_count};
use crate::dialect::messages::BYTES_PER_TOKEN;

struct Large<'s> {
    call: &'s Execution,
    tokens: u32,
    /// How many requests had it in their prompt, and what they paid for it.
    carriers: u64,
    nanodollars: f64,
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let in_conversation = |turns| in_conversation(scene, turns);
    let all: Vec<_> = scene
        .conversations
        .par_iter()
        .map(Vec::as_slice)
        .flat_map_iter(in_conversation)
        .collect();
    let mut problems = Vec::new();
    for (tool, results) in grouped(all, |large| large.call.tool.as_str()) {
        let carried = results
            .iter()
            .map(|large| u64::from(large.tokens) * large.carriers)
            .sum();
        // A large result is often just what was asked for, so it must weigh more than a cache miss.
        if scene.matters(carried, 4.0) {
            problems.extend(describe(scene, tool, &results, carried));
        }
    }
    problems
}

fn in_conversation<'s>(scene: &Scene<'_>, turns: &'s [Arc<Observed>]) -> Vec<Large<'s>> {
    let calls = grouped(turns.iter().flat_map(|turn| &turn.calls), |call| {
        call.thread
    });
    let mut found = Vec::new();
    for (thread, requests) in threads(turns) {
        let Some(calls) = calls.get(&thread) else {
            continue;
        };
        // The results in the prompt: each with the size of the prompt without half of it.
        let mut carried: Vec<(Large<'s>, u32)> = Vec::new();
        for pair in requests.windows(2) {
            let (before, request) = (pair[0], pair[1]);
            while let Some((dropped, _)) = carried.pop_if(|(_, floor)| request.usage.input < *floor)
            {
                found.push(dropped);
            }
            if !carried.is_empty() {
                let rate = price_of_a_token(scene, request, false);
                for (large, _) in &mut carried {
                    large.carriers += 1;
                    large.nanodollars += rate * f64::from(large.tokens);
                }
            }
            let until =
                |request: &Request| calls.partition_point(|call| call.start <= request.start);
            let between = calls.get(until(before)..until(request)).unwrap_or_default();
            for (call, tokens) in large_ones(scene, between, before, request) {
                let nanodollars = price_of_a_token(scene, request, true) * f64::from(tokens);
                let large = Large {
                    call,
                    tokens,
                    carriers: 1,
                    nanodollars,
                };
                carried.push((large, request.usage.input - tokens / 2));
            }
        }
        found.extend(carried.into_iter().map(|(large, _)| large));
    }
    found
}

/// The growth of the prompt says what really entered it, whatever the tool returned.
fn large_ones<'s>(
    scene: &Scene<'_>,
    calls: &[&'s Execution],
    before: &Request,
    request: &Request,
) -> Vec<(&'s Execution, u32)> {
    let least = scene.thresholds.large_result_tokens;
    let growth = request
        .usage
        .input
        .saturating_sub(before.usage.input.saturating_add(before.usage.output));
    if growth < least {
        return Vec::new();
    }
    let all_bytes: usize = calls.iter().map(|call| call.result_bytes).sum();
    let tokens = |call: &Execution| match all_bytes {
        // With no content, the growth is a lone call's, unless the user spoke too.
        0 if calls.len() == 1 && before.place.turn == request.place.turn => growth,
        0 => 0,
        _ => {
            let share = f64::from(growth) * call.result_bytes as f64 / all_bytes as f64;
            (share as usize).min(2 * call.result_bytes / BYTES_PER_TOKEN) as u32
        }
    };
    let sized = calls.iter().map(|call| (*call, tokens(call)));
    sized.filter(|(_, tokens)| *tokens >= least).collect()
}

/// In billionths of a dollar. What is not new is cached as often as the rest of the prompt.
fn price_of_a_token(scene: &Scene<'_>, request: &Request, is_new: bool) -> f64 {
    const SAMPLE: u32 = 1000;
    let mut less = request.usage;
    let fresh = less.input.saturating_sub(less.cache_read);
    if !is_new && less.cache_read > fresh {
        less.cache_read = less.cache_read.saturating_sub(SAMPLE);
    } else {
        less.cache_write = less.cache_write.saturating_sub(SAMPLE);
    }
    less.input = less
        .input
        .saturating_sub(SAMPLE)
        .max(less.cache_read.saturating_add(less.cache_write));
    let fewer = request.usage.input.saturating_sub(less.input).max(1);
    scene.saving(request, less) as f64 / f64::from(fewer)
}

fn describe(scene: &Scene<'_>, tool: &str, results: &[Large<'_>], carried: u64) -> Option<Problem> {
    let tool = scene.name(tool);
    let occurrence = |large: &Large<'_>| Occurrence {
        nanodollars: large.nanodollars as u64,
        ..Occurrence::at(&large.call.place)
    };
    let found = results.iter().map(occurrence).collect();
    let mut problem = Problem::new(ProblemKind::LargeResult, vec![tool.clone()], found)?;
    let tokens = short_count(median(results.iter().map(|large| large.tokens.into())));
    let size = match median(results.iter().map(|large| large.call.result_bytes as u64)) {
        0 => format!("{tokens} tokens"),
        size => bytes(size),
    };
    problem.headline = format!("{tool} returns {size}");
    problem.summary = format!(
        "{tool} returns about {size} in {}",
        plural(results.len(), "call")
    );
    problem.evidence.push(format!(
        "each adds about {tokens} tokens to the prompt, and they were sent {} in all: {} tokens",
        plural(
            results.iter().map(|large| large.carriers).sum::<u64>(),
            "time"
        ),
        short_count(carried)
    ));
    problem.advice = "Return a page, a summary or only the fields that the model needs.".into();
    Some(problem)
}
