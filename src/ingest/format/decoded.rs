//! Owned, decoded forms of what a span borrows: for the few spans that are looked at closely.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::attributes::attributes_of;
use super::encode::write_attributes;
use super::span::Surroundings;
use super::writer::JsonWriter;
use super::{Attribute, RawSpan, Reader, SpanId, TraceId, Value};
use crate::base::{Nanos, privacy};

pub type Attributes = serde_json::Map<String, Json>;

fn decode(attributes: &[Attribute<'_>]) -> Attributes {
    attributes
        .iter()
        .map(|attribute| {
            (
                Value::String(attribute.key).text().into_owned(),
                attribute.value.to_json(),
            )
        })
        .collect()
}

/// The resource and scope that a span came with.
#[derive(Debug, Default)]
pub struct Origin {
    pub resource: Attributes,
    pub scope_name: String,
    pub scope_version: String,
    /// As OTLP/JSON has it.
    pub(super) resource_json: Vec<u8>,
    pub(super) scope_json: Vec<u8>,
    is_otlp: bool,
}

impl Origin {
    pub fn of<'a>(around: &Surroundings<'a>, arena: &'a Bump) -> Self {
        let resource = resource_attributes(around.resource.structure(arena), arena);
        let scope = around.scope;
        let name = match scope {
            Value::String(_) => scope,
            _ => scope.get(&["name"]),
        };
        let version = scope.get(&["version"]);
        let mut scope_attributes = Vec::new();
        attributes_of(scope.get(&["attributes"]), &mut scope_attributes, arena);
        Self {
            resource: decode(&resource),
            scope_name: name.text().into_owned(),
            scope_version: version.text().into_owned(),
            resource_json: JsonWriter::of_object(|out| write_attributes(out, &resource)),
            scope_json: JsonWriter::of_object(|out| {
                out.key("name").text(name);
                out.key("version").text(version);
                write_attributes(out, &scope_attributes);
            }),
            is_otlp: around.is_otlp,
        }
    }

    /// With only some of the resource's attributes and none of the scope's, and with no private text.
    pub fn with_only(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let mut resource = Attributes::new();
        for (key, value) in &self.resource {
            let value = match value {
                _ if !is_kept(key) || !privacy::is_name(key) => continue,
                Json::String(text) => privacy::id(text).into(),
                Json::Number(_) | Json::Bool(_) => value.clone(),
                Json::Null | Json::Array(_) | Json::Object(_) => continue,
            };
            resource.insert(key.clone(), value);
        }
        let scope = serde_json::json!({
            "name": privacy::id(&self.scope_name),
            "version": privacy::id(&self.scope_version),
        });
        let resource = serde_json::json!({"attributes": resource}).to_string();
        let scope = scope.to_string();
        let around = Surroundings {
            resource: Value::Json(resource.as_bytes()),
            scope: Value::Json(scope.as_bytes()),
            ..Surroundings::default()
        };
        Self::of(&around, &Bump::new())
    }

    pub(super) fn surroundings(&self) -> Surroundings<'_> {
        Surroundings {
            is_otlp: self.is_otlp,
            ..Surroundings::default()
        }
    }
}

/// A resource lists them under a key, or is their map itself. Jaeger and Zipkin name the service beside them.
fn resource_attributes<'a>(resource: Value<'a>, arena: &'a Bump) -> Vec<Attribute<'a>> {
    let mut attributes = Vec::new();
    let service = resource.get(&["serviceName"]);
    if service.is_set() {
        attributes.push(Attribute {
            key: b"service.name",
            value: service,
        });
    }
    match resource.get(&["attributes", "tags"]) {
        Value::Null if service.is_set() => {}
        Value::Null => attributes_of(resource, &mut attributes, arena),
        listed => attributes_of(listed, &mut attributes, arena),
    }
    attributes
}

/// A span event, or a log record that belongs to a span.
#[derive(Clone, Debug)]
pub struct Event {
    pub name: String,
    pub time: Nanos,
    pub attributes: Attributes,
    pub body: Json,
}

impl Event {
    pub fn of(event: &RawSpan<'_>) -> Self {
        let name = event
            .name
            .or(event.attribute("event.name"))
            .text()
            .into_owned();
        Self {
            name,
            time: event.start,
            attributes: decode(&event.attributes),
            body: event.body.to_json(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub status_message: String,
    pub attributes: Attributes,
    pub events: Vec<Event>,
    pub links: Vec<(TraceId, SpanId)>,
}

impl Record {
    pub fn of<'a>(span: &RawSpan<'a>, arena: &'a Bump) -> Self {
        let status_message = span.status_message.text().into_owned();
        let mut record = Self {
            status_message,
            attributes: decode(&span.attributes),
            ..Self::default()
        };
        Reader::entries(span.events, arena, |event| {
            record.events.push(Event::of(event))
        });
        Reader::entries(span.links, arena, |link| {
            record.links.push((link.trace, link.id))
        });
        record
    }
}
