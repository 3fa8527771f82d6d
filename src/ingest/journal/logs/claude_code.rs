//! Claude Code's transcripts: a row for each block of a response, each with the response's whole usage.

use super::first_text;
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    CallEntry, Delegation, Finish, Header, JournalEvent, JournalFailure, JournalTokens, Opening,
    PromptEntry, RequestEntry, RequestPurpose, ThreadRole, Utterance, id, key, name,
};
use crate::ingest::journal::json_index::JsonNode;
use crate::ingest::journal::translator::Translator;

/// The `agentId` of the file that holds the requests for compactions.
const MODEL_CALLS: &[u8] = b"model-calls";

/// Types of row that say nothing about the work, by how their names start.
const BOOKKEEPING: &[&str] = &[
    "progress",
    "last-prompt",
    "permission-mode",
    "mode",
    "api-request-",
    "file-history-",
    "summary",
    "ai-title",
    "custom-title",
    "agent-",
    "atis-latch",
    "tools-used",
    "call-started",
    "bridge-session",
    "tag",
    "pr-link",
    "worktree-state",
    "attribution-snapshot",
    "content-replacement",
    "marble-origami-",
    "speculation-accept",
    "task-summary",
    "data-flow-",
    "artifact-",
    "frame-link",
    "derived-from",
    "fork-context-ref",
    "session-owner",
    "relocated",
    "denial-counts",
    "started",
    "result",
];

/// What the program writes as the user, when no one has asked for anything.
const ECHOES: [&str; 7] = [
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-memory-input>",
    "<system-reminder>",
    "Caveat: The messages below",
];

pub fn read(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let kind = row.get("type");
    let read_row = match kind.bytes() {
        b"assistant" => assistant,
        b"user" => user,
        b"system" => system,
        b"attachment" => attachment,
        b"cost-state" => running_total,
        b"api-request" => asking,
        b"queue-operation" | b"file-history-snapshot" => sign_of_life,
        b"" if row.get("agentType").is_set() => return sub_agent_metadata(row, translator),
        other
            if BOOKKEEPING
                .iter()
                .any(|start| other.starts_with(start.as_bytes())) =>
        {
            return;
        }
        _ => return translator.pass_over(kind),
    };
    translator.time = row.get("timestamp").time();
    name_thread(row, translator);
    read_row(row, translator);
}

/// Every row names its thread, and old versions mix a sub-agent's rows with the main agent's.
fn name_thread(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let [session, agent, folder] = ["sessionId", "agentId", "cwd"].map(|key| row.get(key));
    let is_sidechain = agent.is_set() || row.get("isSidechain").is_true();
    let thread = digest((
        session.bytes(),
        agent.bytes(),
        is_sidechain,
        folder.is_set(),
    ));
    if thread == translator.thread {
        return;
    }
    let Some(session) = name(session.value()) else {
        return;
    };
    translator.thread = thread;
    let within_session =
        |part: &str| Header::new(Name::new(&format!("{session}/{part}")), Some(session));
    let header = match name(agent.value()) {
        Some(_) if agent.bytes() == MODEL_CALLS => Header {
            role: ThreadRole::Annex,
            ..within_session("model-calls")
        },
        Some(agent) => Header::new(agent, Some(session)),
        None if is_sidechain => within_session("sidechain"),
        None => Header::new(session, None),
    };
    translator.header(Header {
        project: name(folder.value()),
        ..header
    });
}

fn sign_of_life(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.time = translator
        .time
        .max(row.get("snapshot").get("timestamp").time());
    translator.write(JournalEvent::SignOfLife);
}

fn asking(_: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.write(JournalEvent::Asking {
        since: translator.time,
    });
}

fn assistant(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let message = row.get("message");
    let (model, content) = (message.get("model"), message.get("content"));
    if model.bytes() == b"<synthetic>" {
        if row.get("isApiErrorMessage").is_true() {
            let status = row.get("apiErrorStatus").or(row.get("error"));
            failed_request(row, status, content.first().get("text"), translator);
            translator.write(JournalEvent::TurnEnd);
        }
        return;
    }
    let usage = message.get("usage");
    let response_id = message.get("id").or(row.get("uuid"));
    let mut request = billed(usage, model);
    // A gateway, which sends no request id, may give two responses one id.
    request.key = if row.get("requestId").is_set() {
        key(response_id.value())
    } else {
        digest((response_id.bytes(), request.tokens.input))
    };
    request.id = id(response_id.value());
    request.finish = finish(message.get("stop_reason"));
    let maker = row.get("requestSessionId").or(row.get("session_id"));
    request.is_copy = maker.is_set() && maker.bytes() != row.get("sessionId").bytes();
    for (index, iteration) in usage.get("iterations").children().enumerate() {
        if iteration.get("type").bytes() == b"advisor_message" {
            translator.request(RequestEntry {
                key: digest((request.key, index)),
                purpose: RequestPurpose::Errand,
                is_copy: request.is_copy,
                ..billed(iteration, iteration.get("model"))
            });
        }
    }
    translator.request(request);
    if !content.is_array() {
        translator.say(Utterance::Words, content.value());
    }
    for block in content.children() {
        match block.get("type").bytes() {
            b"text" => translator.say(Utterance::Words, block.get("text").value()),
            b"thinking" => translator.say(Utterance::Thought, block.get("thinking").value()),
            b"tool_use" => {
                let [id, tool, input] = ["id", "name", "input"].map(|key| block.get(key).value());
                translator.call(translator.asked(id, tool, input));
            }
            _ => {}
        }
    }
}

fn billed(usage: JsonNode<'_>, model: JsonNode<'_>) -> RequestEntry {
    let tokens = JournalTokens {
        input: usage.get("input_tokens").count(),
        output: usage.get("output_tokens").count(),
        cache_read: usage.get("cache_read_input_tokens").count(),
        cache_write: usage.get("cache_creation_input_tokens").count(),
        cache_write_1h: usage
            .get("cache_creation")
            .get("ephemeral_1h_input_tokens")
            .count(),
        reasoning: usage
            .get("output_tokens_details")
            .get("thinking_tokens")
            .count(),
    };
    let tier = ["speed", "service_tier"]
        .into_iter()
        .map(|key| usage.get(key))
        .find(|tier| tier.is_set() && tier.bytes() != b"standard");
    RequestEntry {
        model: name(model.value()),
        tier: tier.and_then(|tier| name(tier.value())),
        tokens: tokens.with_cache_added(),
        searches: usage
            .get("server_tool_use")
            .get("web_search_requests")
            .count(),
        ..RequestEntry::default()
    }
}

fn finish(stop_reason: JsonNode<'_>) -> Finish {
    match stop_reason.source() {
        b"" => Finish::Unstated,
        b"null" => Finish::Partial,
        br#""tool_use""# => Finish::ToolCalls,
        br#""max_tokens""# => Finish::Length,
        _ => Finish::Stop,
    }
}

fn failed_request(
    row: JsonNode<'_>,
    status: JsonNode<'_>,
    message: JsonNode<'_>,
    translator: &mut Translator<'_>,
) {
    translator.request(RequestEntry {
        key: digest((row.get("uuid").bytes(), translator.time)),
        failure: Some(JournalFailure::of_request(
            status.value(),
            translator.excerpt(message.value()),
        )),
        ..RequestEntry::default()
    });
}

fn user(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let content = row.get("message").get("content");
    let mut has_result = false;
    for block in content.children() {
        if block.get("type").bytes() == b"tool_result" {
            has_result = true;
            tool_result(row, block, translator);
        }
    }
    if has_result || row.get("isMeta").is_true() || row.get("isCompactSummary").is_true() {
        return;
    }
    let starts_with = |start: &str| first_text(content).starts_with(start.as_bytes());
    if starts_with("[Request interrupted by user") {
        return translator.write(JournalEvent::TurnEnd);
    }
    let is_alone = content.children().nth(1).is_none();
    let opening = if starts_with("<command-") || is_alone && starts_with("<ide_") {
        Opening::IfAnswered
    } else if is_alone && ECHOES.into_iter().any(starts_with) {
        return;
    } else {
        Opening::Always
    };
    translator.prompt(PromptEntry {
        key: key(row.get("uuid").value()),
        follows: key(row.get("parentUuid").value()),
        opening,
        words: translator.excerpt(content.value()),
    });
}

fn tool_result(row: JsonNode<'_>, block: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (call, content) = (block.get("tool_use_id").value(), block.get("content"));
    let failure = block.get("is_error").is_true().then(|| {
        let text = first_text(content);
        let first_line = &text[..text.len().min(24)];
        JournalFailure::of_exit_after("Exit code ", first_line)
            .unwrap_or_else(JournalFailure::of_tool)
    });
    let details = row.get("toolUseResult");
    translator.call(CallEntry {
        failure,
        searches: details.get("searchCount").count(),
        ..translator.answered(call, content.value())
    });
    delegation(
        details.get("agentId").value(),
        call,
        details.get("agentType"),
        translator,
    );
}

/// `agent-ID.meta.json`, which is there before the call has its result.
fn sub_agent_metadata(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let file = translator.path.file_name().and_then(|file| file.to_str());
    if let Some(child) = file.and_then(|file| file.strip_prefix("agent-")?.split('.').next()) {
        let call = row.get("toolUseId").value();
        delegation(
            Value::literal(child),
            call,
            row.get("agentType"),
            translator,
        );
    }
}

fn delegation(
    child: Value<'_>,
    call: Value<'_>,
    agent: JsonNode<'_>,
    translator: &mut Translator<'_>,
) {
    if let Some(child) = name(child) {
        translator.write(JournalEvent::Delegation(Box::new(Delegation {
            child,
            call: id(call),
            agent: name(agent.value()),
        })));
    }
}

fn system(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    match row.get("subtype").bytes() {
        b"api_error" => {
            let error = row.get("error");
            let message = error.get("formatted").or(error.get("message"));
            failed_request(row, error.get("status"), message, translator);
        }
        b"compact_boundary" => translator.write(JournalEvent::Compaction {
            key: key(row.get("uuid").value()),
        }),
        b"turn_duration" => translator.write(JournalEvent::TurnEnd),
        _ => {}
    }
}

fn attachment(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let attachment = row.get("attachment");
    match attachment.get("type").bytes() {
        b"model_call" => model_call(attachment, translator),
        b"queued_command" => translator.prompt(PromptEntry {
            key: key(row.get("uuid").value()),
            opening: Opening::IfIdle,
            words: translator.excerpt(attachment.get("prompt").value()),
            ..PromptEntry::default()
        }),
        _ => {}
    }
}

/// One row says what was sent, and a later one what came.
fn model_call(attachment: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (sent, came) = (attachment.get("sent"), attachment.get("came"));
    if sent.is_set() {
        translator.write(JournalEvent::Settings {
            model: name(sent.get("model").value()),
            tier: None,
        });
        // Each is a turn of its own, so that it finds the turn that it served.
        translator.prompt(PromptEntry {
            key: digest(translator.time),
            ..PromptEntry::default()
        });
    }
    if came.get("usage").is_set() {
        translator.request(RequestEntry {
            key: digest((came.get("requestId").bytes(), translator.time)),
            id: id(came.get("requestId").value()),
            purpose: match attachment.get("source").bytes() {
                b"compact" => RequestPurpose::Compaction,
                _ => RequestPurpose::Errand,
            },
            ..billed(came.get("usage"), came.get("model"))
        });
    }
}

fn running_total(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let sum = |keys: &[&str]| {
        let models = row.get("modelUsage").children();
        models
            .flat_map(|usage| {
                keys.iter()
                    .filter_map(move |key| usage.get(key).value().whole())
            })
            .fold(0, u64::saturating_add)
    };
    let input = sum(&[
        "inputTokens",
        "cacheReadInputTokens",
        "cacheCreationInputTokens",
    ]);
    translator.write(JournalEvent::Total([input, sum(&["outputTokens"])]));
}
