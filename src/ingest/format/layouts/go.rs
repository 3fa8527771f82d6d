//! Go's `stdouttrace` exporter.

use super::{Around, Field, Layout};

pub const LAYOUT: Layout = Layout {
    fields: &[
        (Field::Around(Around::Resource), &["Resource"]),
        (
            Field::Around(Around::Scope),
            &["InstrumentationScope", "InstrumentationLibrary"],
        ),
        (Field::Ids, &["SpanContext"]),
        (Field::Parent, &["Parent"]),
        (Field::Name, &["Name"]),
        (Field::Kind, &["SpanKind"]),
        (Field::Start, &["StartTime", "Time"]),
        (Field::End, &["EndTime"]),
        (Field::Status, &["Status"]),
        (Field::Attributes, &["Attributes"]),
        (
            Field::DroppedAttributes,
            &["DroppedAttributes", "DroppedAttributeCount"],
        ),
        (Field::Events, &["Events"]),
        (Field::Links, &["Links"]),
        (Field::Kept("droppedEventsCount"), &["DroppedEvents"]),
        (Field::Kept("droppedLinksCount"), &["DroppedLinks"]),
        (Field::OtherSignal, &["ScopeMetrics"]),
        (Field::Ignored, &["ChildSpanCount"]),
    ],
    finish: None,
};
