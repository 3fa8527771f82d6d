//! One object per span, as home-made exporters and dumps of SDK objects spell it.

use super::{Around, Field, Layout, List};

pub const LAYOUT: Layout = Layout {
    fields: &[
        (Field::List(List::Plain), &["data", "traces"]),
        (
            Field::Around(Around::Resource),
            &["resource_attributes", "resourceAttributes"],
        ),
        (
            Field::Around(Around::Scope),
            &["instrumentationScope", "instrumentation_scope"],
        ),
        (Field::PlainId, &["id"]),
        (Field::Ids, &["spanContext", "_spanContext", "span_context"]),
        (
            Field::Parent,
            &["parent_id", "parentId", "parent", "parentSpanContext"],
        ),
        (Field::Name, &["span_name", "spanName"]),
        (
            Field::Start,
            &[
                "start_time",
                "startTime",
                "start",
                "timestamp",
                "time",
                "started_at",
            ],
        ),
        (Field::End, &["end_time", "endTime", "end", "ended_at"]),
        (Field::StartNanos, &["start_time_ns", "start_ns"]),
        (Field::EndNanos, &["end_time_ns", "end_ns"]),
        (Field::Duration(1), &["duration_ns", "durationNano"]),
        (Field::Duration(1_000_000), &["duration_ms", "durationMs"]),
        (Field::Status, &["status_code", "statusCode", "status.code"]),
        (
            Field::StatusMessage,
            &[
                "status_message",
                "statusMessage",
                "status.message",
                "status_description",
            ],
        ),
        (Field::Attributes, &["span_attributes"]),
        (Field::Events, &["span_events"]),
    ],
    finish: None,
};
