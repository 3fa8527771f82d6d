//! Claude Code's log records. A request is reported at its end, often after the calls that it asked for.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::{Attributes, unless_redacted};
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::{Reader, Value};
use crate::ingest::journal::entry::{
    Call, Event, Failure, Header, Opening, Prompt, Purpose, Request, Said, Tokens, id, key, name,
};
use crate::ingest::journal::scribe::Scribe;
use crate::ingest::journal::tape::count;

pub fn read(event: &[u8], attribute: Attributes<'_, '_>, scribe: &mut Scribe<'_>) -> Option<Name> {
    let session = name(attribute("session.id"))?;
    scribe.header(match name(attribute("agent_id")) {
        Some(agent) => Header {
            agent: name(attribute("agent.name").or(attribute("agent_type"))),
            ..Header::new(agent, Some(session))
        },
        None => Header::new(session, None),
    });
    let request = key(attribute("request_id"));
    let own_key = digest((session.as_str(), scribe.time, attribute("event.sequence")));
    match event {
        b"user_prompt" => scribe.prompt(Prompt {
            key: own_key,
            opening: if attribute("command_name").is_set() {
                Opening::IfAnswered
            } else {
                Opening::Always
            },
            words: scribe.excerpt(unless_redacted(attribute("prompt"))),
            ..Prompt::default()
        }),
        b"api_request" => scribe.request(Request {
            key: if request == 0 { own_key } else { request },
            ..billed(attribute, scribe)
        }),
        b"api_error" => {
            let message = scribe.excerpt(attribute("error"));
            scribe.request(Request {
                key: own_key,
                failure: Some(Failure::of_request(attribute("status_code"), message)),
                ..billed(attribute, scribe)
            });
        }
        b"assistant_response" => {
            return_to(request, scribe);
            scribe.say(Said::Words, unless_redacted(attribute("response")));
        }
        b"tool_decision" if attribute("tool_use_id").is_set() => {
            return_to(request, scribe);
            let mut call = scribe.asked(
                attribute("tool_use_id"),
                attribute("tool_name"),
                Value::Null,
            );
            if attribute("decision").is("reject") {
                call.end = scribe.time;
                call.failure = Some(Failure::of_tool());
            }
            scribe.call(call);
        }
        b"tool_result" => {
            return_to(request, scribe);
            let arguments = attribute("tool_input").or(attribute("tool_parameters"));
            let failure = attribute("success").is("false").then(|| {
                let kind = name(attribute("error_type"));
                kind.map_or_else(Failure::of_tool, |kind| {
                    Failure::Error(kind, scribe.excerpt(attribute("error")))
                })
            });
            scribe.call(Call {
                start: scribe.start_before(attribute("duration_ms")),
                end: scribe.time,
                failure,
                ..scribe.asked(attribute("tool_use_id"), attribute("tool_name"), arguments)
            });
        }
        b"compaction" => scribe.write(Event::Compaction { key: own_key }),
        _ => {}
    }
    Some(session)
}

/// Makes the request with this key the latest. Old versions name none.
fn return_to(request: u64, scribe: &mut Scribe<'_>) {
    if request != 0 {
        scribe.request(Request::open(request));
    }
}

fn billed(attribute: Attributes<'_, '_>, scribe: &Scribe<'_>) -> Request {
    let tokens = Tokens {
        input: count(attribute("input_tokens")),
        output: count(attribute("output_tokens")),
        cache_read: count(attribute("cache_read_tokens")),
        cache_write: count(attribute("cache_creation_tokens")),
        cache_write_1h: count(attribute("cache_creation_1h_tokens")),
        reasoning: 0,
    };
    let source = attribute("query_source").bytes();
    let is_step = ["sdk", "repl_main_thread", "agent"]
        .iter()
        .any(|start| source.starts_with(start.as_bytes()));
    Request {
        id: id(attribute("request_id")),
        model: name(attribute("model")),
        tier: attribute("speed").is("fast").then(|| Name::new("fast")),
        start: scribe.start_before(attribute("duration_ms")),
        tokens: tokens.with_cache_added(),
        cost: attribute("cost_usd").number(),
        purpose: match source {
            b"compact" => Purpose::Compaction,
            _ if is_step || source.is_empty() => Purpose::Step,
            _ => Purpose::Errand,
        },
        ..Request::default()
    }
}

/// No log record has a tool's output. Its span has, in an event.
pub fn tool_output(span: &[u8]) -> Json {
    let arena = Bump::new();
    let mut output = Json::Null;
    Reader::entries(Value::Json(span).get(&["events"]), &arena, |event| {
        if event.name.is("tool.output") {
            let texts = ["output", "content", "diff"].map(|key| event.attribute(key));
            output = texts.into_iter().fold(Value::Null, Value::or).to_json();
        }
    });
    output
}
