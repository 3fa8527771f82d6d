//! A span that is made from a journal, in the vocabulary of the conventions and with its content left in the rows.

use std::borrow::Cow;

use bumpalo::Bump;

use super::entry::{JournalFailure, JournalTokens, Utterance};
use super::{Excerpt, Program, SCOPE};
use crate::base::Nanos;
use crate::base::intern::Name;
use crate::ingest::format::{Attribute, RawSpan, SpanId, Status, TraceId, Value};
use crate::ingest::source::SegmentId;

pub const PROJECT: &str = "project";
pub const ARGUMENTS: &str = "gen_ai.tool.call.arguments";

/// One trace.
pub struct Drafts {
    pub trace: TraceId,
    pub program: Program,
    pub project: Option<Name>,
    pub user: Option<(&'static str, Name)>,
    pub spans: Vec<Draft>,
}

pub struct Draft {
    pub trace: TraceId,
    pub id: SpanId,
    pub parent: SpanId,
    /// The file that it mostly comes from.
    pub segment: SegmentId,
    pub(super) name: Cow<'static, str>,
    pub start: Nanos,
    /// 0 while it runs, or if it was killed.
    pub end: Nanos,
    pub(super) has_failed: bool,
    pub(super) attributes: Vec<(&'static str, Datum)>,
    /// Stands in for a call's arguments, which are compared and not read; 0 if there are none.
    pub(super) arguments_digest: u64,
    pub(super) content: Vec<DraftContent>,
}

pub enum Datum {
    Text(Cow<'static, str>),
    Count(u64),
    Dollars(f64),
    True,
}

pub enum DraftContent {
    Prompt(Excerpt),
    /// The result of an earlier call, as a request's input.
    ToolResponse {
        id: Option<Box<str>>,
        result: Excerpt,
    },
    Said(Utterance),
    ToolCall {
        id: Option<Box<str>>,
        tool: Name,
        arguments: Option<Excerpt>,
    },
    Arguments(Excerpt),
    Result(Excerpt),
    ErrorMessage(Excerpt),
}

impl Drafts {
    /// The resource and the scope of all its spans, as JSON.
    pub fn origin(&self) -> [String; 2] {
        let mut attributes = serde_json::json!({"service.name": self.program.service()});
        if let Some(project) = self.project {
            attributes[PROJECT] = project.as_str().into();
        }
        if let Some((key, user)) = self.user {
            attributes[key] = user.as_str().into();
        }
        [
            serde_json::json!({"attributes": attributes}).to_string(),
            serde_json::json!({"name": SCOPE}).to_string(),
        ]
    }
}

impl Draft {
    pub(super) fn text(&mut self, key: &'static str, text: impl Into<Cow<'static, str>>) {
        self.attributes.push((key, Datum::Text(text.into())));
    }

    pub(super) fn name(&mut self, key: &'static str, name: Option<Name>) {
        if let Some(name) = name {
            self.text(key, name.as_str());
        }
    }

    pub(super) fn count(&mut self, key: &'static str, count: impl Into<u64>) {
        self.attributes.push((key, Datum::Count(count.into())));
    }

    pub(super) fn flag(&mut self, key: &'static str) {
        self.attributes.push((key, Datum::True));
    }

    pub(super) fn usage(&mut self, tokens: JournalTokens) {
        if tokens.is_zero() {
            return;
        }
        self.count("gen_ai.usage.input_tokens", tokens.input);
        self.count("gen_ai.usage.output_tokens", tokens.output);
        for (key, count) in [
            ("gen_ai.usage.cache_read.input_tokens", tokens.cache_read),
            (
                "gen_ai.usage.cache_creation.input_tokens",
                tokens.cache_write,
            ),
            (
                "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens",
                tokens.cache_write_1h,
            ),
            ("gen_ai.usage.reasoning.output_tokens", tokens.reasoning),
        ] {
            if count > 0 {
                self.count(key, count);
            }
        }
    }

    pub(super) fn failure(&mut self, failure: Option<JournalFailure>) {
        self.has_failed = failure.is_some();
        match failure {
            Some(JournalFailure::Exit(code)) => {
                self.text("error.type", format!("exit {code}"));
                if let Ok(code) = u32::try_from(code) {
                    self.count("process.exit.code", code);
                }
            }
            Some(JournalFailure::Error(kind, message)) => {
                self.name("error.type", Some(kind));
                self.content.extend(message.map(DraftContent::ErrorMessage));
            }
            None => {}
        }
    }

    /// Fills in a span with all but the content, for its facts to be drawn from.
    pub fn outline<'a>(&'a self, span: &mut RawSpan<'a>, arena: &'a Bump) {
        let number = |digits: &str| &*arena.alloc_slice_copy(digits.as_bytes());
        let whole = |count: u64| Value::Int(number(itoa::Buffer::new().format(count)));
        span.trace = self.trace;
        span.id = self.id;
        span.parent = self.parent;
        span.name = escaped(&self.name, arena);
        span.start = self.start;
        span.end = self.end;
        span.status = if self.has_failed {
            Status::Error
        } else {
            Status::Unset
        };
        span.attributes.clear();
        for (key, datum) in &self.attributes {
            let value = match datum {
                Datum::Text(text) => escaped(text, arena),
                Datum::Count(count) => whole(*count),
                Datum::Dollars(dollars) => Value::Double(number(&dollars.to_string())),
                Datum::True => Value::Bool(b"true"),
            };
            let key = key.as_bytes();
            span.attributes.push(Attribute { key, value });
        }
        if self.arguments_digest != 0 {
            span.attributes.push(Attribute {
                key: ARGUMENTS.as_bytes(),
                value: whole(self.arguments_digest),
            });
        }
    }
}

fn escaped<'a>(text: &'a str, arena: &'a Bump) -> Value<'a> {
    if text
        .bytes()
        .any(|byte| matches!(byte, b'"' | b'\\' | ..b' '))
    {
        Value::of_text(text, arena)
    } else {
        Value::literal(text)
    }
}
