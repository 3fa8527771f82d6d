//! Go's `stdouttrace` exporter.

use super::{Around, Field, Layout, Nature, Spellings, nothing_more};

pub static SPAN: Layout = Layout::new(
    Nature::Span,
    |keys| keys.has("SpanContext"),
    &[FIELDS],
    nothing_more,
);

const FIELDS: Spellings = &[
    (Field::Around(Around::Resource), &["Resource"]),
    (
        Field::Around(Around::Scope),
        &["InstrumentationScope", "InstrumentationLibrary"],
    ),
    (Field::Ids, &["SpanContext"]),
    (Field::Parent, &["Parent"]),
    (Field::Name, &["Name"]),
    (Field::Kind, &["SpanKind"]),
    (Field::Start, &["StartTime"]),
    (Field::End, &["EndTime"]),
    (Field::Status, &["Status"]),
    (Field::Attributes, &["Attributes"]),
    (Field::DroppedAttributes, &["DroppedAttributes"]),
    (Field::Events, &["Events"]),
    (Field::Links, &["Links"]),
    (Field::Kept("droppedEventsCount"), &["DroppedEvents"]),
    (Field::Kept("droppedLinksCount"), &["DroppedLinks"]),
    (Field::Ignored, &["ChildSpanCount"]),
];
