//! Rows of the Collector's ClickHouse tables `otel_traces` and `otel_logs`, with attributes as maps or JSON columns.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::{Around, Field, Layout, Nature, Spellings};
use crate::ingest::format::attributes::push_nested;
use crate::ingest::format::{Attribute, RawSpan, Value};

pub static SPAN: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has_any(&["SpanAttributes", "SpanName"]),
    &[COLUMNS],
    finish,
);

pub static LOG: Layout = Layout::new(
    Nature::Log,
    |keys| keys.has("LogAttributes"),
    &[COLUMNS],
    finish,
);

const COLUMNS: Spellings = &[
    (Field::Around(Around::Resource), &["ResourceAttributes"]),
    (Field::TraceId, &["TraceId"]),
    (Field::SpanId, &["SpanId"]),
    (Field::Parent, &["ParentSpanId"]),
    (Field::Name, &["SpanName", "EventName"]),
    (Field::Kind, &["SpanKind"]),
    (Field::Start, &["Timestamp"]),
    (Field::Duration(1), &["Duration"]),
    (Field::Status, &["StatusCode"]),
    (Field::StatusMessage, &["StatusMessage"]),
    (Field::Attributes, &["SpanAttributes", "LogAttributes"]),
    (Field::Events, &["Events"]),
    (Field::Links, &["Links"]),
    (Field::Body, &["Body"]),
    (Field::Kept("traceState"), &["TraceState"]),
    (Field::Kept("severityText"), &["SeverityText"]),
    (Field::Kept("severityNumber"), &["SeverityNumber"]),
    (
        Field::Ignored,
        &[
            "ServiceName",
            "SpanAttributesKeys",
            "LogAttributesKeys",
            "ResourceAttributesKeys",
        ],
    ),
];

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    // A JSON column nests every dotted key, whatever its namespace.
    if span.attributes.iter().any(|own| own.value.is_object()) {
        for Attribute { key, value } in std::mem::take(&mut span.attributes) {
            push_nested(key, value, &mut span.attributes, arena);
        }
    }
    let name = span.take_loose("ScopeName");
    let version = span.take_loose("ScopeVersion");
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
        Value::Json(arena.alloc_str(&Json::from(rows).to_string()).as_bytes())
    }
}
