//! Codex's rollouts: the items of a response come first, and its usage after them.

use crate::base::digest;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    CallEntry, Delegation, Header, JournalEvent, JournalFailure, JournalTokens, Opening,
    PromptEntry, RequestEntry, RequestPurpose, Utterance, id, key, name,
};
use crate::ingest::journal::json_index::JsonNode;
use crate::ingest::journal::translator::Translator;

/// In code mode the model calls `exec` with a script, and the script makes the real calls.
pub fn is_nested(call: Value<'_>) -> bool {
    call.bytes().starts_with(b"exec-")
}

pub fn read(row: JsonNode<'_>, translator: &mut Translator<'_>) {
    let (kind, payload) = (row.get("type"), row.get("payload"));
    translator.time = row.get("timestamp").time();
    if let Some(ordinal) = row.get("ordinal").value().whole() {
        translator.write(JournalEvent::Row(ordinal));
    }
    match kind.bytes() {
        b"session_meta" => header(payload, translator),
        b"turn_context" => settings(payload, translator),
        b"response_item" => response_item(payload, row.get("metadata"), translator),
        b"event_msg" => event(payload, translator),
        b"token_usage_record" => {
            let response = payload.get("response_id").value();
            translator.request(RequestEntry {
                key: digest((response.bytes(), payload.get("usage").bytes())),
                id: id(response),
                model: name(payload.get("model").value()),
                tokens: tokens(payload.get("usage")),
                ..RequestEntry::default()
            });
        }
        b"compacted" => translator.write(JournalEvent::Compaction {
            key: digest((
                payload.get("message").bytes(),
                payload.get("replacement_history").bytes(),
            )),
        }),
        b"world_state" | b"inter_agent_communication_metadata" | b"realtime_item" => {}
        _ => translator.pass_over(kind),
    }
}

fn header(meta: JsonNode<'_>, translator: &mut Translator<'_>) {
    let Some(thread) = name(meta.get("id").value()) else {
        return;
    };
    let spawn = meta.get("source").get("subagent").get("thread_spawn");
    let parent = meta
        .get("parent_thread_id")
        .or(spawn.get("parent_thread_id"));
    let task = meta
        .get("agent_path")
        .bytes()
        .rsplit(|byte| *byte == b'/')
        .next();
    let agent = meta
        .get("agent_role")
        .value()
        .or(Value::String(task.unwrap_or_default()));
    let first_own_row = meta.get("subagent_history_start_ordinal").value().whole();
    translator.header(Header {
        origin: name(meta.get("forked_from_id").or(parent).value()),
        agent: name(agent.or(meta.get("agent_nickname").value())),
        project: name(meta.get("cwd").value()),
        born: translator.time,
        first_own_row: first_own_row.unwrap_or(0),
        ..Header::new(thread, name(parent.value()))
    });
}

fn settings(settings: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.write(JournalEvent::Settings {
        model: name(settings.get("model").value()),
        tier: name(settings.get("service_tier").value()),
    });
}

fn tokens(usage: JsonNode<'_>) -> JournalTokens {
    JournalTokens {
        input: usage.get("input_tokens").count(),
        output: usage.get("output_tokens").count(),
        cache_read: usage.get("cached_input_tokens").count(),
        cache_write: usage.get("cache_write_input_tokens").count(),
        cache_write_1h: 0,
        reasoning: usage.get("reasoning_output_tokens").count(),
    }
}

fn response_item(item: JsonNode<'_>, metadata: JsonNode<'_>, translator: &mut Translator<'_>) {
    let kind = item.get("type");
    let call = item.get("call_id").value();
    match kind.bytes() {
        b"message" if item.get("role").bytes() == b"assistant" => {
            let mut request = RequestEntry::open(0);
            if metadata.get("compaction_output").is_true() {
                request.purpose = RequestPurpose::Compaction;
            }
            translator.request(request);
            translator.say(Utterance::Words, item.get("content").value());
        }
        b"reasoning" => {
            translator.request(RequestEntry::open(0));
            translator.say(Utterance::Thought, item.get("summary").value());
        }
        b"function_call" | b"custom_tool_call" | b"local_shell_call" | b"tool_search_call" => {
            let arguments = item
                .get("arguments")
                .or(item.get("input"))
                .or(item.get("action"));
            translator.request(RequestEntry::open(0));
            translator.call(translator.asked(
                call,
                item.get("name").or(kind).value(),
                arguments.value(),
            ));
        }
        b"function_call_output" | b"custom_tool_call_output" | b"tool_search_output" => {
            let output = item.get("output").or(item.get("tools"));
            translator.call(CallEntry {
                failure: failure_in_output(super::first_text(output)),
                ..translator.answered(call, output.value())
            });
        }
        b"agent_message" => prompt(item.get("content").first().get("text"), translator),
        // The user's words come again as an event, without the context that the program adds.
        b"message"
        | b"additional_tools"
        | b"ghost_snapshot"
        | b"compaction"
        | b"configuration_update" => {}
        // The provider runs these itself.
        b"web_search_call" | b"image_generation_call" => {}
        _ => translator.pass_over(kind),
    }
}

/// A command that failed says so only in the lines before its output, or in old versions after it.
pub fn failure_in_output(output: &[u8]) -> Option<JournalFailure> {
    if output.starts_with(b"{") {
        return JournalFailure::of_exit_after(r#"\"metadata\":{\"exit_code\":"#, output);
    }
    let head = &output[..output.len().min(200)];
    let head = &head[..memchr::memmem::find(head, b"Output:").unwrap_or(0)];
    JournalFailure::of_exit_after("exited with code ", head)
        .or_else(|| JournalFailure::of_exit_after("Exit code: ", head))
        .or_else(|| {
            head.starts_with(b"Script failed")
                .then(JournalFailure::of_tool)
        })
}

fn prompt(words: JsonNode<'_>, translator: &mut Translator<'_>) {
    translator.prompt(PromptEntry {
        opening: Opening::IfIdle,
        words: translator.excerpt(words.value()),
        ..PromptEntry::default()
    });
}

fn event(event: JsonNode<'_>, translator: &mut Translator<'_>) {
    match event.get("type").bytes() {
        b"task_started" | b"turn_started" => translator.prompt(PromptEntry {
            key: key(event.get("turn_id").value()),
            ..PromptEntry::default()
        }),
        b"user_message" => prompt(event.get("message"), translator),
        b"task_complete" | b"turn_complete" | b"turn_aborted" => {
            translator.write(JournalEvent::TurnEnd)
        }
        b"thread_rolled_back" => {
            translator.write(JournalEvent::RewindBy(event.get("num_turns").count()))
        }
        b"thread_settings_applied" => settings(event.get("thread_settings"), translator),
        b"item_completed" => completed_item(event, translator),
        b"token_count" if event.get("info").is_set() => {
            let info = event.get("info");
            let total = ["input_tokens", "output_tokens"].map(|key| {
                info.get("total_token_usage")
                    .get(key)
                    .value()
                    .whole()
                    .unwrap_or(0)
            });
            let request = Box::new(RequestEntry {
                tokens: tokens(info.get("last_token_usage")),
                ..RequestEntry::default()
            });
            translator.write(JournalEvent::Rise { total, request });
        }
        // The other events repeat response items for the screen.
        _ => {}
    }
}

fn completed_item(event: JsonNode<'_>, translator: &mut Translator<'_>) {
    let item = event.get("item");
    let (tool, arguments, result) = match item.get("type").bytes() {
        b"UserMessage" => return prompt(item.get("content"), translator),
        b"SubAgentActivity" if item.get("kind").bytes() == b"started" => {
            if let Some(child) = name(item.get("agent_thread_id").value()) {
                translator.write(JournalEvent::Delegation(Box::new(Delegation {
                    child,
                    call: id(item.get("id").value()),
                    agent: None,
                })));
            }
            return;
        }
        b"CommandExecution" => {
            // The words before the last are the shell's.
            let command = item.get("command");
            let script = command.children().last().unwrap_or(command);
            (
                Value::literal("exec_command"),
                script,
                item.get("aggregated_output"),
            )
        }
        b"FileChange" => {
            let result = item.get("stdout").or(item.get("stderr"));
            (Value::literal("apply_patch"), item.get("changes"), result)
        }
        b"McpToolCall" => {
            let result = item.get("result").or(item.get("error"));
            (item.get("tool").value(), item.get("arguments"), result)
        }
        _ => return,
    };
    let call = item.get("id").value();
    let is_nested = is_nested(call);
    let has_failed = matches!(item.get("status").bytes(), b"failed" | b"declined");
    let asked = translator.asked(call, tool, arguments.value());
    translator.call(CallEntry {
        // Any other is a call that the model made, or a command that the user ran.
        tool: if is_nested { asked.tool } else { None },
        start: event.get("started_at_ms").time(),
        end: translator.time,
        result: translator.excerpt(result.value()),
        failure: JournalFailure::of_exit(item.get("exit_code").value())
            .or(has_failed.then(JournalFailure::of_tool)),
        is_nested,
        ..asked
    });
}
