//! The columns of each table, and how each is taken from an answer.

use std::borrow::Cow;

use ColumnSource::{Count, Flag, Real, Text, Time};

use super::{Cell, CellType, Column};
use crate::answer::scores::Score;
use crate::answer::{self, CallAnswer, CallSpans, Exchange, SpanAnswer, Totals, WholeTurn};
use crate::conversation::Number;
use crate::ingest::format::{SpanId, TraceId};
use crate::trace::{Bucket, Outcome};

type Words = Option<Cow<'static, str>>;

/// A column's type, and the way from an answer to its value.
pub enum ColumnSource<T> {
    Text(fn(&T) -> Words),
    Count(fn(&T) -> Option<u64>),
    Real(fn(&T) -> Option<f64>),
    Flag(fn(&T) -> bool),
    Time(fn(&T) -> Option<answer::Time>),
}

/// Neighbouring columns that come from one answer.
pub struct ColumnGroup<T: 'static>(&'static [(&'static str, ColumnSource<T>)]);

impl<T> ColumnGroup<T> {
    pub fn columns(&self) -> Vec<Column> {
        let column = |(name, field): &(&str, ColumnSource<T>)| Column {
            name: (*name).into(),
            cell_type: match field {
                Text(_) => CellType::Text,
                Count(_) => CellType::Count,
                Real(_) => CellType::Real,
                Flag(_) => CellType::Flag,
                Time(_) => CellType::Time,
            },
        };
        self.0.iter().map(column).collect()
    }

    pub fn append(&self, answer: &T, cells: &mut Vec<Cell>) {
        cells.extend(self.0.iter().map(|(_, field)| match field {
            Text(value) => value(answer).map_or(Cell::Null, Cell::Text),
            Count(value) => value(answer).map_or(Cell::Null, Cell::Count),
            Real(value) => value(answer).map_or(Cell::Null, Cell::Real),
            Flag(value) => Cell::Flag(value(answer)),
            Time(value) => value(answer).map_or(Cell::Null, Cell::Time),
        }));
    }
}

fn word(text: impl Into<Option<&'static str>>) -> Words {
    text.into().map(Cow::Borrowed)
}

fn written(value: Option<impl ToString>) -> Words {
    value.map(|value| value.to_string().into())
}

/// Flat records may have none.
fn trace_id(id: TraceId) -> Words {
    written(id.is_set().then_some(id))
}

fn findings(totals: &Totals) -> Words {
    let codes = totals.finding_codes();
    (!codes.is_empty()).then(|| codes.join(" ").into())
}

/// The conversation and turn that a row is of. A trace that is no turn has neither.
#[derive(Default)]
pub struct TurnPosition {
    pub conversation: Words,
    pub mode: Option<&'static str>,
    pub number: Option<Number>,
}

#[rustfmt::skip]
pub const POSITION: ColumnGroup<TurnPosition> = ColumnGroup(&[
    ("conversation", Text(|at| at.conversation.clone())),
    ("mode", Text(|at| word(at.mode))),
    ("turn", Count(|at| Some(at.number?.value().into()))),
    ("ordinal", Count(|at| at.number?.explicit().map(u64::from))),
]);

#[rustfmt::skip]
pub const SPAN: ColumnGroup<SpanAnswer> = ColumnGroup(&[
    ("trace_id", Text(|span| trace_id(span.trace_id))),
    ("span_id", Text(|span| written(Some(span.span_id)))),
    ("parent_span_id", Text(|span| written(span.parent_span_id))),
    ("name", Text(|span| word(span.name))),
    ("kind", Text(|span| word(span.kind.name()))),
    ("operation", Text(|span| word(span.operation))),
    ("agent", Text(|span| word(span.agent))),
    ("tool", Text(|span| word(span.tool))),
    ("call_id", Text(|span| written(span.call_id.as_ref()))),
    ("model", Text(|span| word(span.model))),
    ("provider", Text(|span| word(span.provider))),
    ("emitter", Text(|span| word(span.emitter))),
    ("start", Time(|span| span.start)),
    ("duration_ms", Real(|span| span.duration_ms)),
    ("outcome", Text(|span| word(span.outcome.name()))),
    ("error_type", Text(|span| word(span.error_type))),
    ("is_llm_call", Flag(|span| span.is_request)),
    ("is_orphan", Flag(|span| span.totals.orphans > 0)),
    ("quarantine", Text(|span| word(span.quarantine?.get().code))),
    ("findings", Text(|span| findings(&span.totals))),
    ("bucket", Text(|span| word(span.bucket.map(Bucket::name)))),
]);

#[rustfmt::skip]
pub const TOKENS: ColumnGroup<Totals> = ColumnGroup(&[
    ("input_tokens", Count(|totals| Some(totals.input_tokens))),
    ("output_tokens", Count(|totals| Some(totals.output_tokens))),
    ("cached_tokens", Count(|totals| Some(totals.cached_tokens))),
    ("held_input_tokens", Count(|totals| Some(totals.held_input_tokens))),
    ("held_output_tokens", Count(|totals| Some(totals.held_output_tokens))),
    ("naive_input_tokens", Count(|totals| Some(totals.naive_input_tokens))),
    ("naive_output_tokens", Count(|totals| Some(totals.naive_output_tokens))),
    ("cost_usd", Real(Totals::cost_usd)),
]);

fn spans(call: &CallAnswer) -> Option<&CallSpans> {
    call.spans.as_ref()
}

#[rustfmt::skip]
pub const CALL: ColumnGroup<CallAnswer> = ColumnGroup(&[
    ("trace_id", Text(|call| trace_id(spans(call)?.first.0.trace.id))),
    ("span_id", Text(|call| written(Some(spans(call)?.span_id)))),
    ("call_id", Text(|call| written(call.id.as_ref()))),
    ("tool", Text(|call| word(call.tool))),
    ("agent", Text(|call| word(spans(call)?.agent))),
    ("sibling_set", Count(|call| Some(spans(call)?.set.into()))),
    ("ordered", Flag(|call| spans(call).is_some_and(|spans| spans.is_ordered))),
    ("attempts", Count(|call| Some(call.attempts as u64))),
    ("outcome", Text(|call| word(call.outcome.map(Outcome::name)))),
    ("start", Time(|call| spans(call)?.start)),
    ("duration_ms", Real(|call| spans(call)?.duration_ms)),
    ("only_in", Text(|call| word(call.only_in))),
]);

#[rustfmt::skip]
pub const TURN: ColumnGroup<WholeTurn> = ColumnGroup(&[
    ("trace_id", Text(|turn| trace_id(turn.trace_id()?))),
    ("start", Time(WholeTurn::start)),
    ("duration_ms", Real(WholeTurn::duration_ms)),
    ("complete", Flag(WholeTurn::is_complete)),
    ("only_in", Text(|turn| word(turn.only_in()))),
]);

#[rustfmt::skip]
pub const COUNTS: ColumnGroup<Totals> = ColumnGroup(&[
    ("spans", Count(|totals| Some(totals.spans.into()))),
    ("llm_calls", Count(|totals| Some(totals.llm_calls.into()))),
    ("tool_calls", Count(|totals| Some(totals.tool_calls.into()))),
    ("tool_attempts", Count(|totals| Some(totals.tool_attempts.into()))),
    ("failures", Count(|totals| Some(totals.failures.into()))),
    ("orphans", Count(|totals| Some(totals.orphans.into()))),
    ("quarantined", Count(|totals| Some(totals.quarantined.into()))),
    ("findings", Text(findings)),
]);

#[rustfmt::skip]
pub const SCORED_SPAN: ColumnGroup<(TraceId, SpanId)> = ColumnGroup(&[
    ("trace_id", Text(|(trace, _)| trace_id(*trace))),
    ("span_id", Text(|(_, span)| written(Some(span)))),
]);

#[rustfmt::skip]
pub const SCORE: ColumnGroup<Score> = ColumnGroup(&[
    ("name", Text(|score| written(Some(&score.name)))),
    ("value", Real(|score| score.value)),
    ("label", Text(|score| written(score.label.as_ref()))),
]);

pub const EXPLANATION: ColumnGroup<Score> = ColumnGroup(&[(
    "explanation",
    Text(|score| written(score.explanation.as_ref())),
)]);

#[rustfmt::skip]
pub const EXCHANGE: ColumnGroup<Exchange> = ColumnGroup(&[
    ("input", Text(|exchange| written(exchange.input.as_ref()))),
    ("output", Text(|exchange| written(exchange.output.as_ref()))),
    ("error", Text(|exchange| written(exchange.error.as_ref()))),
]);
