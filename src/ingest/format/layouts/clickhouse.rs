//! Rows of the Collector's ClickHouse table `otel_traces`, as JSONEachRow.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::{Around, Field, Layout};
use crate::ingest::format::span::joined;
use crate::ingest::format::{RawSpan, Value};

pub const LAYOUT: Layout = Layout {
    fields: &[
        (Field::Around(Around::Resource), &["ResourceAttributes"]),
        (Field::TraceId, &["TraceId"]),
        (Field::SpanId, &["SpanId"]),
        (Field::Parent, &["ParentSpanId"]),
        (Field::Name, &["SpanName"]),
        (Field::Start, &["Timestamp"]),
        (Field::Duration(1), &["Duration"]),
        (Field::Status, &["StatusCode"]),
        (Field::StatusMessage, &["StatusMessage"]),
        (Field::Attributes, &["SpanAttributes"]),
        (Field::Kept("traceState"), &["TraceState"]),
        (Field::Ignored, &["ServiceName"]),
    ],
    finish: Some((&["SpanAttributes"], finish)),
};

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let (name, version) = (
        span.take_loose("ScopeName"),
        span.take_loose("ScopeVersion"),
    );
    span.set_scope(name, version, arena);
    span.events = span.events.or(rows(span, "Events.", arena));
    span.links = span.links.or(rows(span, "Links.", arena));
}

/// A `Nested` column comes as one array per field; this turns them into one array of objects.
fn rows<'a>(span: &mut RawSpan<'a>, prefix: &str, arena: &'a Bump) -> Value<'a> {
    let mut rows: Vec<serde_json::Map<String, Json>> = Vec::new();
    for column in span
        .loose
        .extract_if(.., |member| member.key.starts_with(prefix.as_bytes()))
    {
        let cells = column.value.elements();
        rows.resize(rows.len().max(cells.len()), serde_json::Map::new());
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.insert(
                Value::String(&column.key[prefix.len()..])
                    .text()
                    .into_owned(),
                cell.to_json(),
            );
        }
    }
    if rows.is_empty() {
        Value::Null
    } else {
        joined(&[Json::from(rows).to_string().as_bytes()], arena)
    }
}
