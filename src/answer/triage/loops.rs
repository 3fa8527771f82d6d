//! An agent that goes round in circles: the same calls, with the same results, and nothing but thought between.

use std::ops::Range;

use super::executions::Execution;
use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, grouped};
use super::{Problem, ProblemKind, purpose};
use crate::base::digest;
use crate::base::text::listing;
use crate::base::units::{count, plural};

/// The most steps that one round of a loop may have.
const LONGEST_ROUND: usize = 8;

/// The calls of one response of the model.
struct LoopStep<'s> {
    calls: Vec<&'s Execution>,
    /// Digests of what was asked, and of that with what came back.
    asked: u64,
    whole: u64,
}

struct Loop<'s> {
    turn: &'s Observed,
    tools: Vec<&'static str>,
    calls: Vec<&'s Execution>,
    /// Where the second round starts in `calls`.
    first_repeat: usize,
    rounds: usize,
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let least = scene.thresholds.loop_rounds.max(2);
    let mut loops = Vec::new();
    for turn in scene.turns().filter(|turn| turn.calls.len() >= least) {
        for calls in grouped(&turn.calls, |call| call.thread).into_values() {
            let steps = steps(calls);
            for (range, period) in circles(&steps, least) {
                let calls: Vec<_> = steps[range.clone()]
                    .iter()
                    .flat_map(|step| step.calls.clone())
                    .collect();
                let first_round = &steps[range.start..range.start + period];
                loops.push(Loop {
                    turn,
                    tools: grouped(&calls, |call| call.tool.as_str())
                        .into_keys()
                        .collect(),
                    first_repeat: first_round.iter().map(|step| step.calls.len()).sum(),
                    rounds: range.len() / period,
                    calls,
                });
            }
        }
    }
    let (thresholds, turns) = (scene.thresholds, scene.turns().count());
    // A key that is pressed three times, in a turn here and there, is a blip.
    let is_notable = |loops: &Vec<Loop<'_>>| {
        loops.iter().any(|one| one.rounds >= long(least))
            || loops.len() >= thresholds.min_count
                && thresholds.is_pattern(loops.len(), turns, thresholds.request_rate)
    };
    let groups = grouped(loops, |one| one.tools.clone()).into_values();
    groups
        .filter(is_notable)
        .filter_map(|loops| describe(scene, &loops))
        .collect()
}

/// The rounds of a long loop, from those of the shortest.
fn long(least: usize) -> usize {
    2 * least - 1
}

fn steps(calls: Vec<&Execution>) -> Vec<LoopStep<'_>> {
    let mut steps = Vec::new();
    let mut last_asked = None;
    for (round, mut calls) in grouped(calls, |call| call.round) {
        calls.sort_by_key(|call| (call.tool, call.arguments_digest));
        let asked: Vec<_> = calls
            .iter()
            .map(|call| (call.tool.as_str(), call.arguments_digest))
            .collect();
        let results: Vec<_> = calls.iter().map(|call| call.result_digest).collect();
        // Calls whose arguments are unknown equal no others.
        let is_known = calls.iter().all(|call| call.arguments_digest != 0);
        let asked = if is_known {
            digest(asked)
        } else {
            digest(round)
        };
        // A new thought changes nothing, but the same one may be a loop of its own.
        let is_new = last_asked.replace(asked) != Some(asked);
        if is_new
            && calls
                .iter()
                .all(|call| purpose::is_thinking(call.tool.as_str()))
        {
            continue;
        }
        steps.push(LoopStep {
            calls,
            asked,
            whole: digest((asked, results)),
        });
    }
    steps
}

/// The runs of steps that repeat at least so many times, each with the length of its round.
fn circles(steps: &[LoopStep<'_>], least: usize) -> Vec<(Range<usize>, usize)> {
    let repeats_from = |start: usize, period: usize| {
        let later = (start + period..steps.len())
            .take_while(|at| steps[*at].whole == steps[at - period].whole);
        let end = later.last()? + 1;
        ((end - start) / period >= least).then_some((start..end, period))
    };
    let (mut found, mut start) = (Vec::new(), 0);
    while start < steps.len() {
        let Some((range, period)) =
            (1..=LONGEST_ROUND).find_map(|period| repeats_from(start, period))
        else {
            start += 1;
            continue;
        };
        let round = &steps[start..start + period];
        let calls = || round.iter().flat_map(|step| &step.calls);
        // Trying again what fails, and polling with pauses, are loops only if they are long.
        let is_patient = calls().all(|call| call.failure.is_some())
            || calls().any(|call| purpose::is_waiting(call.tool.as_str()));
        let is_long_enough = !is_patient || range.len() / period >= long(least);
        start = range.end;
        if is_long_enough && !gets_answer(round, &steps[range.end..]) {
            found.push((range, period));
        }
    }
    found
}

/// Whether a step of the round soon has another result, so that the rounds were polling.
fn gets_answer(round: &[LoopStep<'_>], later: &[LoopStep<'_>]) -> bool {
    let is_answer = |step: &LoopStep<'_>| {
        round.iter().any(|known| known.asked == step.asked)
            && round.iter().all(|known| known.whole != step.whole)
    };
    // The pause before it may be another call than before, and it may take a few more rounds.
    let soon = later.iter().take(2 * LONGEST_ROUND);
    let is_of_polling = |step: &&LoopStep<'_>| {
        let is_known = |call: &&Execution| {
            let mut known = round.iter().flat_map(|step| &step.calls);
            known.any(|known| known.tool == call.tool) || purpose::is_waiting(call.tool.as_str())
        };
        step.calls.iter().all(is_known)
    };
    soon.take_while(is_of_polling).any(is_answer)
}

/// All after the first round was in vain, with the requests that followed each step of it.
fn occurrence(scene: &Scene<'_>, one: &Loop<'_>) -> Occurrence {
    let (first, last) = (one.calls[one.first_repeat], one.calls[one.calls.len() - 1]);
    let from = one.calls[one.first_repeat - 1].end;
    let requests = one.turn.requests_from(first.thread, from);
    let in_vain = requests.take_while(|request| request.start < last.start);
    Occurrence {
        nanodollars: in_vain.map(|request| scene.cost(request)).sum(),
        time: last.end.saturating_sub(from),
        has_failed_turn: one.turn.has_failed,
        ..Occurrence::at(&first.place)
    }
}

fn describe(scene: &Scene<'_>, loops: &[Loop<'_>]) -> Option<Problem> {
    let longest = loops.iter().max_by_key(|one| one.calls.len())?;
    let tools = longest.tools.iter().map(|tool| scene.name(tool)).collect();
    let found = loops.iter().map(|one| occurrence(scene, one)).collect();
    let mut problem = Problem::new(ProblemKind::Loop, tools, found)?;
    let tools = listing(&problem.subject);
    problem.headline = format!("loop of {tools}");
    problem.summary = format!(
        "the agent repeats {tools} with nothing changed: {}, the longest of {}",
        plural(loops.len(), "loop"),
        plural(longest.calls.len(), "call")
    );
    let mut lengths: Vec<_> = loops.iter().map(|one| one.rounds as u64).collect();
    lengths.sort_unstable_by(|a, b| b.cmp(a));
    let rounds = listing(lengths.into_iter().take(5).map(count));
    problem.evidence.push(
        match longest.calls.iter().any(|call| call.result_bytes > 0) {
            true => format!("the same arguments gave the same results for {rounds} rounds"),
            false => format!(
                "the arguments were the same for {rounds} rounds; the results were not captured"
            ),
        },
    );
    let first_round = longest.calls[..longest.first_repeat].iter().take(3);
    scene.quote(
        &mut problem,
        first_round.map(|call| format!("{} {}", call.tool, call.arguments)),
    );
    problem.advice = "Have the result say what to do next, and cap the steps of a turn.".into();
    Some(problem)
}
