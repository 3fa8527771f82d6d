//! Langfuse's observations. Their fields become the attributes that Langfuse's own SDK would have set.

use bumpalo::Bump;

use super::{Around, Field, Layout, List};
use crate::ingest::format::span::attributes_of;
use crate::ingest::format::{RawSpan, Status, Value};

pub const LAYOUT: Layout = Layout {
    fields: &[
        (Field::List(List::Observations), &["observations"]),
        (Field::Around(Around::Session), &["trace", "sessionId"]),
        (Field::Parent, &["parentObservationId"]),
    ],
    finish: Some((&["parentObservationId", "usageDetails"], finish)),
};

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    let usage = span.take_loose("usageDetails").or(span.take_loose("usage"));
    span.set("langfuse.observation.usage_details", usage);
    for (field, key) in [
        ("type", "langfuse.observation.type"),
        ("model", "langfuse.observation.model.name"),
        ("input", "langfuse.observation.input"),
        ("output", "langfuse.observation.output"),
    ] {
        let value = span.take_loose(field);
        span.set(key, value);
    }
    span.set("session.id", session_id(span.around.session));
    if span.take_loose("level").is("ERROR") {
        span.status = Status::Error;
    }
    // An event has no end of its own.
    if span.attribute("langfuse.observation.type").is("event") {
        span.end = span.start;
    }
    let metadata = span.take_loose("metadata").structure(arena);
    match metadata.get(&["attributes"]).structure(arena) {
        Value::Null => span.set("langfuse.observation.metadata", metadata),
        original => attributes_of(original, &mut span.attributes, arena),
    }
    span.around.resource = metadata.get(&["resourceAttributes"]);
    span.around.scope = metadata.get(&["scope"]);
    span.loose.clear();
}

fn session_id(session: Value<'_>) -> Value<'_> {
    if let Value::Json(_) = session {
        session.get(&["sessionId"])
    } else {
        session
    }
}
