//! Responses that stopped at the limit on their length.

use super::problem::Occurrence;
use super::scene::{Scene, grouped, median};
use super::{Problem, ProblemKind};
use crate::answer::prompt::Request;
use crate::base::units::{count, plural};
use crate::dialect::Flags;

/// A limit this low is meant to be hit: by a check of a key, or a classifier.
const PROBE_TOKENS: u32 = 5;

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let thresholds = scene.thresholds;
    let mut problems = Vec::new();
    for (model, mut requests) in grouped(scene.requests(), |request| request.model()) {
        let total = requests.len();
        requests.retain(|request| {
            request.class.is(Flags::CUT_BY_LENGTH)
                && !(1..=PROBE_TOKENS).contains(&request.usage.output)
        });
        if thresholds.is_pattern(requests.len(), total, thresholds.request_rate / 2.0) {
            problems.extend(describe(scene, model, &requests, total));
        }
    }
    problems
}

fn describe(scene: &Scene<'_>, model: &str, cut: &[&Request], total: usize) -> Option<Problem> {
    let occurrence = |request: &&Request| Occurrence {
        nanodollars: scene.cost(request),
        time: request.end - request.start,
        ..Occurrence::at(&request.place)
    };
    let model = scene.name(model);
    let found = cut.iter().map(occurrence).collect();
    let mut problem = Problem::new(ProblemKind::OutputTruncated, vec![model.clone()], found)?;
    problem.headline = format!("answers cut short: {model}");
    problem.summary = format!(
        "{} of {} from {model} stop at the limit on their length",
        count(cut.len() as u64),
        plural(total, "response")
    );
    if let tokens @ 1.. = median(cut.iter().map(|request| request.usage.output.into())) {
        problem
            .evidence
            .push(format!("they end at about {} output tokens", count(tokens)));
    }
    problem.advice =
        "Raise the limit on output tokens, which reasoning counts against, or ask for less.".into();
    Some(problem)
}
