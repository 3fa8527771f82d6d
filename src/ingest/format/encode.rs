//! Writes spans of any format as OTLP/JSON lines.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::writer::JsonWriter;
use super::{Attribute, Origin, RawSpan, Reader, Status, Value};
use crate::base::privacy;
use crate::base::text::inert_json;

/// Lines are closed at about this size, which every reader accepts.
const LINE: usize = 256 << 10;
/// OTLP forbids an empty trace id, so the records that named none share this one.
const NO_TRACE: [u8; 16] = [0xff; 16];
/// In the order of OTLP's numbers, from 1.
const KINDS: [&str; 5] = ["internal", "server", "client", "producer", "consumer"];

/// What to write in place of the span's own.
pub struct SpanEdit<'e, 'a> {
    pub name: Value<'a>,
    pub attributes: &'e [Attribute<'a>],
    /// Whether an attribute of an event or link may be written. With a filter, all other private text is left out too.
    pub filter: Option<fn(&Attribute<'_>) -> bool>,
}

impl<'e, 'a> SpanEdit<'e, 'a> {
    /// Keeps all of a span but its attributes.
    pub fn keeping(span: &RawSpan<'a>, attributes: &'e [Attribute<'a>]) -> Self {
        Self {
            name: span.name,
            attributes,
            filter: None,
        }
    }

    fn keeps_private_text(&self) -> bool {
        self.filter.is_none()
    }
}

#[derive(Default)]
pub struct OtlpWriter {
    out: JsonWriter,
    line: Option<OpenLine>,
}

/// A line has one resource, one scope, and either spans or log records.
struct OpenLine {
    /// The address of its origin.
    origin: usize,
    is_log: bool,
    start: usize,
}

impl OtlpWriter {
    pub fn write<'a>(
        &mut self,
        span: &RawSpan<'a>,
        origin: &Origin,
        edit: &SpanEdit<'_, 'a>,
        arena: &'a Bump,
    ) {
        self.prepare_line(origin, span.around.is_log);
        self.out.object(|out| {
            write_ids(out, span);
            if span.around.is_log {
                out.key("eventName").text(span.name);
                out.key("timeUnixNano").quoted_number(span.start);
                out.key("body").object(|out| write_value(out, span.body));
            } else {
                write_span(out, span, edit, arena);
            }
            write_kept(out, span, edit);
            write_attributes(out, edit.attributes);
        });
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_line();
        inert_json(self.out.bytes)
    }

    /// Starts another line, unless the open one can take such a record.
    fn prepare_line(&mut self, origin: &Origin, is_log: bool) {
        let address = std::ptr::from_ref(origin).addr();
        if let Some(line) = &self.line
            && line.origin == address
            && line.is_log == is_log
            && self.out.bytes.len() - line.start < LINE
        {
            return;
        }
        self.end_line();
        let out = &mut self.out;
        self.line = Some(OpenLine {
            origin: address,
            is_log,
            start: out.bytes.len(),
        });
        let [resources, scopes, records] = if is_log {
            ["resourceLogs", "scopeLogs", "logRecords"]
        } else {
            ["resourceSpans", "scopeSpans", "spans"]
        };
        out.open(b'{');
        out.key(resources).open(b'[');
        out.open(b'{');
        out.key("resource").raw(&origin.resource_json);
        out.key(scopes).open(b'[');
        out.open(b'{');
        out.key("scope").raw(&origin.scope_json);
        out.key(records).open(b'[');
    }

    fn end_line(&mut self) {
        if self.line.take().is_some() {
            for bracket in *b"]}]}]}" {
                self.out.close(bracket);
            }
            self.out.end_line();
        }
    }
}

fn write_ids(out: &mut JsonWriter, span: &RawSpan<'_>) {
    let trace = if span.trace.is_set() {
        span.trace.bytes()
    } else {
        NO_TRACE
    };
    out.key("traceId").hex(&trace);
    out.key("spanId").hex(&span.id.bytes());
}

/// The members that a span has and a log record has not.
fn write_span<'a>(
    out: &mut JsonWriter,
    span: &RawSpan<'a>,
    edit: &SpanEdit<'_, 'a>,
    arena: &'a Bump,
) {
    if span.parent.is_set() {
        out.key("parentSpanId").hex(&span.parent.bytes());
    }
    out.key("name").text(edit.name);
    out.key("kind").number(kind_number(span.kind));
    out.key("startTimeUnixNano").quoted_number(span.start);
    out.key("endTimeUnixNano").quoted_number(span.end);
    out.key("status").object(|out| {
        if span.status_message.is_set() && edit.keeps_private_text() {
            out.key("message").text(span.status_message);
        }
        if span.status != Status::Unset {
            out.key("code").number(span.status as u8);
        }
    });
    write_entries(out, "events", span.events, edit, arena, |out, event| {
        out.key("name").text(event_name(event, edit));
        out.key("timeUnixNano").quoted_number(event.start);
    });
    write_entries(out, "links", span.links, edit, arena, write_ids);
}

/// A logging bridge uses the whole message as the name.
fn event_name<'a>(event: &RawSpan<'a>, edit: &SpanEdit<'_, '_>) -> Value<'a> {
    let name = event.name;
    if edit.keeps_private_text() || !name.contains(" ") && privacy::is_name(&name.text()) {
        name
    } else {
        Value::literal("event")
    }
}

/// A span's events or links. `write_own` writes the members that only the one or the other has.
fn write_entries<'a>(
    out: &mut JsonWriter,
    key: &str,
    list: Value<'a>,
    edit: &SpanEdit<'_, 'a>,
    arena: &'a Bump,
    write_own: impl Fn(&mut JsonWriter, &RawSpan<'a>),
) {
    if matches!(list.bytes(), b"" | b"[]") {
        return;
    }
    out.key(key).open(b'[');
    Reader::entries(list, arena, |entry| {
        let is_kept = |attribute: &&Attribute<'_>| edit.filter.is_none_or(|keeps| keeps(attribute));
        out.object(|out| {
            write_own(out, entry);
            write_kept(out, entry, edit);
            write_attributes(out, entry.attributes.iter().filter(is_kept));
        });
    });
    out.close(b']');
}

/// The members that mean nothing here, and that another reader may want.
fn write_kept(out: &mut JsonWriter, span: &RawSpan<'_>, edit: &SpanEdit<'_, '_>) {
    for Attribute { key, value } in span.kept.iter().filter(|kept| kept.value.is_set()) {
        let key = str::from_utf8(key).unwrap_or_default();
        match (key, value.whole()) {
            ("traceState" | "severityText", _) if !edit.keeps_private_text() => {}
            ("traceState" | "severityText", _) => out.key(key).text(*value),
            ("observedTimeUnixNano", Some(time)) => out.key(key).quoted_number(time),
            (_, Some(number)) => out.key(key).number(number),
            (_, None) => {}
        }
    }
    if span.dropped_attributes > 0 {
        out.key("droppedAttributesCount")
            .number(span.dropped_attributes);
    }
}

pub(super) fn write_attributes<'e, 'a: 'e>(
    out: &mut JsonWriter,
    attributes: impl IntoIterator<Item = &'e Attribute<'a>>,
) {
    out.key("attributes").objects(attributes, |out, attribute| {
        out.key("key").text(Value::String(attribute.key));
        out.key("value")
            .object(|out| write_value(out, attribute.value));
    });
}

/// The member of an `AnyValue`. The usual values are copied without being decoded.
fn write_value(out: &mut JsonWriter, value: Value<'_>) {
    match value {
        Value::String(_) => out.key("stringValue").text(value),
        Value::Int(digits) if atoi_simd::parse::<i64, false, false>(digits).is_ok() => {
            out.key("intValue").quoted(digits);
        }
        Value::Double(_) => match value.number() {
            Some(number) => out.key("doubleValue").double(number),
            None => out.key("doubleValue").text(value),
        },
        Value::Any(wrapper) => match Value::Json(wrapper).get(&["bytesValue", "bytes_value"]) {
            Value::Null => write_decoded(out, &value.to_json()),
            base64 => out.key("bytesValue").text(base64),
        },
        _ => write_decoded(out, &value.to_json()),
    }
}

/// The recursion is bounded by the depth limit of [`Value::to_json`].
fn write_decoded(out: &mut JsonWriter, json: &Json) {
    match json {
        Json::Null => {}
        Json::Bool(truth) => out.key("boolValue").serialized(truth),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => out.key("intValue").quoted_number(whole),
            None => out.key("doubleValue").serialized(number),
        },
        Json::String(text) => out.key("stringValue").serialized(text),
        Json::Array(values) => out
            .key("arrayValue")
            .object(|out| out.key("values").objects(values, write_decoded)),
        Json::Object(members) => out.key("kvlistValue").object(|out| {
            out.key("values").objects(members, |out, (key, value)| {
                out.key("key").serialized(key);
                out.key("value").object(|out| write_decoded(out, value));
            });
        }),
    }
}

/// From the number itself, or from a name such as `SpanKind.CLIENT`.
fn kind_number(kind: Value<'_>) -> u64 {
    kind.whole().unwrap_or_else(|| {
        let name = kind.text().to_lowercase();
        let position = KINDS.iter().position(|known| name.ends_with(known));
        position.map_or(0, |at| at as u64 + 1)
    })
}
