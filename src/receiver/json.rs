//! Checks an OTLP/JSON body and keeps its own bytes as the line.
//!
//! A trip through `opentelemetry-proto`'s types would drop unknown fields, and refuse what senders really write:
//! an empty `arrayValue`, `"NaN"`, enum names, half a surrogate pair left by a length limit.

use jiter::Peek;
use serde::de::IgnoredAny;

use super::rejection::{Rejection, RejectionCause};
use super::{EncodedExport, Signal};
use crate::ingest::format::json::{Cursor, Fault, Parsed};

/// The lists that lead from a request down to its items, under OTLP's name and protobuf's.
type Lists = [[&'static str; 2]];
const TRACES: &Lists = &[
    ["resourceSpans", "resource_spans"],
    ["scopeSpans", "scope_spans"],
    ["spans"; 2],
];
const LOGS: &Lists = &[
    ["resourceLogs", "resource_logs"],
    ["scopeLogs", "scope_logs"],
    ["logRecords", "log_records"],
];

pub fn decode(signal: Signal, body: &[u8]) -> Result<EncodedExport, Rejection> {
    let malformed =
        |cause: String| RejectionCause::Malformed.because(format!("not OTLP/JSON: {cause}"));
    let body = if body.is_empty() { b"{}" } else { body };
    let text = simdutf8::basic::from_utf8(body).map_err(|error| malformed(error.to_string()))?;
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| malformed(error.to_string()))?;
    let lists = if signal == Signal::Logs { LOGS } else { TRACES };
    let items = count_items(&mut Cursor::new(body), lists)
        .map_err(|fault| malformed(format!("{} at byte {}", fault.cause, fault.at)))?;
    Ok(EncodedExport {
        signal,
        items,
        line: one_line(body),
    })
}

/// Whether the body would be taken as traces or as logs. This is the fuzzer's way in.
pub fn is_otlp_json(body: &[u8]) -> bool {
    [Signal::Traces, Signal::Logs]
        .into_iter()
        .any(|signal| decode(signal, body).is_ok())
}

/// In valid JSON a line break can only lie between tokens, and so can the blanks around it.
fn one_line(body: &[u8]) -> Vec<u8> {
    let mut line = Vec::with_capacity(body.len() + 1);
    let mut start = 0;
    for end in memchr::memchr2_iter(b'\n', b'\r', body).chain([body.len()]) {
        line.extend_from_slice(body[start..end].trim_ascii());
        start = end;
    }
    line.push(b'\n');
    line
}

fn count_items(cursor: &mut Cursor<'_>, lists: &Lists) -> Parsed<usize> {
    if cursor.peek()? != Peek::Object {
        return Err(fault(cursor, "expected an object".into()));
    }
    let Some((names, inner)) = lists.split_first() else {
        return cursor.members(check_item_member).map(|()| 1);
    };
    let mut items = 0;
    cursor.members(|cursor, key| {
        let is_among = |names: &[&str; 2]| names.iter().any(|name| name.as_bytes() == key);
        if is_among(names) && holds(cursor, key, Peek::Array)? {
            cursor.elements(|cursor, _| count_items(cursor, inner).map(|count| items += count))
        } else if !is_among(names) && (is_among(&TRACES[0]) || is_among(&LOGS[0])) {
            // Ignoring it like any unknown key would acknowledge data and drop it.
            Err(fault(
                cursor,
                format!("{} does not belong at this path", key.escape_ascii()),
            ))
        } else {
            cursor.value().map(drop)
        }
    })?;
    Ok(items)
}

fn check_item_member(cursor: &mut Cursor<'_>, key: &[u8]) -> Parsed<()> {
    match key {
        b"traceId" | b"spanId" | b"parentSpanId" | b"name" => holds(cursor, key, Peek::String)?,
        b"attributes" | b"events" | b"links" => holds(cursor, key, Peek::Array)?,
        b"status" => holds(cursor, key, Peek::Object)?,
        _ => true,
    };
    cursor.value().map(drop)
}

/// Whether the next value is of this kind, rather than null, which any field may be.
fn holds(cursor: &mut Cursor<'_>, key: &[u8], kind: Peek) -> Parsed<bool> {
    match cursor.peek()? {
        Peek::Null => Ok(false),
        found if found == kind => Ok(true),
        _ => Err(fault(
            cursor,
            format!("{} has the wrong type", key.escape_ascii()),
        )),
    }
}

fn fault(cursor: &Cursor<'_>, cause: String) -> Box<Fault> {
    Box::new(Fault {
        at: cursor.position(),
        is_cut_short: false,
        cause,
    })
}
