//! Gemini CLI's chats, where a message is written again whenever it changes, and its telemetry file.

use std::path::Path;

use super::first_text;
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    Delegation, Event, Failure, Header, Prompt, Request, Said, Tokens, id, key, name,
};
use crate::ingest::journal::scribe::Scribe;
use crate::ingest::journal::tape::Node;

/// The call with which a sub-agent hands in its answer.
const LAST_CALL: &[u8] = b"complete_task";

pub fn read(row: Node<'_>, scribe: &mut Scribe<'_>) {
    if row.get("resource").is_set() {
        return telemetry_object(row, scribe);
    }
    if row.get("projectHash").is_set() {
        header(row, scribe);
        // An old chat is one document.
        return history(row.get("messages"), scribe);
    }
    let [set, patch, rewind] = ["$set", "$patch", "$rewindTo"].map(|key| row.get(key));
    if set.is_set() {
        history(set.get("messages"), scribe);
    } else if patch.get("removeIds").is_set() {
        // What is removed was billed all the same.
        scribe.write(Event::Restating(false));
    } else if rewind.is_set() {
        scribe.write(Event::RewindTo(key(rewind.value())));
    } else if !patch.is_set() {
        message(row, scribe);
    }
}

/// The SDK's own objects. The log records tell all that the spans and metrics between them do.
fn telemetry_object(object: Node<'_>, scribe: &mut Scribe<'_>) {
    let attributes = object.get("attributes");
    let attribute = |key: &str| attributes.get(key).value();
    let time = object.get("_hrTime").or(object.get("hrTime")).time();
    let names = [attribute("event.name"), Value::Null];
    scribe.read_attributes(names, time, &attribute, object.source());
}

/// A chat lies in `PROJECT/chats`, and a sub-agent's in a folder there that is named after its parent.
fn header(row: Node<'_>, scribe: &mut Scribe<'_>) {
    let Some(session) = name(row.get("sessionId").value()) else {
        return;
    };
    let last_part = |path: &Path| name(Value::literal(path.file_name()?.to_str()?));
    let mut folders = scribe.path.ancestors().skip(1);
    let parent = match row.get("kind").bytes() {
        b"subagent" => folders.next().and_then(last_part),
        _ => None,
    };
    let is_hash = |folder: &Name| folder.as_bytes() == row.get("projectHash").bytes();
    let project = folders
        .find(|folder| folder.ends_with("chats"))
        .and_then(Path::parent);
    let project = project
        .and_then(last_part)
        .filter(|folder| !is_hash(folder));
    scribe.header(Header {
        project: name(row.get("directories").first().value()).or(project),
        born: row.get("startTime").time(),
        ..Header::new(session, parent)
    });
}

fn history(messages: Node<'_>, scribe: &mut Scribe<'_>) {
    for row in messages.children() {
        message(row, scribe);
    }
    if messages.is_set() {
        scribe.write(Event::Restating(false));
    }
}

fn message(row: Node<'_>, scribe: &mut Scribe<'_>) {
    scribe.time = row.get("timestamp").time();
    match row.get("type").bytes() {
        b"user" => user(row, scribe),
        b"gemini" => response(row, scribe),
        b"info" | b"warning" | b"error" => {}
        _ => scribe.pass_over(row.get("type")),
    }
}

fn user(row: Node<'_>, scribe: &mut Scribe<'_>) {
    let (content, key) = (row.get("content"), key(row.get("id").value()));
    let text = first_text(content);
    if text.starts_with(b"<state_snapshot>") {
        scribe.write(Event::Compaction { key });
        return scribe.write(Event::Restating(true));
    }
    let has_result = content
        .children()
        .any(|part| part.get("functionResponse").is_set());
    if !has_result && !text.starts_with(b"<session_context>") {
        scribe.prompt(Prompt {
            key,
            words: scribe.excerpt(content.value()),
            ..Prompt::default()
        });
    }
}

fn response(row: Node<'_>, scribe: &mut Scribe<'_>) {
    let (content, usage) = (row.get("content"), row.get("tokens"));
    if !usage.is_set() && content.is_array() {
        // A compression restates the messages that it keeps, under new ids.
        return;
    }
    // With neither, it only holds the calls of the response before.
    if usage.is_set() || content.is_set() {
        let tokens = Tokens {
            input: usage
                .get("input")
                .count()
                .saturating_add(usage.get("tool").count()),
            output: usage.get("output").count(),
            cache_read: usage.get("cached").count(),
            reasoning: usage.get("thoughts").count(),
            ..Tokens::default()
        };
        scribe.request(Request {
            key: digest((row.get("id").bytes(), scribe.time)),
            model: name(row.get("model").value()),
            tokens: tokens.with_reasoning_added(),
            ..Request::default()
        });
        for thought in row.get("thoughts").children() {
            scribe.say(Said::Thought, thought.get("description").value());
        }
        if content.is_array() {
            for part in content
                .children()
                .filter(|part| !part.get("thought").is_true())
            {
                scribe.say(Said::Words, part.get("text").value());
            }
        } else {
            scribe.say(Said::Words, content.value());
        }
    }
    for call in row.get("toolCalls").children() {
        tool_call(call, scribe);
    }
}

fn tool_call(call: Node<'_>, scribe: &mut Scribe<'_>) {
    let [call_id, tool, arguments] = ["id", "name", "args"].map(|key| call.get(key).value());
    let mut asked = scribe.asked(call_id, tool, arguments);
    let status = call.get("status").bytes();
    if matches!(status, b"success" | b"error" | b"cancelled") {
        // After a resume, each call has the results of its whole set.
        let mut responses = call
            .get("result")
            .children()
            .map(|part| part.get("functionResponse"));
        let own = responses.find(|response| response.get("id").value() == call_id);
        let response = own
            .unwrap_or(call.get("result").first().get("functionResponse"))
            .get("response");
        let output = response
            .get("output")
            .or(response.get("error"))
            .or(response);
        asked.end = call.get("timestamp").time().max(scribe.time);
        asked.result = scribe.excerpt(output.value());
        asked.failure = failure_in_response(tool, output.value())
            .or((status != b"success").then(Failure::of_tool));
    }
    let is_last = asked.end != 0 && tool.bytes() == LAST_CALL;
    scribe.call(asked);
    if let Some(child) = name(call.get("agentId").value()) {
        scribe.write(Event::Delegation(Box::new(Delegation {
            child,
            call: id(call_id),
            agent: name(call.get("args").get("agent_name").value().or(tool)),
        })));
    }
    if is_last {
        scribe.write(Event::TurnEnd);
    }
}

/// A command that failed counts as a success, and only its text tells.
pub fn failure_in_response(tool: Value<'_>, output: Value<'_>) -> Option<Failure> {
    if tool.bytes() != b"run_shell_command" {
        return None;
    }
    Failure::of_exit_after(r"\nExit Code: ", output.bytes())
}
