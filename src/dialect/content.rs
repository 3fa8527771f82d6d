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
    let members = arguments.structure(reading.arena).members();
    let of_member = |(key, value): (&[u8], Value<'_>)| match value {
        Value::Json(_) => {
            let mut json = value.to_json();
            json.sort_all_objects();
            digest((key, json.to_string()))
        }
        _ => digest((key, value.digest())),
    };
    match members.is_empty() {
        _ if !arguments.is_set() => 0,
        true => arguments.digest() | 1,
        false => {
            members
                .into_iter()
                .map(of_member)
                .fold(0, u64::wrapping_add)
                | 1
        }
    }
}

/// MCP reports a tool's failure in its result.
pub fn result_is_error(reading: &Reading<'_, '_>) -> bool {
    static ERROR: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("rror"));
    let result = reading.get(Slot::Result).or(reading.get(Slot::Reply));
    ERROR.find(result.bytes()).is_some()
        && result
            .structure(reading.arena)
            .get(&["isError", "is_error"])
            .is("true")
}

/// Whether a span that looks failed only stopped for approval.
pub fn is_pause(reading: &Reading<'_, '_>) -> bool {
    let names_a_pause = |value: Value<'_>| {
        let start = Value::String(&value.bytes()[..value.bytes().len().min(120)]);
        PAUSES.iter().any(|pause| start.contains(pause))
    };
    let mut is_pause =
        names_a_pause(reading.get(Slot::ErrorType)) || names_a_pause(reading.span.status_message);
    Reader::entries(reading.span.events, reading.arena, |event| {
        is_pause |= names_a_pause(event.attribute("exception.type"))
    });
    is_pause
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
