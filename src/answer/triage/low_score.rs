//! Evaluations that many turns do badly in. Those that fail the same conversations are one problem.

use foldhash::HashSet;

use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, by_frequency, grouped};
use super::{Problem, ProblemKind, grading, wording};
use crate::answer::place::Place;
use crate::answer::scores::Score;
use crate::base::text::listing;
use crate::base::units::{count, plural};
use crate::conversation::ConversationKey;

/// Two evaluations tell of one cause if they share so many of their conversations.
const OVERLAP: f64 = 0.8;

type Scored<'s> = (&'s Observed, &'s Place, &'s Score);

struct Evaluation<'s> {
    name: &'s str,
    total: usize,
    low: Vec<Scored<'s>>,
    conversations: HashSet<ConversationKey>,
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let all = scene.turns().flat_map(|turn| {
        let scores = turn.scores.iter();
        scores.map(move |(place, score)| (turn, place, score))
    });
    let mut causes: Vec<Vec<Evaluation<'_>>> = Vec::new();
    for (name, mut scores) in grouped(all, |(.., score)| score.name.as_str()) {
        let total = scores.len();
        let bare: Vec<_> = scores.iter().map(|(.., score)| *score).collect();
        let mut are_bad = grading::are_bad(name, &bare).into_iter();
        scores.retain(|_| are_bad.next() == Some(true));
        if !scene
            .thresholds
            .is_pattern(scores.len(), total, scene.thresholds.low_score_rate)
        {
            continue;
        }
        let conversations: HashSet<_> = scores
            .iter()
            .map(|(_, place, _)| place.conversation)
            .collect();
        let is_same_cause = |cause: &&mut Vec<Evaluation<'_>>| {
            let known = &cause[0].conversations;
            let shared = known.intersection(&conversations).count();
            shared as f64 >= OVERLAP * known.len().max(conversations.len()) as f64
        };
        let known = causes.iter_mut().find(is_same_cause);
        let evaluation = Evaluation {
            name,
            total,
            low: scores,
            conversations,
        };
        match known {
            Some(cause) => cause.push(evaluation),
            None => causes.push(vec![evaluation]),
        }
    }
    causes
        .iter()
        .filter_map(|cause| describe(scene, cause))
        .collect()
}

fn describe(scene: &Scene<'_>, evaluations: &[Evaluation<'_>]) -> Option<Problem> {
    let mut turns = HashSet::default();
    let mut low: Vec<_> = evaluations
        .iter()
        .flat_map(|evaluation| &evaluation.low)
        .collect();
    low.retain(|(turn, ..)| turns.insert(turn.turn.key()));
    let names = evaluations
        .iter()
        .map(|evaluation| scene.name(evaluation.name))
        .collect();
    let found = low
        .iter()
        .map(|(_, place, _)| Occurrence::at(place))
        .collect();
    let mut problem = Problem::new(ProblemKind::LowScore, names, found)?;
    let names = listing(&problem.subject);
    problem.headline = format!("low scores: {names}");
    problem.summary = format!("low scores for {names} in {}", plural(low.len(), "turn"));
    for Evaluation {
        name, total, low, ..
    } in evaluations
    {
        let said = format!(
            "{}: {} of {} low",
            scene.name(name),
            count(low.len() as u64),
            plural(*total, "score")
        );
        problem.evidence.push(said);
    }
    let failed_tools = low.iter().flat_map(|(turn, ..)| {
        let failed = turn.calls.iter().filter(|call| call.fault().is_some());
        grouped(failed, |call| call.tool.as_str()).into_keys()
    });
    if let Some(same) = by_frequency(failed_tools, |tool| *tool).first()
        && 2 * same.len() >= low.len()
    {
        let said = format!(
            "{} failed in {} of those turns",
            scene.name(same[0]),
            count(same.len() as u64)
        );
        problem.evidence.push(said);
    }
    let explanations = low
        .iter()
        .filter_map(|(.., score)| score.explanation.as_deref());
    scene.quote(&mut problem, wording::commonest(explanations));
    problem.advice = "Read a few of those turns, and see what they have in common.".into();
    Some(problem)
}
