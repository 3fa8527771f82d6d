//! Claude Code's log records. A request is reported at its end, often after the calls that it asked for.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::{AttributeLookup, unless_redacted};
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::{Reader, Value};
use crate::ingest::journal::entry::{
    CallEntry, Header, JournalEvent, JournalFailure, JournalTokens, Opening, PromptEntry,
    RequestEntry, RequestPurpose, Utterance, id, key, name,
};
use crate::ingest::journal::json_index::count;
use crate::ingest::journal::translator::Translator;

pub fn read(
    event: &[u8],
    attribute: AttributeLookup<'_, '_>,
    translator: &mut Translator<'_>,
) -> Option<Name> {
    let session = name(attribute("session.id"))?;
    translator.header(match name(attribute("agent_id")) {
        Some(agent) => Header {
            agent: name(attribute("agent.name").or(attribute("agent_type"))),
            ..Header::new(agent, Some(session))
        },
        None => Header::new(session, None),
    });
    let request = key(attribute("request_id"));
    let own_key = digest((
        session.as_str(),
        translator.time,
        attribute("event.sequence"),
    ));
    match event {
        b"user_prompt" => translator.prompt(PromptEntry {
            key: own_key,
            opening: if attribute("command_name").is_set() {
                Opening::IfAnswered
            } else {
                Opening::Always
            },
            words: translator.excerpt(unless_redacted(attribute("prompt"))),
            ..PromptEntry::default()
        }),
        b"api_request" => translator.request(RequestEntry {
            key: if request == 0 { own_key } else { request },
            ..billed(attribute, translator)
        }),
        b"api_error" => {
            let message = translator.excerpt(attribute("error"));
            translator.request(RequestEntry {
                key: own_key,
                failure: Some(JournalFailure::of_request(
                    attribute("status_code"),
                    message,
                )),
                ..billed(attribute, translator)
            });
        }
        b"assistant_response" => {
            return_to(request, translator);
            translator.say(Utterance::Words, unless_redacted(attribute("response")));
        }
        b"tool_decision" if attribute("tool_use_id").is_set() => {
            return_to(request, translator);
            let mut call = translator.asked(
                attribute("tool_use_id"),
                attribute("tool_name"),
                Value::Null,
            );
            if attribute("decision").is("reject") {
                call.end = translator.time;
                call.failure = Some(JournalFailure::of_tool());
            }
            translator.call(call);
        }
        b"tool_result" => {
            return_to(request, translator);
            let arguments = attribute("tool_input").or(attribute("tool_parameters"));
            let failure = attribute("success").is("false").then(|| {
                let kind = name(attribute("error_type"));
                kind.map_or_else(JournalFailure::of_tool, |kind| {
                    JournalFailure::Error(kind, translator.excerpt(attribute("error")))
                })
            });
            translator.call(CallEntry {
                start: translator.start_before(attribute("duration_ms")),
                end: translator.time,
                failure,
                ..translator.asked(attribute("tool_use_id"), attribute("tool_name"), arguments)
            });
        }
        b"compaction" => translator.write(JournalEvent::Compaction { key: own_key }),
        _ => {}
    }
    Some(session)
}

/// Makes the request with this key the latest. Old versions name none.
fn return_to(request: u64, translator: &mut Translator<'_>) {
    if request != 0 {
        translator.request(RequestEntry::open(request));
    }
}

fn billed(attribute: AttributeLookup<'_, '_>, translator: &Translator<'_>) -> RequestEntry {
    let tokens = JournalTokens {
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
    RequestEntry {
        id: id(attribute("request_id")),
        model: name(attribute("model")),
        tier: attribute("speed").is("fast").then(|| Name::new("fast")),
        start: translator.start_before(attribute("duration_ms")),
        tokens: tokens.with_cache_added(),
        cost: attribute("cost_usd").number(),
        purpose: match source {
            b"compact" => RequestPurpose::Compaction,
            _ if is_step || source.is_empty() => RequestPurpose::Step,
            _ => RequestPurpose::Errand,
        },
        ..RequestEntry::default()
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
