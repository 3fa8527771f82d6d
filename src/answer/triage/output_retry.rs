//! Output that failed validation, so that the model was asked again.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::problem::Occurrence;
use super::scene::{Scene, grouped};
use super::{Problem, ProblemKind, wording};
use crate::answer::content::{Content, Part};
use crate::answer::prompt::Request;
use crate::base::text::{clip, unquoted};
use crate::base::units::plural;

/// A request that hands the model a complaint about its last output.
pub struct RejectedOutput {
    request: Request,
    /// The tool that the output was to be the arguments of.
    tool: Option<String>,
    complaint: String,
}

impl RejectedOutput {
    pub fn of(
        request: &Request,
        content: &Content,
        has_span: impl Fn(&str, &str) -> bool,
    ) -> Option<Self> {
        let (tool, complaint) = complaint_about_output(content, has_span)?;
        Some(Self {
            request: request.clone(),
            tool: tool.map(String::from),
            complaint,
        })
    }
}

/// The tool that the last output was to be the arguments of, and what a request's new input says is wrong with it.
/// `has_span` tells by its id and tool whether a call ran, so that its result is the tool's own.
pub fn complaint_about_output(
    content: &Content,
    has_span: impl Fn(&str, &str) -> bool,
) -> Option<(Option<&str>, String)> {
    // A user may quote such words too, but not in answer to nothing.
    content.last_answer()?;
    let mut parts = content
        .new_input()
        .iter()
        .flat_map(|message| &message.parts);
    parts.find_map(|part| match part {
        Part::Result { id, value } => match content.call_answered_by(id) {
            Some((id, tool, _)) if has_span(id, tool) => None,
            call => Some((call.map(|(_, tool, _)| tool), complaint_in(value)?)),
        },
        Part::Text(text) => Some((None, complaint_in_text(text)?)),
        _ => None,
    })
}

/// Pydantic and Zod list their errors, each with a path and a message.
fn complaint_in(result: &Json) -> Option<String> {
    let listed = || {
        let first = result.as_array()?.first()?;
        let message = first.get("msg").or(first.get("message"))?.as_str()?;
        let path = first.get("loc").or(first.get("path"))?.as_array()?;
        let path: Vec<_> = path.iter().map(unquoted).collect();
        Some(format!("{}: {message}", path.join(".")))
    };
    listed().or_else(|| complaint_in_text(result.as_str()?))
}

fn complaint_in_text(text: &str) -> Option<String> {
    static FAULT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u)
            validation\ ?(?:error|feedback|failed) | failed\ (?:schema\ )?validation
            | (?:failed\ to|unable\ to|(?:could|can)\ ?(?:not|n't)(?:\ be)?)\ pars
            | (?:invalid|not\ (?:a\ )?valid|n't\ valid|malformed)\ (?:json|format|output|input\ for\ tool)
            | (?:does|did)\ ?(?:not|n't)\ (?:match|conform\ to|follow)\ (?:the\ )?(?:\w+\ )?(?:schema|format)
            | OutputParserException | JSONDecodeError";
        Regex::new(pattern).expect("the pattern is valid")
    });
    // A document or a user may speak of such faults too, but does not open as an error does.
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u)
            ^[[:punct:][:digit:][:space:]]*
            (?: (?:an\ )?[\w.]*(?:error|exception) | validation | invalid | malformed | failed | unable | could
              | (?:(?:your|the|that|this)\ )?(?:(?:last|previous)\ )?
                (?:reply|response|answer|output|json|input|arguments|schema|tool)\b
              | (?:that|this)\ (?:is|was|did|does) | i\ (?:could|can) )";
        Regex::new(pattern).expect("the pattern is valid")
    });
    static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u)
            fix\ (?:the\ errors\ and\ try\ again|your\ mistakes)
            | (?:respond|reply|answer|try)\ again\ (?:with|in|using)\ (?:only\ )?(?:a\ )?valid\ json";
        Regex::new(pattern).expect("the pattern is valid")
    });
    /// A framework says so at the start or the end, and what lies between may be any document.
    const EDGE: usize = 200;
    let start = &text[..text.floor_char_boundary(EDGE)];
    let end = &text[text.floor_char_boundary(text.len().saturating_sub(EDGE / 4))..];
    let is_complaint = OPENING.is_match(start) && FAULT.is_match(start)
        || DEMAND.is_match(start)
        || DEMAND.is_match(end);
    is_complaint.then(|| {
        clip(
            &start.split_whitespace().collect::<Vec<_>>().join(" "),
            EDGE,
        )
    })
}

pub fn find(scene: &Scene<'_>) -> Vec<Problem> {
    let rejections = scene.turns().flat_map(|turn| &turn.rejections);
    let (thresholds, turns) = (scene.thresholds, scene.turns().count());
    let mut groups = grouped(rejections, |one| one.tool.as_deref());
    groups.retain(|_, same| thresholds.is_pattern(same.len(), turns, thresholds.request_rate));
    let described = groups
        .into_iter()
        .map(|(tool, same)| describe(scene, tool, &same, turns));
    described.flatten().collect()
}

fn describe(
    scene: &Scene<'_>,
    tool: Option<&str>,
    rejections: &[&RejectedOutput],
    turns: usize,
) -> Option<Problem> {
    let occurrence = |one: &&RejectedOutput| Occurrence {
        nanodollars: scene.cost(&one.request),
        time: one.request.end - one.request.start,
        ..Occurrence::at(&one.request.place)
    };
    let found = rejections.iter().map(occurrence).collect();
    let mut problem = Problem::new(ProblemKind::OutputRetry, scene.names(tool), found)?;
    let what = problem.subject.first().map_or("the output", String::as_str);
    problem.headline = format!("{what} fails validation");
    problem.summary = format!(
        "{what} fails validation and is asked for again, {} in {}",
        plural(rejections.len(), "time"),
        plural(turns, "turn")
    );
    scene.quote(
        &mut problem,
        wording::commonest(rejections.iter().map(|one| one.complaint.as_str())),
    );
    problem.advice =
        "Put the rule in the field's description, or have the provider enforce the schema.".into();
    Some(problem)
}
