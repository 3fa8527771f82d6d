//! The few facts that are drawn from message content before its bytes are dropped.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Reading, Slot};
use crate::base::digest;
use crate::ingest::format::{Reader, Value};

/// Exceptions that frameworks raise to wait for a person.
const PAUSES: [&str; 7] = [
    "ApprovalRequired",
    "CallDeferred",
    "GraphInterrupt",
    "NodeInterrupt",
    "InterruptException",
    "approval_required",
    "ConfirmationRequired",
];

/// Equal for the same arguments, whatever their spacing and the order of their keys; 0 if none were captured.
pub fn arguments_digest(reading: &Reading<'_, '_>) -> u64 {
    let arguments = reading.get(Slot::Arguments).or(reading.get(Slot::Prompt));
    if !arguments.is_set() {
        return 0;
    }
    let members = arguments.structure(reading.arena).members();
    if members.is_empty() {
        return arguments.digest() | 1;
    }
    // A sum does not depend on the order.
    let mut sum = 0u64;
    for (key, value) in members {
        let of_member = if let Value::Json(_) = value {
            let mut json = value.to_json();
            json.sort_all_objects();
            digest((key, json.to_string()))
        } else {
            digest((key, value.digest()))
        };
        sum = sum.wrapping_add(of_member);
    }
    sum | 1
}

/// What a tool returned.
pub fn result<'a>(reading: &Reading<'_, 'a>) -> Value<'a> {
    reading.get(Slot::Result).or(reading.get(Slot::Reply))
}

/// MCP reports a tool's failure in its result.
pub fn result_is_error(reading: &Reading<'_, '_>) -> bool {
    static ERROR: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("rror"));
    let result = result(reading);
    ERROR.find(result.bytes()).is_some()
        && result
            .structure(reading.arena)
            .get(&["isError", "is_error"])
            .is("true")
}

/// The types of a span's exception events, in order.
pub fn exception_types<'a>(reading: &Reading<'_, 'a>) -> Vec<Value<'a>> {
    let mut types = Vec::new();
    Reader::entries(reading.span.events, reading.arena, |event| {
        types.push(event.attribute("exception.type"));
    });
    types.retain(|name| name.is_set());
    types
}

/// Whether an error's type or message says that the span only stopped for approval.
pub fn names_a_pause(error: Value<'_>) -> bool {
    let start = Value::String(&error.bytes()[..error.bytes().len().min(120)]);
    PAUSES.iter().any(|pause| start.contains(pause))
}

/// How many tools a model response asked for, as far as it shows. It only sets how long a turn may stay quiet.
pub fn calls_asked(reading: &Reading<'_, '_>) -> u8 {
    static ARGUMENTS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""arguments"#));
    let reason = reading.get(Slot::FinishReason);
    let at_least = reason.is_set() && (reason.contains("tool") || reason.contains("function"));
    let reply = reading.get(Slot::Reply).bytes();
    let counted = if reply.is_empty() {
        0
    } else {
        ARGUMENTS.find_iter(reply).take(255).count()
    };
    counted.max(at_least.into()) as u8
}

pub fn is_cut_by_length(reading: &Reading<'_, '_>) -> bool {
    let reason = reading.get(Slot::FinishReason);
    reason.is_set()
        && ["length", "max_tokens", "MAX_TOKENS", "max_output_tokens"]
            .iter()
            .any(|word| reason.contains(word))
}
