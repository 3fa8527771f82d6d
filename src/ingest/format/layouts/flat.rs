//! One object for each span, in any of the usual spellings: home-made exporters, Python's `ConsoleSpanExporter`,
//! dumps of SDK objects, and MLflow's trace JSON.

use bumpalo::Bump;

use super::{Around, Field, Layout, Nature, Spellings, never, nothing_more, otlp};
use crate::ingest::format::RawSpan;

pub static FLAT: Layout = Layout::new(Nature::Span, never, &[otlp::SPAN, USUAL], nothing_more);

/// An event or a link of a span of any layout.
pub static ENTRY: Layout = Layout::new(
    Nature::Span,
    never,
    &[otlp::SPAN, USUAL, &[(Field::Attributes, &["fields"])]],
    name_entry,
);

pub(super) const USUAL: Spellings = &[
    (
        Field::Around(Around::Resource),
        &[
            "resource",
            "resource_attributes",
            "resourceAttributes",
            "Resource",
        ],
    ),
    (
        Field::Around(Around::Scope),
        &[
            "scope",
            "instrumentationScope",
            "instrumentation_scope",
            "instrumentationLibrary",
            "instrumentation_library",
        ],
    ),
    (Field::TraceId, &["TraceId", "traceID"]),
    (Field::SpanId, &["SpanId", "spanID"]),
    (Field::PlainId, &["id"]),
    (
        Field::Ids,
        &[
            "context",
            "spanContext",
            "_spanContext",
            "span_context",
            "SpanContext",
        ],
    ),
    (
        Field::Parent,
        &[
            "parent_id",
            "parentId",
            "ParentSpanId",
            "parentSpanID",
            "parentSpanContext",
            "parent",
        ],
    ),
    (
        Field::Name,
        &[
            "span_name",
            "spanName",
            "Name",
            "operationName",
            "eventName",
            "event_name",
        ],
    ),
    (Field::StartNanos, &["start_time_ns", "start_ns"]),
    (
        Field::Start,
        &[
            "start_time",
            "startTime",
            "StartTime",
            "started_at",
            "start",
        ],
    ),
    (Field::StartNanos, &["timeUnixNano", "time_unix_nano"]),
    (Field::Start, &["timestamp", "Timestamp", "time", "Time"]),
    (Field::EndNanos, &["end_time_ns", "end_ns"]),
    (
        Field::End,
        &["end_time", "endTime", "EndTime", "ended_at", "end"],
    ),
    (
        Field::Duration(1),
        &["duration_ns", "durationNano", "Duration"],
    ),
    (Field::Duration(1_000_000), &["duration_ms", "durationMs"]),
    (Field::Duration(1_000), &["duration"]),
    (
        Field::Status,
        &[
            "status.code",
            "status_code",
            "statusCode",
            "Status",
            "StatusCode",
        ],
    ),
    (
        Field::StatusMessage,
        &[
            "status_message",
            "statusMessage",
            "status.message",
            "status_description",
        ],
    ),
    (
        Field::Attributes,
        &["span_attributes", "Attributes", "tags"],
    ),
    (Field::DroppedAttributes, &["DroppedAttributeCount"]),
    (Field::Events, &["span_events", "Events", "logs"]),
];

/// Jaeger names an event by its field `event`, and Zipkin by `value`.
fn name_entry(entry: &mut RawSpan<'_>, _: &Bump) {
    if !entry.name.is_set() {
        entry.name = entry.take_attribute("event").or(entry.take_loose("value"));
    }
}
