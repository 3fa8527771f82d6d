//! The model of a request whose dialect does not say where that is. Without it, the request would have no price.

use super::{Reading, literal};
use crate::ingest::format::{Reader, Value};

/// What requests and responses call it, best first.
const NAMES: [&str; 6] = [
    "model",
    "model_name",
    "model_id",
    "modelId",
    "modelVersion",
    "model_version",
];

/// An attribute of such a name, or else such a member of one. The span's events are searched too.
pub fn find<'a>(reading: &Reading<'_, 'a>) -> Value<'a> {
    let mut attributes = reading.span.attributes.to_vec();
    Reader::entries(reading.span.events, reading.arena, |event| {
        attributes.extend_from_slice(&event.attributes);
    });
    for name in NAMES {
        for attribute in &attributes {
            let last_part = attribute.key.rsplit(|byte| *byte == b'.').next();
            if last_part == Some(name.as_bytes()) && is_a_name(attribute.value) {
                return attribute.value;
            }
        }
    }
    for name in NAMES {
        for attribute in &attributes {
            let member = literal::member(attribute.value, &[name], reading.arena);
            if is_a_name(member) {
                return member;
            }
        }
    }
    Value::Null
}

fn is_a_name(value: Value<'_>) -> bool {
    matches!(value, Value::String([_, ..])) && literal::text_of(value).is_none()
}
