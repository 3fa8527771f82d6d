//! A transcript as data: what JSON, Markdown, HTML and the outline are all written from.

use serde::Serialize;
use serde_json::Value as Json;

use super::{Block, Passage, Said, is_compaction, is_inference, top_step};
use crate::answer::brief::Brief;
use crate::answer::content::{Content, Message, Role};
use crate::answer::scores::Score;
use crate::answer::steps::{self, Step};
use crate::answer::{Disclosure, Time, Totals, WholeTurn};
use crate::base::{Nanos, privacy};
use crate::conversation::Turn;
use crate::dialect::{Kind, exit_code};
use crate::ingest::format::{SpanId, TraceId};
use crate::ingest::source::{Gone, Store};
use crate::trace::{NodeRef, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The system prompt, where it is not the turn before's.
    System,
    Question,
    Request,
    /// The heading of the calls that answer one response.
    Parallel,
    /// A call. If it took several attempts they follow, and have its content.
    Call,
    Attempt,
    Agent,
    /// An agent's own record of its last words.
    Answer,
    Other,
}

/// `docs/show.schema.json` describes it.
#[derive(Clone, Debug, Serialize)]
pub struct StepAnswer {
    pub turn: u32,
    #[serde(rename = "type")]
    pub kind: StepKind,
    pub depth: u32,
    pub span_id: SpanId,
    /// Of the tool, the model, the agent or the span.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: &'static str,
    #[serde(flatten)]
    pub run: Option<Run>,
    /// How many calls a parallel set has, how many attempts a call, or which attempt this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<StepTokens>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub arguments: Json,
    #[serde(skip_serializing_if = "Json::is_null")]
    pub result: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub brief: Brief,
}

/// When a span ran, and how it ended.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub start: Option<Time>,
    #[serde(rename = "duration_ms", serialize_with = "in_milliseconds")]
    pub duration: Nanos,
    pub outcome: &'static str,
    #[serde(skip)]
    pub has_failed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
}

fn in_milliseconds<S: serde::Serializer>(nanos: &Nanos, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(*nanos as f64 / 1e6)
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct StepTokens {
    pub input: u32,
    pub cached: u32,
    pub output: u32,
}

/// A turn without its steps.
#[derive(Clone, Debug, Serialize)]
pub struct TurnHead {
    pub number: u32,
    pub complete: bool,
    pub trace_id: Option<TraceId>,
    pub start: Option<Time>,
    pub totals: Totals,
    pub scores: Vec<Score>,
}

impl TurnHead {
    pub fn of(turn: &WholeTurn, store: &Store, disclosure: Disclosure) -> Result<Self, Gone> {
        let mut scores = turn.scores(store)?;
        for score in &mut scores {
            disclosure.reduce(&mut score.name, privacy::name);
            if let Some(label) = &mut score.label {
                disclosure.reduce(label, privacy::name);
            }
            score.explanation.take_if(|_| !disclosure.has_content());
        }
        Ok(Self {
            number: turn.number().value(),
            complete: turn.is_complete(),
            trace_id: turn.trace_id(),
            start: turn.start(),
            totals: turn.totals(),
            scores,
        })
    }
}

impl Passage {
    /// The figures of the turn that this passage begins.
    pub fn head(&self, store: &Store, disclosure: Disclosure) -> Result<Option<TurnHead>, Gone> {
        match &self.whole {
            Some(turn) if self.is_first => TurnHead::of(turn, store, disclosure).map(Some),
            _ => Ok(None),
        }
    }

    /// The system prompt, if this passage begins a turn that has another than the turn before.
    pub fn system_prompt(&self, store: &Store, is_first_shown: bool) -> Option<StepAnswer> {
        if !self.is_first {
            return None;
        }
        let turn = self.entry.turn.as_deref()?;
        let messages = system_messages(turn, store);
        let is_as_before = |previous: &Turn| system_messages(previous, store) == messages;
        if messages.is_empty()
            || !is_first_shown && self.previous.as_deref().is_some_and(is_as_before)
        {
            return None;
        }
        let analysis = turn.analysis();
        let step = top_step(&analysis, turn.index);
        let bare = self.bare(StepKind::System, step, analysis.node(step.node));
        Some(StepAnswer { messages, ..bare })
    }

    /// The user's words, and then its steps.
    pub fn steps(&self, store: &Store, disclosure: Disclosure) -> Result<Vec<StepAnswer>, Gone> {
        let Some(turn) = &self.entry.turn else {
            return Ok(Vec::new());
        };
        let (opening, blocks) = match disclosure {
            Disclosure::WithContent => (self.opening(store), self.blocks(store)),
            Disclosure::WithoutContent => (Vec::new(), self.headings()),
        };
        let (analysis, mut answers) = (turn.analysis(), Vec::<StepAnswer>::new());
        let mut current = None;
        for Block { step, said } in opening.into_iter().chain(blocks) {
            let node = analysis.node(step.node);
            let kind = kind_of(step, node, &said);
            if current.replace((kind, step.node)) != Some((kind, step.node)) {
                answers.push(self.answer(kind, step, node, disclosure));
            }
            if let Some(answer) = answers.last_mut() {
                answer.add(said, node)?;
            }
        }
        Ok(answers)
    }

    fn bare(&self, kind: StepKind, step: Step, node: NodeRef<'_>) -> StepAnswer {
        StepAnswer {
            turn: self.entry.number.value(),
            kind,
            depth: step.depth + u32::from(step.in_set.is_some()),
            span_id: node.span().id,
            name: "",
            run: None,
            count: None,
            tokens: None,
            messages: Vec::new(),
            arguments: Json::Null,
            result: Json::Null,
            error: None,
            brief: Brief::default(),
        }
    }

    fn answer(
        &self,
        kind: StepKind,
        step: Step,
        node: NodeRef<'_>,
        disclosure: Disclosure,
    ) -> StepAnswer {
        let mut answer = self.bare(kind, step, node);
        let call = node.tool_call();
        answer.count = match step.role {
            steps::StepRole::Set { size, .. } => Some(size),
            steps::StepRole::Call => call.map(|call| node.analysis.attempts(call).len() as u32),
            steps::StepRole::Attempt(number) => Some(number),
            steps::StepRole::Span => None,
        };
        if matches!(
            kind,
            StepKind::Question | StepKind::Answer | StepKind::Parallel
        ) {
            return answer;
        }
        let label = match call {
            Some(call) => call.tool.as_str(),
            None if is_compaction(node) => node.class.name.as_str(),
            None => node.class.label(),
        };
        answer.name = if node.kind.is_model() {
            disclosure.id(label)
        } else {
            disclosure.name(label)
        };
        // A call with several attempts ends as its last does.
        let last = match call {
            Some(call) if step.role == steps::StepRole::Call => {
                node.analysis.node(node.analysis.last_attempt(call).node)
            }
            _ => node,
        };
        answer.run = Some(Run {
            start: Time::of(node.start),
            duration: crate::base::elapsed(node.start, last.span().end),
            outcome: last.outcome().name(),
            has_failed: last.outcome() == Outcome::Failed,
            error_type: last
                .class
                .error_type
                .map(|name| disclosure.error_type(name.as_str())),
            exit_code: None,
        });
        if node.is_request {
            let usage = node.usage;
            answer.tokens = Some(StepTokens {
                input: usage.input,
                cached: usage.cache_read,
                output: usage.output,
            });
        }
        answer
    }
}

fn system_messages(turn: &Turn, store: &Store) -> Vec<Message> {
    let analysis = turn.analysis();
    let first = analysis
        .members(turn.index)
        .filter(is_inference)
        .min_by_key(|node| node.start);
    let content = first.and_then(|node| Content::of(node, store).ok());
    content
        .map(|content| content.system().to_vec())
        .unwrap_or_default()
}

fn kind_of(step: Step, node: NodeRef<'_>, said: &Said) -> StepKind {
    match (step.role, said) {
        (steps::StepRole::Set { .. }, _) => StepKind::Parallel,
        (steps::StepRole::Attempt(_), _) => StepKind::Attempt,
        _ if node.call.is_some() => StepKind::Call,
        (_, Said::Message(message))
            if message.role == Role::User && node.id == node.outline().head =>
        {
            StepKind::Question
        }
        _ if node.kind.is_model() => StepKind::Request,
        (_, Said::Message(_) | Said::Error(_)) => StepKind::Answer,
        _ if node.kind == Kind::Agent => StepKind::Agent,
        _ => StepKind::Other,
    }
}

impl StepAnswer {
    fn add(&mut self, said: Said, node: NodeRef<'_>) -> Result<(), Gone> {
        match said {
            Said::Message(message) => self.messages.push(message),
            Said::Heading => {}
            Said::Run {
                arguments,
                result,
                error,
            } => {
                let content = Content {
                    arguments,
                    result,
                    error,
                    ..Content::default()
                };
                self.brief = Brief::from_content(node, &content);
                if let Some(run) = &mut self.run {
                    run.exit_code = exit_code::of_result(&content.result);
                    run.has_failed |= self.brief.has_failed;
                }
                self.arguments = content.arguments;
                self.result = content.result;
                self.error = content.error;
            }
            Said::Error(error) => self.error = Some(error),
            Said::Gone => return Err(Gone),
        }
        Ok(())
    }
}
