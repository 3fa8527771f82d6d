//! A tool that the turns spend their time waiting for.

use foldhash::HashMap;

use super::problem::Occurrence;
use super::scene::{Called, Scene, median};
use super::{Problem, ProblemKind, purpose, separator};
use crate::base::units::{count, duration, plural};

/// Its slow calls must take this share of the turns that they are in.
const SHARE_OF_TURNS: f64 = 0.25;
/// Fewer slow calls than a pattern needs must take so many times the threshold, in all.
const VERY_SLOW: u64 = 10;

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let thresholds = scene.thresholds;
    let mut problems = Vec::new();
    for (tool, mut calls) in scene.calls_by_tool() {
        if purpose::is_waiting(tool) {
            continue;
        }
        calls.retain(|(_, call)| call.own_time > 0);
        let total = calls.len();
        let (slow, quick): (Vec<_>, Vec<_>) = calls
            .into_iter()
            .partition(|(_, call)| call.own_time >= thresholds.slow_tool());
        let times = slow.iter().map(|(_, call)| call.own_time);
        let is_blip = slow.len() < thresholds.min_count
            && times.fold(0, u64::saturating_add) / VERY_SLOW < thresholds.slow_tool();
        if !is_blip && thresholds.is_pattern(slow.len(), total, thresholds.tool_failure_rate) {
            problems.extend(describe(scene, tool, &slow, &quick));
        }
    }
    problems
}

fn describe(
    scene: &Scene<'_>,
    tool: &str,
    slow: &[Called<'_>],
    quick: &[Called<'_>],
) -> Option<Problem> {
    let mut found = Vec::new();
    let mut busy_until = HashMap::default();
    for (turn, call) in slow {
        // Calls that run side by side are waited for once.
        let until = busy_until.entry(turn.turn.key()).or_insert(0);
        let time = call.own_time.min(call.end.saturating_sub(*until));
        *until = call.end.max(*until);
        found.push(Occurrence {
            time,
            ..Occurrence::at(&call.place)
        });
    }
    let turns: HashMap<_, _> = slow
        .iter()
        .map(|(turn, _)| (turn.turn.key(), turn.turn.duration()))
        .collect();
    let tool = scene.name(tool);
    let mut problem = Problem::new(ProblemKind::SlowTool, vec![tool.clone()], found)?;
    let share = problem.seconds * 1e9
        / turns
            .values()
            .map(|time| *time as f64)
            .sum::<f64>()
            .max(1.0);
    if share < SHARE_OF_TURNS {
        return None;
    }
    let usual =
        |calls: &[Called<'_>]| duration(median(calls.iter().map(|(_, call)| call.own_time)));
    problem.headline = format!("{tool} takes {}", usual(slow));
    problem.summary = format!(
        "{tool} takes about {} in {} of {}",
        usual(slow),
        count(slow.len() as u64),
        plural(slow.len() + quick.len(), "call")
    );
    problem.evidence.push(format!(
        "that is {:.0}% of the time of those turns; the slowest call took {}",
        100.0 * share.min(1.0),
        duration(slow.iter().map(|(_, call)| call.own_time).max()?)
    ));
    if !quick.is_empty() {
        problem
            .evidence
            .push(format!("its other calls take about {}", usual(quick)));
    }
    let [bad, good] =
        [slow, quick].map(|calls| calls.iter().map(|(_, call)| *call).collect::<Vec<_>>());
    let sentence =
        |found| separator::sentence(&[found], (&bad, "slow calls"), (&good, "quick ones"));
    scene.quote(&mut problem, separator::find(&bad, &good).map(sentence));
    problem.advice =
        "Give it a time limit, cache its answers, or run it beside other calls.".into();
    Some(problem)
}
