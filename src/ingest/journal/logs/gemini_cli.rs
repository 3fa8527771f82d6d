//! Gemini CLI's chats, where a message is written again whenever it changes, and its telemetry file.

use std::path::Path;

use super::first_text;
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    Delegation, Header, JournalEvent, JournalFailure, JournalTokens, PromptEntry, RequestEntry,
    Utterance, id, key, name,
};
use crate::ingest::journal::json_index::JsonNode;
use crate::ingest::journal::translator::Translator;

/// The call with which a sub-agent hands in its answer.
const LAST_CALL: &[u8] = b"complete_task";

pub fn read(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    if row.get("resource").is_set() {
        return telemetry_object(row, translator);
    }
    if row.get("projectHash").is_set() {
        header(row, translator);
        // An old chat is one document.
        return history(row.get("messages"), translator);
    }
    let [set, patch, rewind] = ["$set", "$patch", "$rewindTo"].map(|key| row.get(key));
    if set.is_set() {
        history(set.get("messages"), translator);
    } else if patch.get("removeIds").is_set() {
        // What is removed was billed all the same.
        translator.write(JournalEvent::Restating(false));
    } else if rewind.is_set() {
        translator.write(JournalEvent::RewindTo(key(rewind.value())));
    } else if !patch.is_set() {
        message(row, translator);
    }
}

/// The SDK's own objects. The log records tell all that the spans and metrics between them do.
fn telemetry_object(object: JsonNode<'_>, translator: &mut Translator<'_>) {
    let attributes = object.get("attributes");
    let attribute = |key: &str| attributes.get(key).value();
    let time = object.get("_hrTime").or(object.get("hrTime")).time();
    let names = [attribute("event.name"), Value::Null];
    translator.read_attributes(names, time, &attribute, object.source());
}

/// A chat lies in `PROJECT/chats`, and a sub-agent's in a folder there that is named after its parent.
fn header(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let Some(session) = name(row.get("sessionId").value()) else {
        return;
    };
    let last_part = |path: &Path| name(Value::literal(path.file_name()?.to_str()?));
    let mut folders = translator.path.ancestors().skip(1);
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
    translator.header(Header {
        project: name(row.get("directories").first().value()).or(project),
        born: row.get("startTime").time(),
        ..Header::new(session, parent)
    });
}

fn history(messages: JsonNode<'_>, translator: &mut Translator<'_>) {
    for row in messages.children() {
        message(row, translator);
    }
    if messages.is_set() {
        translator.write(JournalEvent::Restating(false));
    }
}

fn message(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.time = row.get("timestamp").time();
    match row.get("type").bytes() {
        b"user" => user(row, translator),
        b"gemini" => response(row, translator),
        b"info" | b"warning" | b"error" => {}
        _ => translator.pass_over(row.get("type")),
    }
}

fn user(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (content, key) = (row.get("content"), key(row.get("id").value()));
    let text = first_text(content);
    if text.starts_with(b"<state_snapshot>") {
        translator.write(JournalEvent::Compaction { key });
        return translator.write(JournalEvent::Restating(true));
    }
    let has_result = content
        .children()
        .any(|part| part.get("functionResponse").is_set());
    if !has_result && !text.starts_with(b"<session_context>") {
        translator.prompt(PromptEntry {
            key,
            words: translator.excerpt(content.value()),
            ..PromptEntry::default()
        });
    }
}

fn response(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (content, usage) = (row.get("content"), row.get("tokens"));
    if !usage.is_set() && content.is_array() {
        // A compression restates the messages that it keeps, under new ids.
        return;
    }
    // With neither, it only holds the calls of the response before.
    if usage.is_set() || content.is_set() {
        let tokens = JournalTokens {
            input: usage
                .get("input")
                .count()
                .saturating_add(usage.get("tool").count()),
            output: usage.get("output").count(),
            cache_read: usage.get("cached").count(),
            reasoning: usage.get("thoughts").count(),
            ..JournalTokens::default()
        };
        translator.request(RequestEntry {
            key: digest((row.get("id").bytes(), translator.time)),
            model: name(row.get("model").value()),
            tokens: tokens.with_reasoning_added(),
            ..RequestEntry::default()
        });
        for thought in row.get("thoughts").children() {
            translator.say(Utterance::Thought, thought.get("description").value());
        }
        if content.is_array() {
            for part in content
                .children()
                .filter(|part| !part.get("thought").is_true())
            {
                translator.say(Utterance::Words, part.get("text").value());
            }
        } else {
            translator.say(Utterance::Words, content.value());
        }
    }
    for call in row.get("toolCalls").children() {
        tool_call(call, translator);
    }
}

fn tool_call(call: JsonNode<'_>, translator: &mut Translator<'_>) {
    let [call_id, tool, arguments] = ["id", "name", "args"].map(|key| call.get(key).value());
    let mut asked = translator.asked(call_id, tool, arguments);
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
        asked.end = call.get("timestamp").time().max(translator.time);
        asked.result = translator.excerpt(output.value());
        asked.failure = failure_in_response(tool, output.value())
            .or((status != b"success").then(JournalFailure::of_tool));
    }
    let is_last = asked.end != 0 && tool.bytes() == LAST_CALL;
    translator.call(asked);
    if let Some(child) = name(call.get("agentId").value()) {
        translator.write(JournalEvent::Delegation(Box::new(Delegation {
            child,
            call: id(call_id),
            agent: name(call.get("args").get("agent_name").value().or(tool)),
        })));
    }
    if is_last {
        translator.write(JournalEvent::TurnEnd);
    }
}

/// A command that failed counts as a success, and only its text tells.
pub fn failure_in_response(tool: Value<'_>, output: Value<'_>) -> Option<JournalFailure> {
    if tool.bytes() != b"run_shell_command" {
        return None;
    }
    JournalFailure::of_exit_after(r"\nExit Code: ", output.bytes())
}
