//! A tool that fails, by its span or by its exit code: one problem for its outages, one for each
//! argument that explains failures, and one for the rest.

use super::bursts::{self, Burst};
use super::executions::{CallFailure, Execution};
use super::problem::Occurrence;
use super::scene::{Called, Scene, by_frequency};
use super::separator::{self, Trait};
use super::{Problem, ProblemKind, wording};
use crate::base::units::{count, plural};
use crate::base::{Nanos, digest};

/// One tool's calls.
struct ToolHistory<'s> {
    tool: &'static str,
    /// Of every call.
    starts: Vec<Nanos>,
    good: Vec<&'s Execution>,
}

/// The failures that some values of one argument explain.
struct Separated<'s> {
    traits: Vec<Trait<'s>>,
    failed: Vec<Called<'s>>,
    /// The commonest, by [`CallFailure::likeness`].
    error: Option<u64>,
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (tool, calls) in scene.calls_by_tool() {
        let starts = calls.iter().map(|(_, call)| call.start).collect();
        let (mut failed, succeeded): (Vec<_>, Vec<_>) = calls
            .into_iter()
            .partition(|(_, call)| call.failure.is_some());
        failed.retain(|(_, call)| call.fault().is_some());
        let history = ToolHistory {
            tool,
            starts,
            good: executions(&succeeded),
        };
        // Time comes first, because ids and dates rise with it and would seem to explain an outage.
        let outages = outages(scene, &failed, &succeeded, &history.good);
        let is_in_outage =
            |call: &mut Called<'_>| outages.iter().any(|one| one.holds(call.1.start));
        let in_outages: Vec<_> = failed.extract_if(.., is_in_outage).collect();
        problems.extend(describe_outages(scene, &history, &in_outages, &outages));
        for separated in take_separated(scene, &mut failed, &history.good) {
            problems.extend(describe_separated(scene, &history, &separated));
        }
        if is_notable(scene, &failed, history.starts.len()) {
            problems.extend(describe(scene, &history, &failed));
        }
    }
    problems
}

fn executions<'s>(calls: &[Called<'s>]) -> Vec<&'s Execution> {
    calls.iter().map(|(_, call)| *call).collect()
}

fn failures<'s>(failed: &[Called<'s>]) -> impl Iterator<Item = &'s CallFailure> {
    failed.iter().filter_map(|(_, call)| call.fault())
}

fn outages(
    scene: &Scene<'_>,
    failed: &[Called<'_>],
    succeeded: &[Called<'_>],
    good: &[&Execution],
) -> Vec<Burst> {
    // An agent that tries again is no new evidence, so a turn counts once.
    let is_same_turn = |a: &Called<'_>, b: &Called<'_>| std::ptr::eq(a.0, b.0);
    let start = |turn: &[Called<'_>]| turn[0].1.start;
    let mut found = bursts::find(
        failed.chunk_by(is_same_turn).map(start).collect(),
        succeeded.chunk_by(is_same_turn).map(start),
        scene.thresholds.min_count,
    );
    found.retain(|burst| burst.is_beyond_chance);
    found.retain_mut(|burst| {
        let turns = failed.chunk_by(is_same_turn);
        let within = turns.filter(|turn| burst.holds(start(turn))).flatten();
        let bad: Vec<_> = within.map(|(_, call)| *call).collect();
        burst.last = bad.iter().map(|call| call.start).fold(0, Nanos::max);
        let is_mended = |call: &&Execution| call.fault().is_some_and(|fault| fault.is_recovered);
        if bad.iter().all(is_mended) && burst.failures < 2 * scene.thresholds.min_count {
            return false;
        }
        // A batch of calls with one bad value comes all at once too.
        !separator::find(&bad, good).is_some_and(|found| {
            !found.may_follow_the_clock() && bad.iter().all(|call| found.holds_for(call))
        })
    });
    found
}

/// Takes out the failures that the arguments explain. Values of one argument with one error are one cause.
fn take_separated<'s>(
    scene: &Scene<'_>,
    failed: &mut Vec<Called<'s>>,
    good: &[&'s Execution],
) -> Vec<Separated<'s>> {
    let mut causes: Vec<Separated<'s>> = Vec::new();
    while failed.len() >= scene.thresholds.min_count
        && let Some(found) = separator::find(&executions(failed), good)
    {
        let has_it = |call: &mut Called<'_>| found.holds_for(call.1);
        let explained: Vec<_> = failed.extract_if(.., has_it).collect();
        let errors = by_frequency(failures(&explained).map(CallFailure::likeness), |error| {
            *error
        });
        let error = errors.first().map(|same| same[0]);
        let is_same =
            |known: &&mut Separated<'_>| known.traits[0].key == found.key && known.error == error;
        match causes.iter_mut().find(is_same) {
            Some(known) => {
                known.traits.push(found);
                known.failed.extend(explained);
                known.failed.sort_by_key(|(_, call)| call.start);
            }
            None => causes.push(Separated {
                traits: vec![found],
                failed: explained,
                error,
            }),
        }
    }
    causes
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

fn describe_outages(
    scene: &Scene<'_>,
    history: &ToolHistory<'_>,
    failed: &[Called<'_>],
    outages: &[Burst],
) -> Option<Problem> {
    let mut problem = describe(scene, history, failed)?;
    let times: Vec<_> = failed.iter().map(|(_, call)| call.start).collect();
    let windows = bursts::sentences(outages, &times, || history.starts.iter().copied(), "call");
    problem.evidence.splice(..0, windows);
    problem.headline += " for a time";
    problem.advice = "See what happened then to the tool, or to the service behind it.".into();
    Some(problem)
}

fn describe_separated(
    scene: &Scene<'_>,
    history: &ToolHistory<'_>,
    separated: &Separated<'_>,
) -> Option<Problem> {
    let Separated { traits, failed, .. } = separated;
    let mut problem = describe(scene, history, failed)?;
    problem.signature.argument = Some(digest(traits[0].key));
    if scene.has_content {
        problem.headline += &format!(" if {}", separator::any_of(traits));
        let (bad, good) = (executions(failed), &history.good);
        let sentence = separator::sentence(traits, (&bad, "failures"), (good, "successes"));
        problem.evidence.insert(0, sentence);
        problem.advice =
            "Have the tool take such arguments, or rule them out in its description.".into();
    }
    Some(problem)
}

fn describe(
    scene: &Scene<'_>,
    history: &ToolHistory<'_>,
    failed: &[Called<'_>],
) -> Option<Problem> {
    let tool = scene.name(history.tool);
    let mut found: Vec<_> = failed.iter().map(|call| occurrence(scene, call)).collect();
    for at in 1..failed.len() {
        // The calls of a parallel set share the request after them.
        let [before, call] = [failed[at - 1].1, failed[at].1];
        if (before.thread, before.round) == (call.thread, call.round) {
            found[at].nanodollars = 0;
        }
    }
    let mut problem = Problem::new(ProblemKind::ToolFailure, vec![tool.clone()], found)?;
    problem.signature.errors = failures(failed).map(CallFailure::likeness).collect();
    problem.headline = format!("{tool} fails");
    problem.summary = format!(
        "{tool} fails in {} of {}",
        count(failed.len() as u64),
        plural(history.starts.len(), "call")
    );
    problem.advice = "Mend the tool, or have its error tell the model what to do instead.".into();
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
