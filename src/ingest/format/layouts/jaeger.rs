//! Jaeger's JSON: times in microseconds, the parent among references, and kind, scope and status among tags.

use bumpalo::Bump;

use super::{Around, Field, Layout, Nature, Spellings};
use crate::ingest::format::{RawSpan, SpanId, Status, TraceId, Value};

pub static SPAN: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has_all(&["spanID", "operationName"]),
    &[FIELDS],
    finish,
);

const FIELDS: Spellings = &[
    (Field::Around(Around::Resource), &["process"]),
    (Field::TraceId, &["traceID"]),
    (Field::SpanId, &["spanID"]),
    (Field::Parent, &["parentSpanID"]),
    (Field::Name, &["operationName"]),
    (Field::Start, &["startTime"]),
    (Field::Duration(1_000), &["duration"]),
    (Field::Attributes, &["tags"]),
    (Field::Events, &["logs"]),
    (Field::Kept("flags"), &["flags"]),
    (Field::Ignored, &["warnings"]),
];

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let references = span.take_loose("references");
    let is_local = |reference: &Value<'_>| TraceId::read(reference.get(&["traceID"])) == span.trace;
    let local: Vec<_> = references.elements().into_iter().filter(is_local).collect();
    if let Some(parent) = local
        .iter()
        .find(|reference| reference.get(&["refType"]).is("CHILD_OF"))
    {
        span.parent = SpanId::read(parent.get(&["spanID"]));
    } else {
        span.links = references;
    }
    let process = span.take_loose("processID");
    span.around.resource = span
        .around
        .resource
        .or(span.around.processes.get(&[&process.text()]));
    span.kind = span.take_attribute("span.kind");
    read_otel_tags(span, arena);
}

/// What OpenTelemetry's exporters to other formats move into tags.
pub fn read_otel_tags<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let mut tag = |new: &str, old: &str| span.take_attribute(new).or(span.take_attribute(old));
    let name = tag("otel.scope.name", "otel.library.name");
    let version = tag("otel.scope.version", "otel.library.version");
    span.set_scope(name, version, arena);
    span.status = Status::read(span.take_attribute("otel.status_code"));
    span.status_message = span.take_attribute("otel.status_description");
    span.dropped_attributes = span
        .take_attribute("otel.dropped_attributes_count")
        .whole()
        .unwrap_or(0);
    let error = span.take_attribute("error");
    if error != Value::Null && !error.is("false") {
        span.status = Status::Error;
        if !error.is("true") {
            span.status_message = span.status_message.or(error);
        }
    }
}
