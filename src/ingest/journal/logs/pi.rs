//! pi's sessions: a row for each message, and a whole response in one.

use crate::base::digest;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    CallEntry, Finish, Header, JournalEvent, JournalFailure, JournalTokens, PromptEntry,
    RequestEntry, RequestPurpose, Utterance, id, key, name,
};
use crate::ingest::journal::json_index::JsonNode;
use crate::ingest::journal::translator::Translator;

pub fn read(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.time = row.get("timestamp").time();
    let message = row.get("message");
    // An id has only eight digits, and the oldest logs have none.
    let key = digest((
        row.get("id").bytes(),
        translator.time,
        message.get("timestamp").bytes(),
    ));
    let kind = row.get("type");
    match (kind.bytes(), message.get("role").bytes()) {
        (b"session", _) => header(row, translator),
        (b"message", b"user") => translator.prompt(PromptEntry {
            key,
            follows: self::key(row.get("parentId").value()),
            words: translator.excerpt(message.get("content").value()),
            ..PromptEntry::default()
        }),
        (b"message", b"assistant") => response(key, message, translator),
        (b"message", b"toolResult") => {
            tool_result(message, translator);
            side_request(key, message, RequestPurpose::Errand, translator);
        }
        (b"compaction", _) => {
            side_request(key, row, RequestPurpose::Compaction, translator);
            translator.write(JournalEvent::Compaction { key: digest(key) });
        }
        (b"branch_summary", _) => side_request(key, row, RequestPurpose::Errand, translator),
        (b"model_change", _) => translator.write(JournalEvent::Settings {
            model: name(row.get("modelId").value()),
            tier: None,
        }),
        (
            b"message"
            | b"thinking_level_change"
            | b"context_edit"
            | b"custom"
            | b"custom_message"
            | b"label"
            | b"session_info",
            _,
        ) => {}
        _ => translator.pass_over(kind),
    }
}

fn header(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    if let Some(session) = name(row.get("id").value()) {
        translator.header(Header {
            project: name(row.get("cwd").value()),
            born: translator.time,
            ..Header::new(session, None)
        });
    }
}

fn billed(key: u64, usage: JsonNode<'_>) -> RequestEntry {
    let tokens = JournalTokens {
        input: usage.get("input").count(),
        output: usage.get("output").count(),
        cache_read: usage.get("cacheRead").count(),
        cache_write: usage.get("cacheWrite").count(),
        cache_write_1h: usage.get("cacheWrite1h").count(),
        reasoning: usage.get("reasoning").count(),
    };
    RequestEntry {
        key,
        tokens: tokens.with_cache_added(),
        cost: usage.get("cost").get("total").value().number(),
        ..RequestEntry::default()
    }
}

/// A summary or a tool may have made a request of its own.
fn side_request(
    key: u64,
    holder: JsonNode<'_>,
    purpose: RequestPurpose,
    translator: &mut Translator<'_>,
) {
    if holder.get("usage").is_set() {
        translator.request(RequestEntry {
            purpose,
            ..billed(key, holder.get("usage"))
        });
        translator.say(Utterance::Words, holder.get("summary").value());
    }
}

fn response(key: u64, message: JsonNode<'_>, translator: &mut Translator<'_>) {
    let stop_reason = message.get("stopReason").bytes();
    let error = message.get("errorMessage");
    let status = error
        .bytes()
        .get(..3)
        .filter(|start| start.iter().all(u8::is_ascii_digit));
    let failure = match stop_reason {
        b"error" => Some(status.map_or(Value::Null, Value::String)),
        b"aborted" => Some(Value::literal("aborted")),
        _ => None,
    };
    translator.request(RequestEntry {
        id: id(message.get("responseId").value()),
        model: name(message.get("model").value()),
        provider: name(message.get("provider").value()),
        start: message.get("timestamp").time(),
        finish: match stop_reason {
            b"stop" => Finish::Stop,
            b"toolUse" => Finish::ToolCalls,
            b"length" => Finish::Length,
            _ => Finish::Unstated,
        },
        failure: failure
            .map(|status| JournalFailure::of_request(status, translator.excerpt(error.value()))),
        ..billed(key, message.get("usage"))
    });
    for block in message.get("content").children() {
        match block.get("type").bytes() {
            b"text" => translator.say(Utterance::Words, block.get("text").value()),
            b"thinking" => translator.say(Utterance::Thought, block.get("thinking").value()),
            // The calls of a broken response are never run.
            b"toolCall" if failure.is_none() => {
                let [id, tool, arguments] =
                    ["id", "name", "arguments"].map(|key| block.get(key).value());
                translator.call(translator.asked(id, tool, arguments));
            }
            _ => {}
        }
    }
    if stop_reason == b"aborted" {
        translator.write(JournalEvent::TurnEnd);
    }
}

fn tool_result(message: JsonNode<'_>, translator: &mut Translator<'_>) {
    let content = message.get("content");
    let failure = message.get("isError").is_true().then(|| {
        JournalFailure::of_exit_after("Command exited with code ", content.bytes())
            .unwrap_or_else(JournalFailure::of_tool)
    });
    translator.call(CallEntry {
        start: translator.start_before(message.get("durationMs").value()),
        failure,
        ..translator.answered(message.get("toolCallId").value(), content.value())
    });
}
