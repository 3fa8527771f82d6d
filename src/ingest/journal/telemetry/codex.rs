//! Codex's log records. They name no turn and no response, so their order has to tell.

use super::{Attributes, unless_redacted};
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::journal::entry::{Call, Event, Failure, Header, Prompt, Request, Tokens, name};
use crate::ingest::journal::logs::codex::{failure_in_output, is_nested};
use crate::ingest::journal::scribe::Scribe;
use crate::ingest::journal::tape::count;

pub fn read(event: &[u8], attribute: Attributes<'_, '_>, scribe: &mut Scribe<'_>) -> Option<Name> {
    if event == b"agent_communication" && attribute("kind").is("spawn") {
        let child = name(attribute("receiver_thread_id"))?;
        scribe.header(Header::new(child, name(attribute("sender_thread_id"))));
        return Some(child);
    }
    let thread = name(attribute("conversation.id"))?;
    scribe.header(Header::new(thread, None));
    let key = digest((thread.as_str(), scribe.time, event));
    let start = scribe.start_before(attribute("duration_ms"));
    let request = Request {
        key,
        model: name(attribute("model")),
        ..Request::default()
    };
    match event {
        b"user_prompt" => scribe.prompt(Prompt {
            key,
            words: scribe.excerpt(unless_redacted(attribute("prompt"))),
            ..Prompt::default()
        }),
        b"api_request" | b"websocket_request" => {
            let (status, error) = (
                attribute("http.response.status_code"),
                attribute("error.message"),
            );
            if count(status) >= 400 || error.is_set() {
                scribe.request(Request {
                    start,
                    failure: Some(Failure::of_request(status, scribe.excerpt(error))),
                    ..request
                });
            } else {
                scribe.write(Event::Asking { since: start });
            }
        }
        // The end of a response is reported twice, and only once with its usage.
        b"sse_event" | b"websocket_event" if count(attribute("input_token_count")) > 0 => {
            let tokens = Tokens {
                input: count(attribute("input_token_count")),
                output: count(attribute("output_token_count")),
                cache_read: count(attribute("cached_token_count")),
                cache_write: count(attribute("cache_write_token_count")),
                cache_write_1h: 0,
                reasoning: count(attribute("reasoning_token_count")),
            };
            scribe.request(Request { tokens, ..request });
        }
        b"tool_result" => {
            let (id, output) = (attribute("call_id"), attribute("output"));
            let has_failed = attribute("success").is("false");
            scribe.call(Call {
                start,
                end: scribe.time,
                result: scribe.excerpt(output),
                failure: failure_in_output(output.bytes()).or(has_failed.then(Failure::of_tool)),
                is_nested: is_nested(id),
                ..scribe.asked(id, attribute("tool_name"), attribute("arguments"))
            });
        }
        _ => {}
    }
    Some(thread)
}
