//! A tool that fails, by its span or by its exit code: one problem for each trait of the arguments
//! that explains failures, and one for the rest.

use super::executions::{Execution, Failure};
use super::problem::Occurrence;
use super::scene::{Called, Scene, by_frequency};
use super::separator::{self, Trait};
use super::{Problem, ProblemKind, wording};
use crate::base::units::{count, plural};

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (tool, calls) in scene.calls_by_tool() {
        let total = calls.len();
        let (mut failed, succeeded): (Vec<_>, Vec<_>) = calls
            .into_iter()
            .partition(|(_, call)| call.failure.is_some());
        failed.retain(|(_, call)| failure(call).is_some_and(|failure| !failure.is_passed_on));
        let good = executions(&succeeded);
        while failed.len() >= scene.thresholds.min_count
            && let Some(found) = separator::find(&executions(&failed), &good)
        {
            let (explained, rest): (Vec<_>, Vec<_>) = failed
                .into_iter()
                .partition(|(_, call)| found.holds_for(call));
            problems.extend(describe(
                scene,
                tool,
                &explained,
                total,
                Some((found, &good)),
            ));
            failed = rest;
        }
        if is_notable(scene, &failed, total) {
            problems.extend(describe(scene, tool, &failed, total, None));
        }
    }
    problems
}

fn failure(call: &Execution) -> Option<&Failure> {
    call.failure.as_deref()
}

fn executions<'s>(calls: &[Called<'s>]) -> Vec<&'s Execution> {
    calls.iter().map(|(_, call)| *call).collect()
}

fn failures<'s>(failed: &[Called<'s>]) -> impl Iterator<Item = &'s Failure> {
    failed.iter().filter_map(|(_, call)| failure(call))
}

/// Failures that a retry made good must be twice as many and as frequent.
fn is_notable(scene: &Scene<'_>, failed: &[Called<'_>], total: usize) -> bool {
    let thresholds = scene.thresholds;
    let lasting = failures(failed)
        .filter(|failure| !failure.is_recovered)
        .count();
    let is_flaky = failed.len() >= 2 * thresholds.min_count
        && thresholds.is_pattern(failed.len(), total, 2.0 * thresholds.tool_failure_rate);
    is_flaky || thresholds.is_pattern(lasting, total, thresholds.tool_failure_rate)
}

/// A failure costs the request that has to deal with it.
fn occurrence(scene: &Scene<'_>, (turn, call): &Called<'_>) -> Occurrence {
    let next = turn.requests_from(call.thread, call.end).next();
    Occurrence {
        nanodollars: next.map_or(0, |next| scene.cost(next)),
        time: (call.end - call.start).saturating_add(next.map_or(0, |next| next.end - next.start)),
        has_failed_turn: turn.has_failed && next.is_none(),
        ..Occurrence::at(&call.place)
    }
}

fn describe(
    scene: &Scene<'_>,
    tool: &str,
    failed: &[Called<'_>],
    total: usize,
    separator: Option<(Trait<'_>, &[&Execution])>,
) -> Option<Problem> {
    let tool = scene.name(tool);
    let mut found: Vec<_> = failed.iter().map(|call| occurrence(scene, call)).collect();
    for at in 1..failed.len() {
        // The calls of a parallel set share the request after them.
        let [before, call] = [failed[at - 1].1, failed[at].1];
        if (before.thread, before.round) == (call.thread, call.round) {
            found[at].nanodollars = 0;
        }
    }
    let mut problem = Problem::new(ProblemKind::ToolFailure, vec![tool.clone()], found)?;
    problem.headline = format!("{tool} fails");
    problem.summary = format!(
        "{tool} fails in {} of {}",
        count(failed.len() as u64),
        plural(total, "call")
    );
    problem.advice = "Mend the tool, or have its error tell the model what to do instead.".into();
    if let Some((found, good)) = separator.filter(|_| scene.has_content) {
        problem.headline = format!("{tool} fails if {found}");
        let bad = executions(failed);
        problem.evidence.push(separator::sentence(
            found,
            (&bad, "failures"),
            (good, "successes"),
        ));
        problem.advice =
            "Have the tool take such arguments, or rule them out in its description.".into();
    }
    let codes = failures(failed).filter_map(|failure| failure.code.as_deref());
    for same in by_frequency(codes, |code| *code).iter().take(3) {
        problem
            .evidence
            .push(format!("{}× {}", count(same.len() as u64), same[0]));
    }
    let messages = failures(failed).map(|failure| failure.message.as_str());
    scene.quote(&mut problem, wording::commonest(messages));
    let recovered = failures(failed)
        .filter(|failure| failure.is_recovered)
        .count();
    if recovered > 0 {
        problem.evidence.push(format!(
            "{} of them succeeded when tried again",
            count(recovered as u64)
        ));
    }
    Some(problem)
}
