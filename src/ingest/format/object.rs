//! Puts the members of one record in their places in a span.

use bumpalo::Bump;

use super::attributes::{attributes_of, push_flattened};
use super::layouts::{Field, Layout, Meaning, Nature};
use super::time::{read_time, scaled};
use super::{Attribute, RawSpan, SpanId, Status, TraceId, Value};
use crate::base::Nanos;

/// What a record has said so far that has no place in the span.
#[derive(Default)]
pub(super) struct Object<'a> {
    pub has_own_id: bool,
    /// Its ids are spelled as on a program's console.
    pub is_printed: bool,
    pub children: Value<'a>,
    /// Of the key that has filled each place.
    ranks: [u8; Field::PLACES],
    duration: Option<Nanos>,
    plain_id: Value<'a>,
}

impl<'a> Object<'a> {
    #[inline(always)]
    pub fn take(
        &mut self,
        meaning: Meaning,
        key: &'a [u8],
        value: Value<'a>,
        span: &mut RawSpan<'a>,
        arena: &'a Bump,
    ) {
        if meaning.place != 0 {
            let rank = &mut self.ranks[usize::from(meaning.place)];
            if meaning.rank < *rank || !value.is_set() {
                return;
            }
            *rank = meaning.rank;
        }
        match meaning.field {
            Field::Around(around) => span.around.set(around, value),
            Field::TraceId => span.trace = TraceId::read(value),
            Field::SpanId => {
                span.id = SpanId::read(value);
                self.has_own_id = true;
            }
            Field::PlainId => self.plain_id = value,
            Field::Ids => self.take_ids(Attribute { key, value }, span),
            Field::Parent => span.parent = SpanId::read_parent(value),
            Field::Name => span.name = value,
            Field::Kind => span.kind = value,
            Field::StartNanos => span.start = value.whole().unwrap_or_else(|| read_time(value)),
            Field::EndNanos => span.end = value.whole().unwrap_or_else(|| read_time(value)),
            Field::Start => span.start = read_time(value),
            Field::End => span.end = read_time(value),
            Field::Duration(unit) => self.duration = value.number().map(|_| scaled(value, unit)),
            Field::Status => read_status(value, span),
            Field::StatusMessage => span.status_message = value.or(span.status_message),
            Field::Attributes => attributes_of(value.structure(arena), &mut span.attributes, arena),
            Field::DroppedAttributes => span.dropped_attributes = value.whole().unwrap_or(0),
            Field::Events => span.events = value,
            Field::Links => span.links = value,
            Field::Body => span.body = value.unwrapped().or(span.body),
            Field::Children => self.children = value,
            Field::Kept(name) => span.kept.push(Attribute {
                key: name.as_bytes(),
                value,
            }),
            // OTLP says to ignore unknown keys.
            Field::Loose if !span.around.is_otlp => span.loose.push(Attribute { key, value }),
            Field::Loose | Field::Ignored => {}
        }
    }

    fn take_ids(&mut self, member: Attribute<'a>, span: &mut RawSpan<'a>) {
        let id = member.value.get(&["span_id", "spanId"]);
        if !id.is_set() {
            span.loose.push(member);
            return;
        }
        self.is_printed = true;
        if !self.has_own_id {
            self.has_own_id = true;
            span.id = SpanId::read(id);
        }
        if !span.trace.is_set() {
            span.trace = TraceId::read(member.value.get(&["trace_id", "traceId"]));
        }
    }

    /// Does what needs all the members.
    #[inline(always)]
    pub fn complete(&self, layout: &Layout, span: &mut RawSpan<'a>, arena: &'a Bump) {
        if span.around.is_otlp {
            return;
        }
        if !self.has_own_id {
            span.id = SpanId::read(self.plain_id);
        }
        if let Some(duration) = self.duration
            && span.end == 0
            && span.start != 0
        {
            span.end = span.start.saturating_add(duration);
        }
        span.around.is_log |= layout.nature == Nature::Log;
        (layout.finish)(span, arena);
        for Attribute { key, value } in span.loose.drain(..) {
            push_flattened(key, value, &mut span.attributes, arena);
        }
        if span.around.session.is_set() && !span.attribute("session.id").is_set() {
            span.set("session.id", span.around.session);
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
