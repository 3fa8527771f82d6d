//! Zipkin v2: every tag is a string, and events are annotations.

use bumpalo::Bump;

use super::jaeger::read_otel_tags;
use super::{Around, Field, Layout, Nature, Spellings};
use crate::ingest::format::RawSpan;

pub static SPAN: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has("localEndpoint"),
    &[FIELDS],
    finish,
);

const FIELDS: Spellings = &[
    (Field::Around(Around::Resource), &["localEndpoint"]),
    (Field::TraceId, &["traceId"]),
    (Field::PlainId, &["id"]),
    (Field::Parent, &["parentId"]),
    (Field::Name, &["name"]),
    (Field::Kind, &["kind"]),
    (Field::Start, &["timestamp"]),
    (Field::Duration(1_000), &["duration"]),
    (Field::Attributes, &["tags"]),
    (Field::Events, &["annotations"]),
    (Field::Ignored, &["remoteEndpoint", "shared", "debug"]),
];

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    read_otel_tags(span, arena);
    // Zipkin leaves out a duration of under a microsecond.
    span.end = span.end.max(span.start);
}
