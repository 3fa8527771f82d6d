//! Writes spans of any format as OTLP/JSON lines.

use bumpalo::Bump;
use serde_json::{Value as Json, json};

use super::{Attribute, Origin, RawSpan, Reader, SpanId, Status, TraceId, Value};
use crate::base::privacy;
use crate::base::text::inert_json;

/// Lines are closed at about this size, which every reader accepts.
const LINE: usize = 256 << 10;

/// What to write in place of the span's own.
pub struct Edit<'e, 'a> {
    pub name: Value<'a>,
    pub attributes: &'e [Attribute<'a>],
    /// Whether an attribute of an event or link may be written. With a filter, all other private text is left out too.
    pub filter: Option<fn(&Attribute<'_>) -> bool>,
}

impl<'e, 'a> Edit<'e, 'a> {
    /// Keeps all of a span but its attributes.
    pub fn keeping(span: &RawSpan<'a>, attributes: &'e [Attribute<'a>]) -> Self {
        Self {
            name: span.name,
            attributes,
            filter: None,
        }
    }
}

#[derive(Default)]
pub struct OtlpWriter {
    bytes: Vec<u8>,
    /// Of the open line: its origin's address, whether it holds logs, and where it starts.
    open: Option<(usize, bool, usize)>,
}

impl OtlpWriter {
    pub fn write<'a>(
        &mut self,
        span: &RawSpan<'a>,
        origin: &Origin,
        edit: &Edit<'_, 'a>,
        arena: &'a Bump,
    ) {
        self.begin_entry(origin, span.around.is_log);
        let out = &mut self.bytes;
        write_ids(out, span.trace, span.id);
        if span.around.is_log {
            write_text(out, "eventName", span.name);
            write_quoted(out, "timeUnixNano", span.start);
            out.extend_from_slice(br#""body":"#);
            write_value(out, span.body);
            out.push(b',');
        } else {
            if span.parent.is_set() {
                write_hex(out, "parentSpanId", &span.parent.bytes());
            }
            write_text(out, "name", edit.name);
            write_number(out, "kind", kind_number(span.kind));
            write_quoted(out, "startTimeUnixNano", span.start);
            write_quoted(out, "endTimeUnixNano", span.end);
            out.extend_from_slice(br#""status":{"#);
            if span.status_message.is_set() && edit.filter.is_none() {
                write_text(out, "message", span.status_message);
            }
            if span.status != Status::Unset {
                write_number(out, "code", span.status as u64);
            }
            close(out, b"},");
            write_entries(out, "events", span.events, edit, arena);
            write_entries(out, "links", span.links, edit, arena);
        }
        write_rest(out, span, edit, edit.attributes.iter().copied());
    }

    fn begin_entry(&mut self, origin: &Origin, is_log: bool) {
        let address = std::ptr::from_ref(origin).addr();
        match self.open {
            Some((open, logs, start))
                if (open, logs) == (address, is_log) && self.bytes.len() - start < LINE =>
            {
                self.bytes.push(b',')
            }
            _ => {
                self.end_line();
                self.open = Some((address, is_log, self.bytes.len()));
                let [resource, scope] = &origin.encoded;
                let (signal, list): (&[u8], &[u8]) = if is_log {
                    (b"Logs", b"logRecords")
                } else {
                    (b"Spans", b"spans")
                };
                let head = [
                    br#"{"resource"#,
                    signal,
                    br#"":[{"resource":"#,
                    resource,
                    br#","scope"#,
                    signal,
                    br#"":[{"scope":"#,
                    scope,
                    b",\"",
                    list,
                    b"\":[",
                ];
                head.iter()
                    .for_each(|part| self.bytes.extend_from_slice(part));
            }
        }
        self.bytes.push(b'{');
    }

    fn end_line(&mut self) {
        if self.open.take().is_some() {
            self.bytes.extend_from_slice(b"]}]}]}\n");
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_line();
        inert_json(self.bytes)
    }
}

fn write_entries<'a>(
    out: &mut Vec<u8>,
    name: &str,
    list: Value<'a>,
    edit: &Edit<'_, 'a>,
    arena: &'a Bump,
) {
    if list.bytes().len() <= 2 {
        return;
    }
    write_key(out, name);
    out.push(b'[');
    Reader::entries(list, arena, |entry| {
        out.push(b'{');
        if name == "links" {
            write_ids(out, entry.trace, entry.id);
        } else {
            // A logging bridge uses the whole message as the name.
            let is_message = || entry.name.contains(" ") || !privacy::is_name(&entry.name.text());
            let name = match edit.filter {
                Some(_) if is_message() => Value::literal("event"),
                _ => entry.name,
            };
            write_text(out, "name", name);
            write_quoted(out, "timeUnixNano", entry.start);
        }
        write_rest(
            out,
            entry,
            edit,
            entry
                .attributes
                .iter()
                .copied()
                .filter(|attribute| edit.filter.is_none_or(|keep| keep(attribute))),
        );
        out.push(b',');
    });
    close(out, b"],");
}

/// The members that spans, events and links share, and the closing brace.
fn write_rest<'a>(
    out: &mut Vec<u8>,
    span: &RawSpan<'_>,
    edit: &Edit<'_, '_>,
    attributes: impl Iterator<Item = Attribute<'a>>,
) {
    for Attribute { key, value } in span.kept.iter().filter(|kept| kept.value.is_set()) {
        let name = str::from_utf8(key).unwrap_or_default();
        match (name, value.whole()) {
            ("traceState" | "severityText", _) if edit.filter.is_some() => {}
            ("traceState" | "severityText", _) => write_text(out, name, *value),
            ("observedTimeUnixNano", Some(time)) => write_quoted(out, name, time),
            (_, Some(number)) => write_number(out, name, number),
            (_, None) => {}
        }
    }
    if span.dropped_attributes > 0 {
        write_number(out, "droppedAttributesCount", span.dropped_attributes);
    }
    write_attributes(out, attributes);
    out.push(b'}');
}

pub(super) fn write_attributes<'a>(
    out: &mut Vec<u8>,
    attributes: impl Iterator<Item = Attribute<'a>>,
) {
    out.extend_from_slice(br#""attributes":["#);
    for attribute in attributes {
        out.push(b'{');
        write_text(out, "key", Value::String(attribute.key));
        out.extend_from_slice(br#""value":"#);
        write_value(out, attribute.value);
        out.extend_from_slice(b"},");
    }
    close(out, b"]");
}

fn write_value(out: &mut Vec<u8>, value: Value<'_>) {
    out.push(b'{');
    match value {
        Value::Null => {}
        Value::Int(digits) if atoi_simd::parse::<i64, false, false>(digits).is_ok() => {
            write_plain(out, "intValue", digits)
        }
        Value::String(_) => write_text(out, "stringValue", value),
        Value::Any(bytes)
            if Value::Json(bytes)
                .get(&["bytesValue", "bytes_value"])
                .is_set() =>
        {
            write_text(
                out,
                "bytesValue",
                Value::Json(bytes).get(&["bytesValue", "bytes_value"]),
            );
        }
        Value::Double(_) if value.number().is_none() => write_text(out, "doubleValue", value),
        _ => {
            out.pop();
            let json = if let Value::Double(_) = value {
                json!(value.number())
            } else {
                value.to_json()
            };
            return serde_json::to_writer(out, &any_value(json)).unwrap_or_default();
        }
    }
    close(out, b"}");
}

/// The recursion is bounded by the depth limit of [`Value::to_json`].
fn any_value(json: Json) -> Json {
    match json {
        Json::Null => json!({}),
        Json::Bool(truth) => json!({"boolValue": truth}),
        Json::Number(number) if number.is_i64() => json!({"intValue": number.to_string()}),
        Json::Number(number) => json!({"doubleValue": number}),
        Json::String(text) => json!({"stringValue": text}),
        Json::Array(values) => wrap("arrayValue", values.into_iter().map(any_value)),
        Json::Object(members) => wrap(
            "kvlistValue",
            members.into_iter().map(|(key, value)| {
                Json::from_iter([("key", key.into()), ("value", any_value(value))])
            }),
        ),
    }
}

fn wrap(kind: &str, values: impl Iterator<Item = Json>) -> Json {
    Json::from_iter([(
        kind,
        Json::from_iter([("values", values.collect::<Json>())]),
    )])
}

fn write_ids(out: &mut Vec<u8>, trace: TraceId, span: SpanId) {
    // OTLP forbids an empty trace id, so the records that named none share this one.
    write_hex(
        out,
        "traceId",
        &if trace.is_set() {
            trace.bytes()
        } else {
            [0xff; 16]
        },
    );
    write_hex(out, "spanId", &span.bytes());
}

#[inline(always)]
fn write_key(out: &mut Vec<u8>, key: &str) {
    out.push(b'"');
    out.extend_from_slice(key.as_bytes());
    out.extend_from_slice(b"\":");
}

#[inline(always)]
fn write_text(out: &mut Vec<u8>, key: &str, value: Value<'_>) {
    match value {
        // Copied as it stands, unless it may hold what other parsers refuse: bad UTF-8 or a lone surrogate.
        Value::String(bytes)
            if bytes.iter().fold(true, |is_plain, byte| {
                is_plain & byte.is_ascii() & (*byte != b'\\')
            }) || is_portable(bytes) =>
        {
            write_plain(out, key, bytes)
        }
        _ => {
            write_key(out, key);
            serde_json::to_writer(&mut *out, &value.text()).unwrap_or_default();
            out.push(b',');
        }
    }
}

/// A string that needs no escapes, or has them already.
#[inline(always)]
fn write_plain(out: &mut Vec<u8>, key: &str, bytes: &[u8]) {
    write_key(out, key);
    out.push(b'"');
    out.extend_from_slice(bytes);
    out.extend_from_slice(b"\",");
}

fn is_portable(bytes: &[u8]) -> bool {
    simdutf8::basic::from_utf8(bytes).is_ok()
        && [br"\ud", br"\uD"]
            .iter()
            .all(|escape| memchr::memmem::find(bytes, *escape).is_none())
}

#[inline(always)]
fn write_hex(out: &mut Vec<u8>, key: &str, bytes: &[u8]) {
    let digits = &mut [0; 32][..2 * bytes.len()];
    const_hex::encode_to_slice(bytes, digits).unwrap_or_default();
    write_plain(out, key, digits);
}

#[inline(always)]
fn write_quoted(out: &mut Vec<u8>, key: &str, number: u64) {
    write_plain(out, key, itoa::Buffer::new().format(number).as_bytes());
}

fn write_number(out: &mut Vec<u8>, key: &str, number: u64) {
    write_key(out, key);
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    out.push(b',');
}

/// Ends an object or array whose members were each written with a comma.
fn close(out: &mut Vec<u8>, end: &[u8]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(end);
}

fn kind_number(kind: Value<'_>) -> u64 {
    kind.whole().unwrap_or_else(|| {
        let name = kind.text().to_lowercase();
        ["internal", "server", "client", "producer", "consumer"]
            .iter()
            .position(|known| name.ends_with(known))
            .map_or(0, |at| at as u64 + 1)
    })
}
