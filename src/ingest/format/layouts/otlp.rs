//! OTLP/JSON, with the snake_case of protobuf's printer and Tempo's older names.

use super::{Around, Field, Layout, List};

pub const LAYOUT: Layout = Layout {
    fields: &[
        (
            Field::List(List::Resources),
            &[
                "resourceSpans",
                "resource_spans",
                "batches",
                "resourceLogs",
                "resource_logs",
            ],
        ),
        (
            Field::List(List::Scopes),
            &["scopeSpans", "scope_spans", "scopeLogs", "scope_logs"],
        ),
        (
            Field::List(List::Scopes),
            &[
                "instrumentationLibrarySpans",
                "instrumentation_library_spans",
            ],
        ),
        (Field::List(List::Spans), &["spans"]),
        (
            Field::List(List::LogRecords),
            &["logRecords", "log_records"],
        ),
        (
            Field::OtherSignal,
            &[
                "resourceMetrics",
                "resource_metrics",
                "resourceProfiles",
                "resource_profiles",
            ],
        ),
        (Field::Around(Around::Resource), &["resource"]),
        (
            Field::Around(Around::Scope),
            &["scope", "instrumentationLibrary", "instrumentation_library"],
        ),
        (Field::TraceId, &["traceId", "trace_id"]),
        (Field::SpanId, &["spanId", "span_id"]),
        (Field::Parent, &["parentSpanId", "parent_span_id"]),
        (Field::Name, &["name", "eventName", "event_name"]),
        (Field::Kind, &["kind"]),
        (
            Field::StartNanos,
            &[
                "startTimeUnixNano",
                "start_time_unix_nano",
                "timeUnixNano",
                "time_unix_nano",
            ],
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
        (Field::Body, &["body"]),
        (
            Field::Severity,
            &[
                "severityNumber",
                "severity_number",
                "severityText",
                "severity_text",
            ],
        ),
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
    ],
    finish: None,
};
