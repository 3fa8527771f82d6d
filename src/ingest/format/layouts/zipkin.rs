//! Zipkin v2: every tag is a string, and events are annotations.

use bumpalo::Bump;

use super::jaeger::read_otel_tags;
use super::{Around, Field, Layout};
use crate::ingest::format::RawSpan;

pub const LAYOUT: Layout = Layout {
    fields: &[
        (Field::Around(Around::Resource), &["localEndpoint"]),
        (Field::Events, &["annotations"]),
        (Field::Ignored, &["remoteEndpoint", "shared", "debug"]),
    ],
    finish: Some((&["localEndpoint"], finish)),
};

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    read_otel_tags(span, arena);
    // Zipkin leaves out a duration of under a microsecond.
    span.end = span.end.max(span.start);
}
