//! A turn's tool calls, each boiled down to what triage compares.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::separator::Arguments;
use super::{Thresholds, wording};
use crate::answer::brief::verdict;
use crate::answer::content::{Content, Part};
use crate::answer::place::Place;
use crate::answer::prompt::{Request, Thread};
use crate::base::intern::Name;
use crate::base::text::unquoted;
use crate::base::{Nanos, digest};
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::dialect::messages::size_of_json;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, Call, NodeRef, Outcome};

/// A longer result is the same as another only if every byte is.
const MASKED_UP_TO: usize = 4096;

pub struct Execution {
    /// Its failed attempt, else its last; or, for a call with no span, the request that got its result.
    pub place: Place,
    pub thread: Thread,
    pub tool: Name,
    pub start: Nanos,
    pub end: Nanos,
    /// Equal for the calls of one parallel set: the set's start.
    pub round: Nanos,
    /// How long the tool itself worked; 0 if it waited for a person or ran a model.
    pub own_time: Nanos,
    pub arguments: Arguments,
    /// Digests; 0 for what was not captured.
    pub arguments_digest: u64,
    pub result_digest: u64,
    pub result_bytes: usize,
    pub failure: Option<Box<Failure>>,
}

pub struct Failure {
    /// From the span's `error.type` or the exit code, and so free of content.
    pub code: Option<String>,
    pub message: String,
    /// A later attempt, or a later call with the same arguments, succeeded.
    pub is_recovered: bool,
    /// What failed was a request or call inside it.
    pub is_passed_on: bool,
}

impl Execution {
    fn new(place: Place, thread: Thread, tool: Name, time: Nanos, content: &Content) -> Self {
        let has_arguments = !content.arguments.is_null();
        Self {
            place,
            thread,
            tool,
            start: time,
            end: time,
            round: time,
            own_time: 0,
            arguments: Arguments::of(&content.arguments),
            arguments_digest: if has_arguments {
                digest(canonical(&content.arguments))
            } else {
                0
            },
            result_digest: 0,
            result_bytes: size_of_json(&content.result),
            failure: None,
        }
    }
}

/// The same text for the same arguments, in whatever order the model wrote them.
fn canonical(arguments: &Json) -> String {
    let mut sorted = arguments.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

fn result_digest(result: &Json) -> u64 {
    match unquoted(result) {
        _ if result.is_null() => 0,
        text if text.len() > MASKED_UP_TO => digest(text),
        text => digest(wording::without_clock(&text)),
    }
}

fn failure_of(content: &Content, site: Option<NodeRef<'_>>) -> Option<Box<Failure>> {
    let (exit_code, message) = verdict(content, site.is_some_and(NodeRef::has_failed));
    let error_type =
        || Some(crate::base::privacy::error_type(site?.shape.error_type?.as_str()).to_owned());
    Some(Box::new(Failure {
        message: message?,
        code: exit_code
            .filter(|code| *code != 0)
            .map(|code| format!("exit {code}"))
            .or_else(error_type),
        is_recovered: false,
        is_passed_on: site.is_some_and(|site| site.has_failed() && !site.is_failure()),
    }))
}

/// The requests and agents directly below a tool span.
fn work_inside(tool: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    /// Enough to see past the plumbing, and not so many that nested tools take quadratic time.
    const REACH: usize = 64;
    let below = tool.analysis.nodes.subtree(tool.id).skip(1).take(REACH);
    below
        .map(move |id| tool.analysis.site(id))
        .filter(move |site| {
            let is_work = site.kind == Kind::Agent || site.kind == Kind::Inference;
            is_work && site.host == Some(tool.id) && site.start < tool.end
        })
}

/// The calls that have spans.
pub fn traced(
    turn: &Arc<Turn>,
    analysis: &Analysis,
    store: &Store,
    thresholds: &Thresholds,
) -> Result<Vec<Execution>, Gone> {
    let mut calls_of_tool: HashMap<Name, usize> = HashMap::default();
    for call in analysis.calls(turn.index) {
        *calls_of_tool.entry(call.tool).or_default() += 1;
    }
    let mut executions = Vec::new();
    // An emitter captures content for all calls or for none.
    let mut has_content = true;
    for call in analysis.calls(turn.index) {
        let site = telling_attempt(analysis, call);
        let mut content = Content::default();
        if has_content || site.has_failed() || site.fingerprint != 0 {
            content = Content::of_call(site, store)?;
            has_content = !content.is_empty() || !executions.is_empty() && has_content;
        }
        let place = Place::new(turn, site.id);
        let mut execution =
            Execution::new(place, Thread::of(site), call.tool, call.start, &content);
        execution.end = call.end;
        execution.round = analysis.set_of(call).start;
        execution.own_time = own_time(site);
        if calls_of_tool[&call.tool] >= thresholds.loop_rounds {
            execution.result_digest = result_digest(&content.result);
        }
        execution.failure = failure_of(&content, Some(site));
        if let Some(failure) = &mut execution.failure {
            failure.is_recovered = site.is_recovered();
        }
        executions.push(execution);
    }
    recover_by_later_calls(&mut executions);
    Ok(executions)
}

fn telling_attempt<'a>(analysis: &'a Analysis, call: &Call) -> NodeRef<'a> {
    let mut attempts = analysis.attempts(call).iter();
    let failed = attempts.rfind(|attempt| attempt.outcome == Outcome::Failed);
    analysis.site(failed.unwrap_or(analysis.last_attempt(call)).node)
}

fn own_time(site: NodeRef<'_>) -> Nanos {
    if site.outcome() == Outcome::Paused || work_inside(site).next().is_some() {
        return 0;
    }
    // Of a call in phases, such as a wait for permission and then the work, the last is the work.
    let last_phase = site
        .children()
        .filter(|child| child.kind == Kind::Phase)
        .last();
    last_phase.unwrap_or(site).span().duration()
}

/// A non-zero exit code is no failure to the spans, so its recovery is found here.
fn recover_by_later_calls(executions: &mut [Execution]) {
    let mut last_success: HashMap<(Name, u64), Nanos> = HashMap::default();
    for call in executions
        .iter()
        .filter(|call| call.failure.is_none() && call.arguments_digest != 0)
    {
        let latest = last_success
            .entry((call.tool, call.arguments_digest))
            .or_default();
        *latest = call.start.max(*latest);
    }
    for call in executions {
        if let Some(failure) = &mut call.failure {
            let success = last_success.get(&(call.tool, call.arguments_digest));
            failure.is_recovered |= success.is_some_and(|time| *time > call.start);
        }
    }
}

/// The calls that have no spans, from the request that was given their results.
pub fn untraced(request: &Request, given: &Content) -> Vec<Execution> {
    let mut executions = Vec::new();
    for part in given.new_input().iter().flat_map(|message| &message.parts) {
        if let Part::Result { id, value } = part
            && let Some((_, tool, arguments)) = given.call_answered_by(id)
        {
            let content = Content {
                arguments: arguments.clone(),
                result: value.clone(),
                ..Content::default()
            };
            let (place, tool) = (request.place.clone(), Name::new(tool));
            executions.push(Execution {
                result_digest: result_digest(value),
                failure: failure_of(&content, None),
                ..Execution::new(place, request.thread, tool, request.start, &content)
            });
        }
    }
    executions
}
