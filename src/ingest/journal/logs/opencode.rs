//! What `opencode export` prints: one document for a session. A fork has new ids, and keeps the times.

use crate::base::digest;
use crate::ingest::journal::entry::{
    Delegation, Finish, Header, JournalEvent, JournalFailure, JournalTokens, PromptEntry,
    RequestEntry, RequestPurpose, Utterance, id, name,
};
use crate::ingest::journal::json_index::JsonNode;
use crate::ingest::journal::translator::Translator;

pub fn read(export: JsonNode<'_>, translator: &mut Translator<'_>) {
    let session = export.get("info");
    let Some(thread) = name(session.get("id").value()) else {
        return translator.pass_over(export.get("type"));
    };
    translator.header(Header {
        agent: name(session.get("agent").value()),
        project: name(session.get("directory").value()),
        born: session.get("time").get("created").time(),
        ..Header::new(thread, name(session.get("parentID").value()))
    });
    for message in export.get("messages").children() {
        let (info, parts) = (message.get("info"), message.get("parts"));
        translator.time = info.get("time").get("created").time();
        match info.get("role").bytes() {
            b"user" => prompt(parts, translator),
            b"assistant" => response(info, parts, translator),
            _ => translator.pass_over(info.get("role")),
        }
    }
}

fn prompt(parts: JsonNode<'_>, translator: &mut Translator<'_>) {
    let is_typed = |part: &JsonNode<'_>| {
        part.get("type").bytes() == b"text" && !part.get("synthetic").is_true()
    };
    if let Some(words) = parts.children().find(is_typed).map(|part| part.get("text")) {
        translator.prompt(PromptEntry {
            key: digest((translator.time, words.bytes())),
            words: translator.excerpt(words.value()),
            ..PromptEntry::default()
        });
    }
}

fn tokens(usage: JsonNode<'_>) -> JournalTokens {
    let tokens = JournalTokens {
        input: usage.get("input").count(),
        output: usage.get("output").count(),
        cache_read: usage.get("cache").get("read").count(),
        cache_write: usage.get("cache").get("write").count(),
        cache_write_1h: 0,
        reasoning: usage.get("reasoning").count(),
    }
    .with_cache_added();
    // Some versions count reasoning in the output already.
    if tokens.input.checked_add(tokens.output) == Some(usage.get("total").count()) {
        tokens
    } else {
        tokens.with_reasoning_added()
    }
}

fn response(info: JsonNode<'_>, parts: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (start, tokens) = (translator.time, tokens(info.get("tokens")));
    let error = info.get("error");
    let end = info.get("time").get("completed").time();
    if end == 0 && tokens.is_zero() && !error.is_set() {
        // It was killed, or still runs and comes whole in the next export.
        return;
    }
    translator.time = end.max(start);
    let failure = error.is_set().then(|| {
        let status = error.get("data").get("statusCode").or(error.get("name"));
        JournalFailure::of_request(
            status.value(),
            translator.excerpt(error.get("data").get("message").value()),
        )
    });
    translator.request(RequestEntry {
        key: digest((start, tokens.input, tokens.output)),
        model: name(info.get("modelID").value()),
        provider: name(info.get("providerID").value()),
        start,
        tokens,
        cost: info.get("cost").value().number(),
        purpose: if info.get("summary").is_true() {
            RequestPurpose::Compaction
        } else {
            RequestPurpose::Step
        },
        finish: match info.get("finish").bytes() {
            b"stop" => Finish::Stop,
            b"tool-calls" => Finish::ToolCalls,
            b"length" => Finish::Length,
            _ => Finish::Unstated,
        },
        failure,
        ..RequestEntry::default()
    });
    for part in parts.children() {
        match part.get("type").bytes() {
            b"text" => translator.say(Utterance::Words, part.get("text").value()),
            b"reasoning" => translator.say(Utterance::Thought, part.get("text").value()),
            b"tool" => tool_call(part, translator),
            _ => {}
        }
    }
}

fn tool_call(part: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (call_id, tool, state) = (
        part.get("callID").value(),
        part.get("tool"),
        part.get("state"),
    );
    let metadata = state.get("metadata");
    let has_failed = state.get("status").bytes() == b"error" || tool.bytes() == b"invalid";
    let mut call = translator.asked(call_id, tool.value(), state.get("input").value());
    call.start = state.get("time").get("start").time();
    call.end = state.get("time").get("end").time();
    call.result = translator.excerpt(state.get("output").or(state.get("error")).value());
    call.failure = JournalFailure::of_exit(metadata.get("exit").value())
        .or(has_failed.then(JournalFailure::of_tool));
    translator.call(call);
    if let Some(child) = name(metadata.get("sessionId").value()) {
        translator.write(JournalEvent::Delegation(Box::new(Delegation {
            child,
            call: id(call_id),
            agent: name(state.get("input").get("subagent_type").value()),
        })));
    }
}
