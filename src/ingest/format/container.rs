//! The keys of the objects around records.
//!
//! A **list** holds records, or containers that lead to them. A **wrapper** is a key such as `result` under which a
//! store puts its whole answer. What stands **around** a list, such as a resource, applies to all the records in it.

use jiter::Peek;

use super::Value;
use super::json::{Cursor, Parsed};

/// Containers are searched for records to this depth.
pub const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Of anything, which may turn out to be records.
    Plain,
    Resources,
    Scopes,
    Spans,
    LogRecords,
    Observations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Around {
    Resource,
    Scope,
    Processes,
    Session,
}

impl List {
    pub fn under(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"resourceSpans" | b"resource_spans" | b"resourceLogs" | b"resource_logs"
            | b"batches" => Self::Resources,
            b"scopeSpans" | b"scope_spans" | b"scopeLogs" | b"scope_logs" => Self::Scopes,
            b"instrumentationLibrarySpans" | b"instrumentation_library_spans" => Self::Scopes,
            b"spans" => Self::Spans,
            b"logRecords" | b"log_records" => Self::LogRecords,
            b"observations" => Self::Observations,
            b"data" | b"result" | b"results" | b"traces" | b"runs" => Self::Plain,
            b"items" | b"records" | b"rows" => Self::Plain,
            _ => return None,
        })
    }

    /// Whether a member beside the list is the one that its records cannot be read without.
    pub fn is_served_by(self, around: Around) -> bool {
        match self {
            Self::Plain | Self::Resources => false,
            Self::Scopes => around == Around::Resource,
            Self::Spans | Self::LogRecords => matches!(around, Around::Scope | Around::Processes),
            Self::Observations => around == Around::Session,
        }
    }

    pub fn stands_alone(self) -> bool {
        matches!(self, Self::Plain | Self::Resources)
    }
}

impl Around {
    pub fn under(key: &[u8]) -> Option<Self> {
        Some(match key {
            b"resource" | b"resource_attributes" | b"resourceAttributes" | b"process" => {
                Self::Resource
            }
            b"scope" | b"instrumentationScope" | b"instrumentation_scope" => Self::Scope,
            b"instrumentationLibrary" | b"instrumentation_library" => Self::Scope,
            b"processes" => Self::Processes,
            b"sessionId" | b"session_id" | b"info" => Self::Session,
            _ => return None,
        })
    }
}

pub fn is_wrapper(key: &[u8]) -> bool {
    matches!(key, b"trace" | b"result" | b"data")
}

/// Metrics and profiles are known, and not read.
pub fn is_other_signal(key: &[u8]) -> bool {
    matches!(
        key,
        b"resourceMetrics"
            | b"resource_metrics"
            | b"ScopeMetrics"
            | b"resourceProfiles"
            | b"resource_profiles"
    )
}

/// An object with such a key is a record, whatever lists it has.
pub fn is_span_id(key: &[u8]) -> bool {
    matches!(
        key,
        b"spanId" | b"span_id" | b"SpanId" | b"spanID" | b"context.span_id"
    )
}

/// Whether a member gives the object that has it a span id.
pub fn gives_span_id(key: &[u8], value: Value<'_>) -> bool {
    let is_context = matches!(
        key,
        b"context" | b"spanContext" | b"_spanContext" | b"span_context" | b"SpanContext"
    );
    is_span_id(key) || is_context && value.get(&["span_id", "spanId"]).is_set()
}

/// The first list of the object here, or of one that it wraps. `None` if it has none, or is a record.
pub fn first_list(cursor: &mut Cursor<'_>) -> Parsed<Option<List>> {
    first_list_within(cursor, DEPTH_LIMIT)
}

fn first_list_within(cursor: &mut Cursor<'_>, depth: usize) -> Parsed<Option<List>> {
    let mut next = cursor.first_key()?;
    while let Some(key) = next {
        let peek = cursor.peek()?;
        if peek == Peek::Array
            && let Some(list) = List::under(key)
        {
            return Ok(Some(list));
        }
        if peek == Peek::Object
            && is_wrapper(key)
            && depth > 0
            && let Some(list) = first_list_within(&mut cursor.fork(), depth - 1)?
        {
            return Ok(Some(list));
        }
        if gives_span_id(key, cursor.value()?) {
            break;
        }
        next = cursor.next_key()?;
    }
    Ok(None)
}
