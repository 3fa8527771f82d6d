//! Requests that the provider refused or that broke off: one problem for each status.

use std::sync::LazyLock;

use regex::Regex;

use super::observed::Observed;
use super::problem::Occurrence;
use super::scene::{Scene, grouped};
use super::{Problem, ProblemKind, bursts, wording};
use crate::answer::Detail;
use crate::answer::content::of_record;
use crate::answer::prompt::Request;
use crate::base::text::{clip, listing, unquoted};
use crate::base::units::{count, plural};
use crate::base::{Nanos, digest, privacy};
use crate::ingest::format::Record;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// Errors that are named after their status, as the providers' SDKs name them.
const NAMED: [(&str, &str); 9] = [
    ("ratelimit", "429"),
    ("throttling", "429"),
    ("resourceexhausted", "429"),
    ("overloaded", "529"),
    ("internalserver", "500"),
    ("serviceunavailable", "503"),
    ("authentication", "401"),
    ("badrequest", "400"),
    ("timeout", "timeout"),
];

pub struct Refusal {
    request: Request,
    /// An HTTP status, or else the error's type.
    status: String,
    message: String,
    is_recovered: bool,
}

impl Refusal {
    pub fn of(request: &Request, node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        let record = Detail::of(node, store)?.record;
        let message = of_record(&record, false).error.unwrap_or_default();
        Ok(Self {
            request: request.clone(),
            status: status(node, &record, &message),
            message: clip(message.split("Traceback (").next().unwrap_or_default(), 200),
            is_recovered: node.is_recovered(),
        })
    }
}

fn status(node: NodeRef<'_>, record: &Record, message: &str) -> String {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?i-u)(?:^|(?:status|code|error|http)[_ ]?(?:code)?['":= (]+)([45][0-9][0-9])\b"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut events = record.events.iter();
    let raised = events.find_map(|event| event.attributes.get("exception.type")?.as_str());
    let kind = node
        .class
        .error_type
        .map(|name| name.as_str())
        .or(raised)
        .unwrap_or("error");
    let http = [
        "http.response.status_code",
        "http.status_code",
        "status_code",
    ]
    .iter()
    .find_map(|key| record.attributes.get(*key))
    .map(unquoted)
    .unwrap_or_default();
    if let Some(found) = [&http, kind, message]
        .iter()
        .find_map(|text| STATED.captures(text))
    {
        return found[1].into();
    }
    let letters = format!("{kind}{}", clip(message, 60))
        .to_lowercase()
        .replace(['_', ' '], "");
    match NAMED.iter().find(|(name, _)| letters.contains(name)) {
        Some((_, status)) => (*status).into(),
        None => privacy::error_type(kind.rsplit('.').next().unwrap_or(kind)).into(),
    }
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let (thresholds, total) = (scene.thresholds, scene.requests().count());
    let refusals = scene
        .turns()
        .flat_map(|turn| turn.refusals.iter().map(move |one| (turn, one)));
    let mut problems = Vec::new();
    for (status, refused) in grouped(refusals, |(_, one)| one.status.as_str()) {
        let failed_turns = refused
            .iter()
            .filter(|(turn, one)| ends_turn(turn, one))
            .count();
        if thresholds.is_pattern(refused.len(), total, thresholds.request_rate)
            || thresholds.is_pattern(failed_turns, scene.turns().count(), 0.0)
        {
            problems.extend(describe(scene, status, &refused, total));
        }
    }
    problems
}

fn ends_turn(turn: &Observed, refusal: &Refusal) -> bool {
    turn.has_failed && !refusal.is_recovered
}

fn describe(
    scene: &Scene<'_>,
    status: &str,
    refused: &[(&Observed, &Refusal)],
    total: usize,
) -> Option<Problem> {
    let occurrence = |(turn, one): &(&Observed, &Refusal)| Occurrence {
        time: one.request.end - one.request.start,
        has_failed_turn: ends_turn(turn, one),
        ..Occurrence::at(&one.request.place)
    };
    let models = scene.names(refused.iter().map(|(_, one)| one.request.model()));
    let mut problem = Problem::new(
        ProblemKind::ModelFailure,
        models,
        refused.iter().map(occurrence).collect(),
    )?;
    problem.signature.errors.insert(digest(status));
    problem.headline = format!("{} fails with {status}", problem.subject[0]);
    problem.summary = format!(
        "{} of {} fail with {status}, on {}",
        count(refused.len() as u64),
        plural(total, "request"),
        listing(&problem.subject)
    );
    let times: Vec<_> = refused.iter().map(|(_, one)| one.request.start).collect();
    problem.evidence.extend(windows(scene, &times));
    let recovered = refused.iter().filter(|(_, one)| one.is_recovered).count();
    if recovered > 0 {
        problem.evidence.push(format!(
            "{} of them succeeded when tried again",
            count(recovered as u64)
        ));
    }
    scene.quote(
        &mut problem,
        wording::commonest(refused.iter().map(|(_, one)| one.message.as_str())),
    );
    problem.advice = match status {
        "429" => "Send fewer requests at once, back off for longer, or have the limit raised.",
        "401" | "403" => "Check the key, and its access to this model.",
        _ if status.starts_with('4') => {
            "The provider refuses the request itself; its message says why."
        }
        _ => "Retry with a back-off, or fall back on another model.",
    }
    .into();
    Some(problem)
}

/// When the failures came: in a few bursts, or else between the first and the last.
fn windows(scene: &Scene<'_>, failures: &[Nanos]) -> Vec<String> {
    /// The bursts that are named must hold this share of the failures.
    const COVERAGE: f64 = 0.75;
    let starts = || scene.requests().map(|request| request.start);
    let found = bursts::find(failures.to_vec(), starts(), scene.thresholds.min_count);
    let named = found.iter().take(bursts::NAMED);
    let covered: usize = named.map(|burst| burst.failures).sum();
    if covered as f64 >= COVERAGE * failures.len() as f64 {
        return bursts::sentences(&found, failures, starts, "request");
    }
    let (Some(&first @ 1..), Some(&last)) = (failures.iter().min(), failures.iter().max()) else {
        return Vec::new();
    };
    let tries = starts()
        .filter(|start| (first..=last).contains(start))
        .count();
    vec![bursts::sentence(
        [first, last],
        failures.len(),
        tries,
        "request",
    )]
}
