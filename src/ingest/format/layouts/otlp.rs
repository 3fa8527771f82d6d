//! A span or log record within OTLP/JSON's own lists, also in the snake_case of protobuf's printer.

use super::{Field, Layout, Nature, Spellings, never, nothing_more};

pub static OTLP: Layout = Layout::new(Nature::Span, never, &[SPAN, LOG], nothing_more);

pub(super) const SPAN: Spellings = &[
    (Field::TraceId, &["traceId", "trace_id"]),
    (Field::SpanId, &["spanId", "span_id"]),
    (Field::Parent, &["parentSpanId", "parent_span_id"]),
    (Field::Name, &["name"]),
    (Field::Kind, &["kind"]),
    (
        Field::StartNanos,
        &["startTimeUnixNano", "start_time_unix_nano"],
    ),
    (Field::EndNanos, &["endTimeUnixNano", "end_time_unix_nano"]),
    (Field::Status, &["status"]),
    (Field::Attributes, &["attributes"]),
    (
        Field::DroppedAttributes,
        &["droppedAttributesCount", "dropped_attributes_count"],
    ),
    (Field::Events, &["events"]),
    (Field::Links, &["links"]),
    (Field::Kept("traceState"), &["traceState", "trace_state"]),
    (Field::Kept("flags"), &["flags"]),
    (
        Field::Kept("droppedEventsCount"),
        &["droppedEventsCount", "dropped_events_count"],
    ),
    (
        Field::Kept("droppedLinksCount"),
        &["droppedLinksCount", "dropped_links_count"],
    ),
];

/// What a log record has beside those.
pub(super) const LOG: Spellings = &[
    (Field::Name, &["eventName", "event_name"]),
    (Field::StartNanos, &["timeUnixNano", "time_unix_nano"]),
    (Field::Body, &["body"]),
    (
        Field::Kept("observedTimeUnixNano"),
        &["observedTimeUnixNano", "observed_time_unix_nano"],
    ),
    (
        Field::Kept("severityNumber"),
        &["severityNumber", "severity_number"],
    ),
    (
        Field::Kept("severityText"),
        &["severityText", "severity_text"],
    ),
];
