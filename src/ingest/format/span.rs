//! The one span type that every format is read into. It borrows from the input.

use bumpalo::Bump;

use super::container::{Around, List};
use super::{SpanId, TraceId, Value};
use crate::base::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    /// With its JSON escapes.
    pub key: &'a [u8],
    pub value: Value<'a>,
}

/// OTLP's status codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    #[default]
    Unset,
    Ok,
    Error,
}

impl Status {
    pub(super) fn read(value: Value<'_>) -> Self {
        // A dataframe turns the codes into floats.
        let text = value.bytes().strip_suffix(b".0").unwrap_or(value.bytes());
        let word = text
            .rsplit(|byte| matches!(byte, b'_' | b'.'))
            .next()
            .unwrap_or_default();
        let is_any = |words: &[&str]| {
            words
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
        };
        if is_any(&["2", "error", "failed", "failure"]) {
            Self::Error
        } else if is_any(&["1", "ok", "success"]) {
            Self::Ok
        } else {
            Self::Unset
        }
    }
}

/// What an enclosing object says about the spans inside it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Surroundings<'a> {
    pub resource: Value<'a>,
    pub scope: Value<'a>,
    /// Jaeger's resources, by process id.
    pub processes: Value<'a>,
    /// The session id that a store gives for the whole trace.
    pub session: Value<'a>,
    /// Inside OTLP's own lists, where unknown keys are ignored instead of being attributes.
    pub is_otlp: bool,
    pub is_log: bool,
}

impl<'a> Surroundings<'a> {
    pub(super) fn set(&mut self, member: Around, value: Value<'a>) {
        match member {
            Around::Resource => self.resource = value,
            Around::Scope => self.scope = value,
            Around::Processes => self.processes = value,
            Around::Session => self.session = session_id(value).or(self.session),
        }
    }

    pub(super) fn enter(&mut self, list: List) {
        self.is_otlp |= list == List::Scopes;
        self.is_log |= list == List::LogRecords;
    }
}

/// The id itself, or the one in MLflow's `info`.
fn session_id(value: Value<'_>) -> Value<'_> {
    if !value.is_object() {
        return value;
    }
    let metadata = value.get(&["trace_metadata", "request_metadata"]);
    metadata.get(&["mlflow.trace.session"])
}

/// A span, a log record, or one of a span's events or links.
#[derive(Debug, Default)]
pub struct RawSpan<'a> {
    pub trace: TraceId,
    pub id: SpanId,
    pub parent: SpanId,
    pub name: Value<'a>,
    pub kind: Value<'a>,
    pub start: Nanos,
    /// 0 while unfinished.
    pub end: Nanos,
    pub status: Status,
    pub status_message: Value<'a>,
    pub attributes: Vec<Attribute<'a>>,
    pub dropped_attributes: u64,
    pub events: Value<'a>,
    pub links: Value<'a>,
    /// A log record's body.
    pub body: Value<'a>,
    pub around: Surroundings<'a>,
    /// OTLP members that mean nothing here, but that an export must keep.
    pub(super) kept: Vec<Attribute<'a>>,
    /// Members that no layout has a field for. What its layout leaves of them become attributes.
    pub(super) loose: Vec<Attribute<'a>>,
}

impl<'a> RawSpan<'a> {
    /// Empties the span, and keeps its allocations.
    #[inline]
    pub(super) fn reset(&mut self, around: Surroundings<'a>) {
        // Field by field: this runs for every span, and building a new one moves all of it.
        self.trace = TraceId::default();
        self.id = SpanId::default();
        self.parent = SpanId::default();
        self.name = Value::Null;
        self.kind = Value::Null;
        self.start = 0;
        self.end = 0;
        self.status = Status::Unset;
        self.status_message = Value::Null;
        self.attributes.clear();
        self.dropped_attributes = 0;
        self.events = Value::Null;
        self.links = Value::Null;
        self.body = Value::Null;
        self.around = around;
        self.kept.clear();
        self.loose.clear();
    }

    /// Of several attributes with one key, the last counts, as in the SDKs.
    pub fn attribute(&self, key: &str) -> Value<'a> {
        self.attributes
            .iter()
            .rfind(|attribute| attribute.key == key.as_bytes())
            .map_or(Value::Null, |found| found.value)
    }

    pub(super) fn set(&mut self, key: &'a str, value: Value<'a>) {
        if value.is_set() {
            self.attributes.push(Attribute {
                key: key.as_bytes(),
                value,
            });
        }
    }

    /// Sets each member of an object as an attribute, with `prefix` before its key.
    pub(super) fn set_each(&mut self, prefix: &str, object: Value<'a>, arena: &'a Bump) {
        for (key, value) in object.members() {
            if value.is_set() {
                let key = arena.alloc_slice_copy(&[prefix.as_bytes(), key].concat());
                self.attributes.push(Attribute { key, value });
            }
        }
    }

    /// The first of these loose members that has a value.
    pub(super) fn first_loose(&self, keys: &[&str]) -> Value<'a> {
        let value_of = |key: &&str| {
            let member = self
                .loose
                .iter()
                .find(|member| member.key == key.as_bytes())?;
            Some(member.value).filter(|value| value.is_set())
        };
        keys.iter().find_map(value_of).unwrap_or_default()
    }

    pub(super) fn take_loose(&mut self, key: &str) -> Value<'a> {
        take(&mut self.loose, key)
    }

    pub(super) fn take_attribute(&mut self, key: &str) -> Value<'a> {
        take(&mut self.attributes, key)
    }

    /// Sets the scope from a format that spells it as two fields.
    pub(super) fn set_scope(&mut self, name: Value<'a>, version: Value<'a>, arena: &'a Bump) {
        if let Value::String(name) = name {
            let scope = [
                br#"{"name":""#,
                name,
                br#"","version":""#,
                version.bytes(),
                br#""}"#,
            ];
            self.around.scope = Value::Json(arena.alloc_slice_copy(&scope.concat()));
        }
    }
}

fn take<'a>(list: &mut Vec<Attribute<'a>>, key: &str) -> Value<'a> {
    list.iter()
        .position(|member| member.key == key.as_bytes())
        .map_or(Value::Null, |at| list.remove(at).value)
}
