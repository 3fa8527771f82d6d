//! Gemini CLI's log records. A call's id and result show only in the next request.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::AttributeLookup;
use crate::base::digest;
use crate::base::intern::Name;
use crate::ingest::format::Value;
use crate::ingest::journal::entry::{
    CallEntry, Header, JournalEvent, JournalFailure, JournalTokens, PromptEntry, RequestEntry,
    RequestPurpose, Utterance, id, name,
};
use crate::ingest::journal::excerpt::{Excerpt, ExcerptForm};
use crate::ingest::journal::json_index::count;
use crate::ingest::journal::logs::gemini_cli::failure_in_response;
use crate::ingest::journal::translator::Translator;

pub fn read(
    event: &[u8],
    attribute: AttributeLookup<'_, '_>,
    translator: &mut Translator<'_>,
) -> Option<Name> {
    let session = name(attribute("session.id"))?;
    translator.header(match sub_agent(attribute) {
        Some(agent) => Header {
            agent: name(attribute("agent_name")),
            ..Header::new(agent, Some(session))
        },
        None => Header::new(session, None),
    });
    let key = digest((
        session.as_str(),
        translator.time,
        event,
        attribute("prompt_id"),
        attribute("role"),
    ));
    match event {
        b"user_prompt" | b"agent.start" => translator.prompt(PromptEntry {
            key,
            words: translator.excerpt(attribute("prompt")),
            ..PromptEntry::default()
        }),
        b"agent.finish" => translator.write(JournalEvent::TurnEnd),
        b"api_request" if purpose(attribute) == RequestPurpose::Step => {
            results(attribute("request_text"), translator)
        }
        b"api_response" => {
            translator.request(billed(key, attribute, translator));
            if let Some(excerpt) = translator.excerpt(attribute("response_text")) {
                let form = ExcerptForm::GeminiResponse;
                translator.write(JournalEvent::Said(Utterance::Words(Excerpt {
                    form,
                    ..excerpt
                })));
            }
        }
        b"api_error" => {
            let message = translator.excerpt(attribute("error.message").or(attribute("error")));
            translator.request(RequestEntry {
                failure: Some(JournalFailure::of_request(
                    attribute("status_code"),
                    message,
                )),
                ..billed(key, attribute, translator)
            });
        }
        b"tool_call" => {
            let arguments = attribute("function_args");
            translator.call(CallEntry {
                start: translator.start_before(attribute("duration_ms")),
                end: translator.time,
                arguments_digest: arguments_digest(arguments.structure(&Bump::new())),
                failure: attribute("success")
                    .is("false")
                    .then(JournalFailure::of_tool),
                ..translator.asked(attribute("call_id"), attribute("function_name"), arguments)
            });
        }
        b"chat_compression" => translator.write(JournalEvent::Compaction { key }),
        _ => {}
    }
    Some(session)
}

/// A sub-agent's prompts are `AGENT#N`, and the user's are `SESSION########N`.
fn sub_agent(attribute: AttributeLookup<'_, '_>) -> Option<Name> {
    name(attribute("agent_id")).or_else(|| {
        let prompt = attribute("prompt_id").text();
        let (agent, number) = prompt.rsplit_once('#')?;
        let is_sub_agent = !agent.ends_with('#') && number.parse::<u32>().is_ok();
        is_sub_agent.then(|| name(Value::literal(agent)))?
    })
}

fn purpose(attribute: AttributeLookup<'_, '_>) -> RequestPurpose {
    match attribute("role").bytes() {
        b"utility_compressor" => RequestPurpose::Compaction,
        role if role.starts_with(b"utility") => RequestPurpose::Errand,
        _ => RequestPurpose::Step,
    }
}

fn billed(
    key: u64,
    attribute: AttributeLookup<'_, '_>,
    translator: &Translator<'_>,
) -> RequestEntry {
    let tokens = JournalTokens {
        input: count(attribute("input_token_count"))
            .saturating_add(count(attribute("tool_token_count"))),
        output: count(attribute("output_token_count")),
        cache_read: count(attribute("cached_content_token_count")),
        reasoning: count(attribute("thoughts_token_count")),
        ..JournalTokens::default()
    };
    RequestEntry {
        key,
        model: name(attribute("model")),
        start: translator.start_before(attribute("duration_ms")),
        tokens: tokens.with_reasoning_added(),
        purpose: purpose(attribute),
        ..RequestEntry::default()
    }
}

/// A call's record spaces its arguments otherwise than a request does.
fn arguments_digest(arguments: Value<'_>) -> u64 {
    match arguments {
        Value::Null => 0,
        _ => digest(arguments.to_json().to_string()),
    }
}

/// The parts of a request's last message, and of the response before it.
fn last_exchange<'a>(request: Value<'a>, arena: &'a Bump) -> [Vec<Value<'a>>; 2] {
    let mut messages = request.structure(arena).elements();
    [messages.pop(), messages.pop()]
        .map(|message| message.unwrap_or_default().get(&["parts"]).elements())
}

fn output(function_response: Value<'_>) -> Value<'_> {
    let response = function_response.get(&["response"]);
    response.get(&["output", "error"]).or(response)
}

fn results(request: Value<'_>, translator: &mut Translator<'_>) {
    let arena = Bump::new();
    let [answers, asked] = last_exchange(request, &arena);
    let whole = translator.excerpt(request);
    let mut calls = asked
        .iter()
        .map(|part| part.get(&["functionCall"]))
        .filter(|call| call.is_set());
    for (index, part) in (0..=u16::MAX).zip(answers) {
        let answer = part.get(&["functionResponse"]);
        if !answer.is_set() {
            continue;
        }
        let (tool, form) = (answer.get(&["name"]), ExcerptForm::GeminiResult(index));
        translator.write(JournalEvent::Outcome(Box::new(CallEntry {
            id: id(answer.get(&["id"])),
            tool: name(tool),
            arguments_digest: arguments_digest(calls.next().unwrap_or_default().get(&["args"])),
            result: whole.map(|excerpt| Excerpt { form, ..excerpt }),
            failure: failure_in_response(tool, output(answer)),
            ..CallEntry::default()
        })));
    }
}

/// The result in one part of a request's last message.
pub fn result(request: &[u8], index: usize) -> Json {
    let arena = Bump::new();
    let [answers, _] = last_exchange(Value::String(request), &arena);
    let part = answers.get(index).copied().unwrap_or_default();
    output(part.get(&["functionResponse"])).to_json()
}

/// The words and thoughts of a response, which may be a list of the pieces that it was streamed in.
pub fn response_parts(response: &[u8]) -> Json {
    let arena = Bump::new();
    let pieces = match Value::String(response).structure(&arena) {
        Value::Null => return Value::String(response).to_json(),
        list @ Value::Json([b'[', ..]) => list.elements(),
        whole => vec![whole],
    };
    let mut runs: Vec<(bool, String)> = Vec::new();
    for piece in pieces {
        let candidate = piece.get(&["candidates"]).elements().first().copied();
        for part in candidate
            .unwrap_or_default()
            .get(&["content"])
            .get(&["parts"])
            .elements()
        {
            let (is_thought, text) = (
                part.get(&["thought"]).is("true"),
                part.get(&["text"]).text(),
            );
            match runs.last_mut() {
                Some((was_thought, run)) if *was_thought == is_thought => run.push_str(&text),
                _ => runs.push((is_thought, text.into_owned())),
            }
        }
    }
    let part = |(is_thought, text)| serde_json::json!({"text": text, "thought": is_thought});
    runs.into_iter().map(part).collect()
}
