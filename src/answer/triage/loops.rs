//! An agent that goes round in circles: the same calls, with the same results, and nothing between.

use std::ops::Range;

use super::executions::Execution;
use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, grouped};
use super::{Problem, ProblemKind};
use crate::base::digest;
use crate::base::text::listing;
use crate::base::units::{count, plural};

/// The most steps that one round of a loop may have.
const LONGEST_ROUND: usize = 8;

/// The calls of one response of the model.
struct Step<'s> {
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
    let groups = grouped(loops, |one| one.tools.clone()).into_values();
    groups.filter_map(|loops| describe(scene, &loops)).collect()
}

fn steps(calls: Vec<&Execution>) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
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
        steps.push(Step {
            calls,
            asked,
            whole: digest((asked, results)),
        });
    }
    steps
}

/// The runs of steps that repeat at least so many times, each with the length of its round.
fn circles(steps: &[Step<'_>], least: usize) -> Vec<(Range<usize>, usize)> {
    let circle_from = |start: usize, period: usize| {
        let later = (start + period..steps.len())
            .take_while(|at| steps[*at].whole == steps[at - period].whole);
        let end = later.last()? + 1;
        // Polling that gets its answer, and retrying what fails, are loops only if they are long.
        let gets_answer = steps
            .get(end)
            .is_some_and(|next| next.asked == steps[end - period].asked);
        let mut calls = steps[start..start + period]
            .iter()
            .flat_map(|step| &step.calls);
        let is_excused = gets_answer || calls.all(|call| call.failure.is_some());
        let needed = if is_excused { 2 * least - 1 } else { least };
        ((end - start) / period >= needed).then_some((start..end, period))
    };
    let (mut found, mut start) = (Vec::new(), 0);
    while start < steps.len() {
        let circle = (1..=LONGEST_ROUND).find_map(|period| circle_from(start, period));
        start = circle.as_ref().map_or(start + 1, |(range, _)| range.end);
        found.extend(circle);
    }
    found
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
