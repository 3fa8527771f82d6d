//! A turn's tool calls, each boiled down to what triage compares.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use regex::Regex;
use serde_json::Value as Json;

use super::separator::Arguments;
use super::{Thresholds, shell, wording};
use crate::answer::brief::verdict;
use crate::answer::content::{Content, Part};
use crate::answer::place::Place;
use crate::answer::prompt::{Request, Thread};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::dialect::messages::size_of_json;
use crate::ingest::journal;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, Call, NodeRef, Outcome};

/// A longer result is the same as another only if every byte is.
const MASKED_UP_TO: usize = 4096;
/// Arguments that only count the tries, and so make no call another one.
const COUNTERS: [&str; 8] = [
    "attempt",
    "attempts",
    "attempt_number",
    "attemptNumber",
    "retry",
    "retry_count",
    "retryCount",
    "try",
];

pub struct Execution {
    /// Its failed attempt, else its last; or, for a call with no span, the request that got its result.
    pub place: Place,
    pub thread: Thread,
    pub tool: Name,
    pub start: Nanos,
    pub end: Nanos,
    /// Equal for the calls of one parallel set: the set's start.
    pub round: Nanos,
    /// How long the tool itself worked; 0 if it ran a model, or may have waited for a person.
    pub own_time: Nanos,
    pub arguments: Arguments,
    /// Digests; 0 for what was not captured.
    pub arguments_digest: u64,
    pub result_digest: u64,
    pub result_bytes: usize,
    pub failure: Option<Box<CallFailure>>,
}

pub struct CallFailure {
    /// From the span's `error.type` or the exit code, and so free of content.
    pub code: Option<String>,
    pub message: String,
    /// A later attempt, or a later call with the same arguments, succeeded.
    pub is_recovered: bool,
    /// What failed was a request or call inside it.
    pub is_passed_on: bool,
    /// Nothing is wrong: the user said no, a search found nothing, or a test failed until it was mended.
    pub is_ordinary: bool,
}

impl CallFailure {
    fn is_exit(&self) -> bool {
        self.code
            .as_ref()
            .is_some_and(|code| code.starts_with("exit "))
    }

    /// Equal for failures with the same error. A message is told by its opening, and a command may print anything.
    pub fn likeness(&self) -> u64 {
        let telling = if self.is_exit() { 0 } else { 2 };
        let opening: String = wording::steady_words(&self.message).take(telling).collect();
        digest((&self.code, opening))
    }
}

impl Execution {
    /// Its failure, if the tool is to blame.
    pub fn fault(&self) -> Option<&CallFailure> {
        let failure = self.failure.as_deref();
        failure.filter(|failure| !failure.is_passed_on && !failure.is_ordinary)
    }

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
    if let Json::Object(members) = &mut sorted
        && members.len() > 1
    {
        members.retain(|key, value| !value.is_number() || !COUNTERS.contains(&key.as_str()));
    }
    sorted.sort_all_objects();
    sorted.to_string()
}

fn result_digest(result: &Json) -> u64 {
    let of_text = |text: &str| match text.len() {
        ..=MASKED_UP_TO => digest(wording::without_clock(text)),
        _ => digest(text),
    };
    match result {
        Json::Null => 0,
        Json::String(text) => of_text(text),
        other => of_text(&other.to_string()),
    }
}

fn failure_of(
    tool: Name,
    content: &Content,
    node: Option<NodeRef<'_>>,
) -> Option<Box<CallFailure>> {
    let (exit_code, message) = verdict(content, node.is_some_and(NodeRef::has_failed));
    let message = message?;
    let error_type =
        || Some(crate::base::privacy::error_type(node?.class.error_type?.as_str()).to_owned());
    let code = exit_code
        .filter(|code| *code != 0)
        .map(|code| format!("exit {code}"))
        .or_else(error_type);
    let is_answer =
        code.as_deref() == Some("exit 1") && shell::is_question(tool.as_str(), &content.arguments);
    Some(Box::new(CallFailure {
        is_ordinary: is_answer || is_refusal_by_user(&message),
        message,
        code,
        is_recovered: false,
        is_passed_on: node.is_some_and(|node| node.has_failed() && !node.is_failure()),
    }))
}

/// In the words of the coding agents, and of the frameworks that ask for approval.
fn is_refusal_by_user(message: &str) -> bool {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?ix-u)
            \buser\ (?:doesn't\ want\ to|did\ not\ allow|(?:has\ )?(?:rejected|denied|declined|cancell?ed)
                \ (?:the\ |this\ )?(?:tool|permission|execution|command|edit|call))
            | (?:rejected|denied|declined|cancell?ed|aborted|interrupted)\ by\ (?:the\ )?user(?:$|[\ .,:;\]])
            | ^permission\ to\ use\ | requested\ permissions\ to
            | tool\ (?:call|execution)\ was\ (?:denied|not\ approved)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    REFUSAL.is_match(message)
}

/// The requests and agents directly below a tool span.
fn work_inside(tool: NodeRef<'_>) -> impl Iterator<Item = NodeRef<'_>> {
    /// Enough to see past the plumbing, and not so many that nested tools take quadratic time.
    const REACH: usize = 64;
    let below = tool.analysis.nodes.subtree(tool.id).skip(1).take(REACH);
    below
        .map(move |id| tool.analysis.node(id))
        .filter(move |node| {
            let is_work = node.kind == Kind::Agent || node.kind == Kind::Inference;
            is_work && node.nearest_work == Some(tool.id) && node.start < tool.end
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
        let node = telling_attempt(analysis, call);
        let mut content = Content::default();
        if has_content || node.has_failed() || node.fingerprint != 0 {
            content = Content::of_call(node, store)?;
            has_content = !content.is_empty() || !executions.is_empty() && has_content;
        }
        let place = Place::new(turn, node.id);
        let mut execution =
            Execution::new(place, Thread::of(node), call.tool, call.start, &content);
        execution.end = call.end;
        execution.round = analysis.set_of(call).start;
        execution.own_time = own_time(node);
        if calls_of_tool[&call.tool] >= thresholds.loop_rounds {
            execution.result_digest = result_digest(&content.result);
        }
        execution.failure = failure_of(call.tool, &content, Some(node));
        if let Some(failure) = &mut execution.failure {
            failure.is_recovered = node.is_recovered();
            if failure.is_ordinary {
                execution.own_time = 0;
            }
        }
        executions.push(execution);
    }
    if executions.iter().any(|call| call.failure.is_some()) {
        recover_by_later_calls(&mut executions);
    }
    Ok(executions)
}

fn telling_attempt<'a>(analysis: &'a Analysis, call: &Call) -> NodeRef<'a> {
    let mut attempts = analysis.attempts(call).iter();
    let failed = attempts.rfind(|attempt| attempt.outcome == Outcome::Failed);
    analysis.node(failed.unwrap_or(analysis.last_attempt(call)).node)
}

fn own_time(node: NodeRef<'_>) -> Nanos {
    // A coding agent's log times a call from the model's asking, so the prompt for permission is in it.
    let is_logged = node.class.emitter.origin.scope_name == journal::SCOPE;
    if is_logged || node.outcome() == Outcome::Paused || work_inside(node).next().is_some() {
        return 0;
    }
    // Of a call in phases, such as a wait for permission and then the work, the last is the work.
    let last_phase = node
        .children()
        .filter(|child| child.kind == Kind::Phase)
        .last();
    last_phase.unwrap_or(node).span().duration()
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

/// A command that fails, and passes after other work, has done its job: it is a test or a build.
/// `executions` are by their start.
pub fn excuse_mended_commands(executions: &mut [Execution]) {
    let Some(first) = executions.iter().position(|call| call.fault().is_some()) else {
        return;
    };
    let mut next_pass: HashMap<(Name, String), Nanos> = HashMap::default();
    let mut next_success = None;
    for call in executions[first..].iter_mut().rev() {
        let command = shell::KEYS.iter().find_map(|key| call.arguments.get(key));
        let job = command.and_then(shell::job);
        let is_command = job.is_some();
        let key = (call.tool, job.unwrap_or_default());
        let Some(failure) = &mut call.failure else {
            next_pass.insert(key, call.start);
            next_success = Some(call.start);
            continue;
        };
        // The attempts of one call end with the one that passed.
        let own_pass = failure.is_recovered.then_some(call.end);
        let pass = next_pass.get(&key).copied().or(own_pass);
        let is_after_work = next_success
            .zip(pass)
            .is_some_and(|(work, pass)| work < pass);
        failure.is_ordinary |= is_after_work && (is_command || failure.is_exit());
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
                failure: failure_of(tool, &content, None),
                ..Execution::new(place, request.thread, tool, request.start, &content)
            });
        }
    }
    executions
}
