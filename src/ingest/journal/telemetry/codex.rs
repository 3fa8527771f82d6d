//! Codex's log records. They name no turn and no response, so their order has to tell.

use super::{AttributeLookup, unless_redacted};
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::journal::entry::{
    CallEntry, Header, JournalEvent, JournalFailure, JournalTokens, PromptEntry, RequestEntry, name,
};
use crate::ingest::journal::json_index::count;
use crate::ingest::journal::logs::codex::{failure_in_output, is_nested};
use crate::ingest::journal::translator::Translator;

pub fn read(
    event: &[u8],
    attribute: AttributeLookup<'_, '_>,
    translator: &mut Translator<'_>,
) -> Option<Name> {
    if event == b"agent_communication" && attribute("kind").is("spawn") {
        let child = name(attribute("receiver_thread_id"))?;
        translator.header(Header::new(child, name(attribute("sender_thread_id"))));
        return Some(child);
    }
    let thread = name(attribute("conversation.id"))?;
    translator.header(Header::new(thread, None));
    let key = digest((thread.as_str(), translator.time, event));
    let start = translator.start_before(attribute("duration_ms"));
    let request = RequestEntry {
        key,
        model: name(attribute("model")),
        ..RequestEntry::default()
    };
    match event {
        b"user_prompt" => translator.prompt(PromptEntry {
            key,
            words: translator.excerpt(unless_redacted(attribute("prompt"))),
            ..PromptEntry::default()
        }),
        b"api_request" | b"websocket_request" => {
            let (status, error) = (
                attribute("http.response.status_code"),
                attribute("error.message"),
            );
            if count(status) >= 400 || error.is_set() {
                translator.request(RequestEntry {
                    start,
                    failure: Some(JournalFailure::of_request(
                        status,
                        translator.excerpt(error),
                    )),
                    ..request
                });
            } else {
                translator.write(JournalEvent::Asking { since: start });
            }
        }
        // The end of a response is reported twice, and only once with its usage.
        b"sse_event" | b"websocket_event" if count(attribute("input_token_count")) > 0 => {
            let tokens = JournalTokens {
                input: count(attribute("input_token_count")),
                output: count(attribute("output_token_count")),
                cache_read: count(attribute("cached_token_count")),
                cache_write: count(attribute("cache_write_token_count")),
                cache_write_1h: 0,
                reasoning: count(attribute("reasoning_token_count")),
            };
            translator.request(RequestEntry { tokens, ..request });
        }
        b"tool_result" => {
            let (id, output) = (attribute("call_id"), attribute("output"));
            let has_failed = attribute("success").is("false");
            translator.call(CallEntry {
                start,
                end: translator.time,
                result: translator.excerpt(output),
                failure: failure_in_output(output.bytes())
                    .or(has_failed.then(JournalFailure::of_tool)),
                is_nested: is_nested(id),
                ..translator.asked(id, attribute("tool_name"), attribute("arguments"))
            });
        }
        _ => {}
    }
    Some(thread)
}
