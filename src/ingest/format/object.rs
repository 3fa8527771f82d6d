//! Puts the members of one object in their places in a span.

use bumpalo::Bump;

use super::layouts::{Field, Finish, List};
use super::span::push_flattened;
use super::time::{read_time, scaled};
use super::{Attribute, RawSpan, SpanId, Status, TraceId, Value};
use crate::base::Nanos;

/// What an object has turned out to be so far.
#[derive(Default)]
pub(super) struct Object<'a> {
    pub has_own_id: bool,
    /// Its ids are spelled as on a program's console.
    pub is_printed: bool,
    /// It holds lists or another signal, so it is no span itself.
    pub is_wrapper: bool,
    /// Lists that came before the resource or scope which they need.
    pub postponed: Vec<(List, &'a [u8])>,
    pub finish: Option<Finish>,
    duration: Option<Nanos>,
    plain_id: Value<'a>,
}

impl<'a> Object<'a> {
    #[inline(always)]
    pub fn take(&mut self, field: Field, key: &'a [u8], value: Value<'a>, span: &mut RawSpan<'a>) {
        match field {
            Field::Around(member) => span.around.set(member, value),
            Field::TraceId => span.trace = TraceId::read(value),
            Field::SpanId => (span.id, self.has_own_id) = (SpanId::read(value), true),
            Field::PlainId => self.plain_id = value,
            Field::Ids => {
                let id = value.get(&["span_id", "spanId"]);
                if id.is_set() {
                    (span.id, self.has_own_id, self.is_printed) = (SpanId::read(id), true, true);
                    span.trace = TraceId::read(value.get(&["trace_id", "traceId"]));
                }
            }
            Field::Parent => span.parent = SpanId::read_parent(value),
            Field::Name => span.name = value,
            Field::Kind => span.kind = value,
            Field::StartNanos => span.start = value.whole().unwrap_or_else(|| read_time(value)),
            Field::EndNanos => span.end = value.whole().unwrap_or_else(|| read_time(value)),
            Field::Start => span.start = read_time(value),
            Field::End => span.end = read_time(value),
            Field::Duration(unit) => self.duration = value.number().map(|_| scaled(value, unit)),
            Field::Status => read_status(value, span),
            Field::StatusMessage => span.status_message = value,
            Field::DroppedAttributes => span.dropped_attributes = value.whole().unwrap_or(0),
            Field::Events => span.events = value,
            Field::Links => span.links = value,
            Field::Body => span.body = value.unwrapped(),
            Field::Severity => span.around.is_log = true,
            Field::OtherSignal => self.is_wrapper = true,
            Field::Kept(name) => span.kept.push(Attribute {
                key: name.as_bytes(),
                value,
            }),
            Field::Loose | Field::List(_) if !span.around.is_otlp => {
                span.loose.push(Attribute { key, value })
            }
            Field::Loose | Field::List(_) | Field::Attributes | Field::Ignored => {}
        }
    }

    /// Does what needs all the members.
    #[inline(always)]
    pub fn complete(&self, span: &mut RawSpan<'a>, arena: &'a Bump) {
        if !self.has_own_id {
            span.id = SpanId::read(self.plain_id);
        }
        if let Some(duration) = self.duration.filter(|_| span.end == 0 && span.start != 0) {
            span.end = span.start.saturating_add(duration);
        }
        if let Some(finish) = self
            .finish
            .filter(|_| !span.around.is_otlp && self.postponed.is_empty())
        {
            finish(span, arena);
        }
        for Attribute { key, value } in span.loose.drain(..) {
            push_flattened(key, value, &mut span.attributes, arena);
        }
    }
}

#[inline]
fn read_status<'a>(value: Value<'a>, span: &mut RawSpan<'a>) {
    match value {
        Value::Json(b"{}") => {}
        Value::Json(_) => {
            for (key, value) in value.members() {
                match key {
                    b"code" | b"Code" | b"status_code" | b"statusCode" => {
                        span.status = Status::read(value)
                    }
                    _ => span.status_message = span.status_message.or(value),
                }
            }
        }
        _ => span.status = Status::read(value),
    }
}
