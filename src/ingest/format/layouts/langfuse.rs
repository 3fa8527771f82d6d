//! Langfuse's observations, in the camelCase of its API and the snake_case of its SDK and its blob exports. Their
//! fields become the attributes that Langfuse's own SDK would have set.

use bumpalo::Bump;

use super::{Around, Field, Layout, Nature, RecordKeys, Spellings, nothing_more};
use crate::ingest::format::attributes::attributes_of;
use crate::ingest::format::{Attribute, RawSpan, Status, Value};

pub static OBSERVATION: Layout = Layout::new(Nature::Span, claims, &[FIELDS], finish);

pub static SCORE: Layout = Layout::new(
    Nature::Lookalike("a Langfuse score, which is no span"),
    |keys| {
        keys.has_all(&["observationId", "dataType"])
            || keys.has_all(&["observation_id", "data_type"])
    },
    &[],
    nothing_more,
);

const FIELDS: Spellings = &[
    (Field::Around(Around::Session), &["sessionId", "session_id"]),
    (Field::TraceId, &["traceId", "trace_id"]),
    (Field::PlainId, &["id"]),
    (
        Field::Parent,
        &["parentObservationId", "parent_observation_id"],
    ),
    (Field::Name, &["name"]),
    (Field::Start, &["startTime", "start_time"]),
    (Field::End, &["endTime", "end_time"]),
    (Field::StatusMessage, &["statusMessage", "status_message"]),
];

/// Each attribute, with the fields that may give it.
const ATTRIBUTES: [(&str, &[&str]); 8] = [
    ("langfuse.observation.type", &["type"]),
    (
        "langfuse.observation.model.name",
        &["model", "providedModelName", "provided_model_name"],
    ),
    (
        "langfuse.observation.usage_details",
        &["usageDetails", "usage_details", "usage"],
    ),
    (
        "langfuse.observation.cost_details",
        &["costDetails", "cost_details"],
    ),
    (
        "langfuse.observation.completion_start_time",
        &["completionStartTime", "completion_start_time"],
    ),
    ("langfuse.observation.input", &["input"]),
    ("langfuse.observation.output", &["output"]),
    ("user.id", &["userId", "user_id"]),
];

/// A dump that leaves out nulls has neither a parent nor usage on its root.
fn claims(keys: &RecordKeys<'_>) -> bool {
    let has_own_key = keys.has_any(&[
        "parentObservationId",
        "parent_observation_id",
        "usageDetails",
        "usage_details",
    ]);
    let has_own_shape = keys.has_all(&["type", "traceId", "startTime", "projectId"])
        || keys.has_all(&["type", "trace_id", "start_time", "project_id"]);
    keys.has("id") && (has_own_key || has_own_shape) && !keys.has_any(&["span_id", "spanId"])
}

fn finish<'a>(span: &mut RawSpan<'a>, arena: &'a Bump) {
    // An old observation has its `usage` beside empty details.
    span.loose.retain(|member| member.value.bytes() != b"{}");
    for (key, fields) in ATTRIBUTES {
        span.set(key, span.first_loose(fields));
    }
    if span.first_loose(&["level"]).is("ERROR") {
        span.status = Status::Error;
    }
    // An event has no end of its own.
    if span.first_loose(&["type"]).is("event") {
        span.end = span.start;
    }
    for (key, value) in span.first_loose(&["metadata"]).structure(arena).members() {
        match key {
            b"attributes" => attributes_of(value.structure(arena), &mut span.attributes, arena),
            b"resourceAttributes" => span.around.resource = value,
            b"scope" => span.around.scope = value.structure(arena),
            _ if let Some(key) = key.strip_prefix(b"attributes.") => {
                span.attributes.push(Attribute { key, value });
            }
            _ => {
                let key = format!("langfuse.observation.metadata.{}", Value::Json(key).text());
                span.set(arena.alloc_str(&key), value);
            }
        }
    }
    span.loose.clear();
}
