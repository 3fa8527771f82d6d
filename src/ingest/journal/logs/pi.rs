//! pi's sessions: a row for each message, and a whole response in one.

use crate::base::digest;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    Call, Event, Failure, Finish, Header, Prompt, Purpose, Request, Said, Tokens, id, key, name,
};
use crate::ingest::journal::scribe::Scribe;
use crate::ingest::journal::tape::Node;

pub fn read(row: Node<'_>, scribe: &mut Scribe<'_>) {
    scribe.time = row.get("timestamp").time();
    let message = row.get("message");
    // An id has only eight digits, and the oldest logs have none.
    let key = digest((
        row.get("id").bytes(),
        scribe.time,
        message.get("timestamp").bytes(),
    ));
    let kind = row.get("type");
    match (kind.bytes(), message.get("role").bytes()) {
        (b"session", _) => header(row, scribe),
        (b"message", b"user") => scribe.prompt(Prompt {
            key,
            follows: self::key(row.get("parentId").value()),
            words: scribe.excerpt(message.get("content").value()),
            ..Prompt::default()
        }),
        (b"message", b"assistant") => response(key, message, scribe),
        (b"message", b"toolResult") => {
            tool_result(message, scribe);
            side_request(key, message, Purpose::Errand, scribe);
        }
        (b"compaction", _) => {
            side_request(key, row, Purpose::Compaction, scribe);
            scribe.write(Event::Compaction { key: digest(key) });
        }
        (b"branch_summary", _) => side_request(key, row, Purpose::Errand, scribe),
        (b"model_change", _) => scribe.write(Event::Settings {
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
        _ => scribe.pass_over(kind),
    }
}

fn header(row: Node<'_>, scribe: &mut Scribe<'_>) {
    if let Some(session) = name(row.get("id").value()) {
        scribe.header(Header {
            project: name(row.get("cwd").value()),
            born: scribe.time,
            ..Header::new(session, None)
        });
    }
}

fn billed(key: u64, usage: Node<'_>) -> Request {
    let tokens = Tokens {
        input: usage.get("input").count(),
        output: usage.get("output").count(),
        cache_read: usage.get("cacheRead").count(),
        cache_write: usage.get("cacheWrite").count(),
        cache_write_1h: usage.get("cacheWrite1h").count(),
        reasoning: usage.get("reasoning").count(),
    };
    Request {
        key,
        tokens: tokens.with_cache_added(),
        cost: usage.get("cost").get("total").value().number(),
        ..Request::default()
    }
}

/// A summary or a tool may have made a request of its own.
fn side_request(key: u64, holder: Node<'_>, purpose: Purpose, scribe: &mut Scribe<'_>) {
    if holder.get("usage").is_set() {
        scribe.request(Request {
            purpose,
            ..billed(key, holder.get("usage"))
        });
        scribe.say(Said::Words, holder.get("summary").value());
    }
}

fn response(key: u64, message: Node<'_>, scribe: &mut Scribe<'_>) {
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
    scribe.request(Request {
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
        failure: failure.map(|status| Failure::of_request(status, scribe.excerpt(error.value()))),
        ..billed(key, message.get("usage"))
    });
    for block in message.get("content").children() {
        match block.get("type").bytes() {
            b"text" => scribe.say(Said::Words, block.get("text").value()),
            b"thinking" => scribe.say(Said::Thought, block.get("thinking").value()),
            // The calls of a broken response are never run.
            b"toolCall" if failure.is_none() => {
                let [id, tool, arguments] =
                    ["id", "name", "arguments"].map(|key| block.get(key).value());
                scribe.call(scribe.asked(id, tool, arguments));
            }
            _ => {}
        }
    }
    if stop_reason == b"aborted" {
        scribe.write(Event::TurnEnd);
    }
}

fn tool_result(message: Node<'_>, scribe: &mut Scribe<'_>) {
    let content = message.get("content");
    let failure = message.get("isError").is_true().then(|| {
        Failure::of_exit_after("Command exited with code ", content.bytes())
            .unwrap_or_else(Failure::of_tool)
    });
    scribe.call(Call {
        start: scribe.start_before(message.get("durationMs").value()),
        failure,
        ..scribe.answered(message.get("toolCallId").value(), content.value())
    });
}
