//! Which scores of an evaluation are bad, as far as its name, labels and values tell.

use super::scene::median;
use super::wording::words;
use crate::answer::scores::Score;

/// The more of these, the worse.
const BAD: &str = "abuse bad bias biased contradiction dislike disliked error errors escalated \
    escalation fail failed failure frustrated frustration hallucinated hallucination \
    hallucinations harm harmful harmfulness hate inaccurate incoherent incomplete incorrect \
    injection invalid irrelevant jailbreak leak leakage malicious maliciousness notrelevant \
    offensive pii poor profanity refusal refusals refused rejected risk sexual thumbsdown toxic \
    toxicity unfaithful ungrounded unhelpful unresolved unsafe unsupported violation violations \
    violence wrong";
/// The more of these, the better.
const GOOD: &str = "accuracy accurate coherence coherent complete completeness compliance correct \
    correctness factual factuality faithful faithfulness good grounded groundedness harmless \
    harmlessness helpful helpfulness match nontoxic pass passed precision quality recall \
    relevance relevancy relevant resistance resolved robustness safe safety satisfaction success \
    thumbsup unbiased valid";
/// These turn a word of either kind round: `not_hallucinated`, `pii_free`, `low_risk`.
const NEGATIONS: &str = "free low no non not without";
/// With one of these in its name and nothing to the contrary, more is better.
const OPINIONS: &str = "csat feedback grade judge likert rating stars thumbs";
/// These start at 1, so a 1 is the worst even if there is nothing higher.
const FROM_ONE_TO_FIVE: &str = "csat likert stars";
/// A name that starts or ends with one of these is of an amount, which has no scale.
const AMOUNTS: &str = "cost count latency n num number total";
const UNITS: &str = "bytes calls chars characters cost count distance dollars duration latency \
    length millis ms perplexity retries s sec seconds secs size steps time tokens turns usd words";
/// These describe the user's words, and judge nothing.
const CLASSES: &str = "emotion intent sentiment";
/// The tops of the usual scales. An evaluation's is the least that holds all its values.
const SCALES: [f64; 4] = [1.0, 5.0, 10.0, 100.0];

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_any(list: &str, words: &[String]) -> bool {
    words.iter().any(|word| is_in(list, word))
}

/// Whether the words name something bad. The last that says so decides: `safety_violation`, `pii_safety`.
fn names_harm(words: &[String]) -> Option<bool> {
    let mut backwards = words.iter().rev();
    let telling = backwards.find(|word| is_in(BAD, word) || is_in(GOOD, word))?;
    Some(is_in(BAD, telling) != has_any(NEGATIONS, words))
}

/// What one score says, before it is known which way its evaluation runs.
#[derive(Clone, Copy)]
enum ScoreReading {
    Verdict {
        is_bad: bool,
    },
    /// From 0 at the bottom of the scale to 1 at its top.
    Level(f64),
}

fn read_label(label: &str) -> Option<ScoreReading> {
    match label.trim().to_lowercase().as_str() {
        "yes" | "true" | "positive" => Some(ScoreReading::Level(1.0)),
        "no" | "false" | "negative" => Some(ScoreReading::Level(0.0)),
        "up" | "thumbs_up" | "thumbs-up" | "thumbs up" | "👍" => {
            Some(ScoreReading::Verdict { is_bad: false })
        }
        "down" | "thumbs_down" | "thumbs-down" | "thumbs down" | "👎" => {
            Some(ScoreReading::Verdict { is_bad: true })
        }
        lower if is_in(BAD, lower) => Some(ScoreReading::Verdict { is_bad: true }),
        _ => names_harm(&words(label)).map(|is_bad| ScoreReading::Verdict { is_bad }),
    }
}

fn top_of_scale(name: &[String], scores: &[&Score]) -> Option<f64> {
    if is_in(AMOUNTS, name.first()?) || is_in(UNITS, name.last()?) {
        return None;
    }
    let values = || scores.iter().filter_map(|score| score.value);
    let is_from_one = has_any(FROM_ONE_TO_FIVE, name) && values().all(|value| value >= 1.0);
    let highest = values().fold(if is_from_one { 5.0 } else { 0.0 }, f64::max);
    SCALES.into_iter().find(|top| highest <= *top)
}

/// For each of one evaluation's scores, whether it is bad.
pub fn are_bad(name: &str, scores: &[&Score]) -> Vec<bool> {
    /// An unknown evaluation that is mostly under this level looks for something rare.
    const IDLE_PERCENT: u64 = 10;
    let name = words(name);
    if has_any(CLASSES, &name) {
        return vec![false; scores.len()];
    }
    let top = top_of_scale(&name, scores);
    let mut labels = foldhash::HashMap::default();
    let mut readings = Vec::new();
    for score in scores {
        let of_label = score
            .label
            .as_deref()
            .and_then(|label| *labels.entry(label).or_insert_with(|| read_label(label)));
        readings.push(of_label.or_else(|| Some(ScoreReading::Level(score.value? / top?))));
    }
    let is_harm = names_harm(&name).or_else(|| {
        let percents = readings.iter().filter_map(|reading| match reading {
            Some(ScoreReading::Level(level)) => Some((100.0 * level).round() as u64),
            _ => None,
        });
        (has_any(OPINIONS, &name) || median(percents) >= IDLE_PERCENT).then_some(false)
    });
    let is_bad = |reading| match (reading, is_harm) {
        (Some(ScoreReading::Verdict { is_bad }), _) => is_bad,
        (Some(ScoreReading::Level(level)), Some(true)) => level > 0.5,
        (Some(ScoreReading::Level(level)), Some(false)) => level < 0.5,
        _ => false,
    };
    readings.into_iter().map(is_bad).collect()
}
