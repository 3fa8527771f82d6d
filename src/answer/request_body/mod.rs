//! A model request as the body that its provider takes, to be sent again by hand.

mod anthropic;
mod openai;

use std::sync::Arc;

use anyhow::ensure;
use serde_json::{Map, Value as Json, json};

use super::Detail;
use super::content::{Content, Message, Part};
use super::place::Place;
use super::prompt::Request;
use crate::base::text::unquoted;
use crate::conversation::{Conversation, Turn};
use crate::dialect::messages::{self, definition_body};
use crate::dialect::{Kind, Slot, keys_for};
use crate::ingest::format::Record;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Api {
    /// Chat Completions.
    OpenAi,
    /// Messages.
    Anthropic,
}

#[derive(Clone, Debug)]
pub struct RequestBody {
    pub body: Json,
    /// What the trace does not have of the real body.
    pub gaps: Vec<&'static str>,
}

/// What a body is written from.
struct BodyParts<'p> {
    model: String,
    content: &'p Content,
    record: &'p Record,
}

/// A tool's definition, in no provider's shape.
struct Tool<'t> {
    name: &'t Json,
    description: Option<&'t Json>,
    schema: Json,
    strict: Option<&'t Json>,
}

impl RequestBody {
    /// With no `api`, it is the body that the span recorded, or else one for the model's own provider.
    pub fn of(
        conversation: &Conversation,
        place: &Place,
        api: Option<Api>,
        store: &Store,
    ) -> anyhow::Result<Self> {
        let analysis = place.turn.analysis();
        let node = analysis.node(place.node);
        ensure!(
            node.kind == Kind::Inference,
            "the span {} is no model request",
            place.span_id()
        );
        let (record, mut content) = verbatim(node, store)?;
        if api.is_none()
            && let Some(body) = recorded_body(&record)
        {
            return Ok(Self {
                body,
                gaps: Vec::new(),
            });
        }
        let mut gaps = Vec::new();
        if content.is_only_new {
            content
                .input
                .splice(..0, history(conversation, place, store)?);
            gaps.push("the history is put together from the earlier requests, and lacks the system prompt and tools");
        }
        ensure!(
            !content.input.is_empty(),
            "the request's messages were not captured; record with `tracetail run --content`"
        );
        let parts = || content.input.iter().flat_map(|message| &message.parts);
        if parts().any(|part| matches!(part, Part::Media(_))) {
            gaps.push("pictures, sound and files stand as placeholders");
        }
        if content.definitions.is_null()
            && !content.is_only_new
            && parts().any(|part| matches!(part, Part::Call { .. }))
        {
            gaps.push("the tool definitions were not captured");
        }
        let asked_for = record.attributes.get("gen_ai.request.model").map(unquoted);
        let model = asked_for.unwrap_or_else(|| node.class.label().into());
        let own_api = if model.contains("claude") {
            Api::Anthropic
        } else {
            Api::OpenAi
        };
        let prompt = BodyParts {
            model,
            content: &content,
            record: &record,
        };
        let body = match api.unwrap_or(own_api) {
            Api::OpenAi => openai::body(&prompt),
            Api::Anthropic => anthropic::body(&prompt),
        };
        Ok(Self { body, gaps })
    }
}

/// From the first of a request's records that has its messages.
fn verbatim(node: NodeRef<'_>, store: &Store) -> Result<(Record, Content), Gone> {
    let mut found = (Record::default(), Content::default());
    for node in [node].into_iter().chain(node.twins()) {
        let record = Detail::of(node, store)?.record;
        found = (record.clone(), messages::verbatim(&record));
        if !found.1.input.is_empty() {
            break;
        }
    }
    Ok(found)
}

fn recorded_body(record: &Record) -> Option<Json> {
    let values = keys_for(Slot::Prompt).filter_map(|key| record.attributes.get(key));
    let is_body = |value: &Json| value["model"].is_string() && value["messages"].is_array();
    values.map(messages::decoded).find(is_body)
}

/// What the thread's earlier requests were told and answered, since its prompt last shrank.
fn history(
    conversation: &Conversation,
    place: &Place,
    store: &Store,
) -> Result<Vec<Message>, Gone> {
    let turns = conversation.turns.range(..=Arc::<Turn>::clone(&place.turn));
    let mut requests: Vec<_> = turns.flat_map(Request::all_of).collect();
    let is_it = |other: &Request| other.place.turn == place.turn && other.place.node == place.node;
    requests.truncate(requests.iter().position(is_it).map_or(0, |at| at + 1));
    let thread = requests.last().map(|request| request.thread);
    requests.retain(|request| {
        Some(request.thread) == thread && (request.usage.input > 0 || is_it(request))
    });
    let has_shrunk = |pair: &[Request]| (1..pair[0].usage.input / 2).contains(&pair[1].usage.input);
    let first = requests
        .windows(2)
        .rposition(has_shrunk)
        .map_or(0, |at| at + 1);
    requests.pop();
    let mut messages = Vec::new();
    for request in &requests[first..] {
        let (_, content) = request.place.look(|node| verbatim(node, store))?;
        messages.extend(content.input.into_iter().chain(content.output));
    }
    Ok(messages)
}

impl BodyParts<'_> {
    /// A body with the model and those settings that the span has: each by its name in the
    /// conventions, and in the body.
    fn body_with(&self, settings: &[(&str, &str)]) -> Map<String, Json> {
        let mut body = Map::from_iter([("model".into(), self.model.clone().into())]);
        for (key, name) in settings {
            if let Some(value) = self.record.attributes.get(&format!("gen_ai.request.{key}")) {
                body.insert((*name).into(), value.clone());
            }
        }
        body
    }

    fn tools(&self) -> Vec<Tool<'_>> {
        let mut tools = Vec::new();
        for definition in self.content.definitions.as_array().into_iter().flatten() {
            let body = definition_body(definition);
            let mut schemas = [
                "/parameters",
                "/input_schema",
                "/inputSchema/json",
                "/inputSchema",
            ]
            .into_iter();
            let schema = schemas
                .find_map(|pointer| body.pointer(pointer))
                .map(messages::decoded);
            tools.push(Tool {
                name: &body["name"],
                description: body.get("description").filter(|text| text.is_string()),
                schema: schema.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
                strict: body.get("strict"),
            });
        }
        tools
    }
}

/// A part as the words that stand for it; `None` for calls, results and reasoning.
fn words_of(part: &Part) -> Option<String> {
    match part {
        Part::Text(text) => Some(text.clone()),
        Part::Media(media) => Some(format!("[{media}]")),
        Part::Data(value) => Some(unquoted(value)),
        Part::Call { .. } | Part::Result { .. } | Part::Reasoning(_) => None,
    }
}

/// A result as the text that the model was given.
fn result_text(value: &Json) -> String {
    let text_of = |block: &Json| Some(block.get("text")?.as_str()?.to_owned());
    let blocks = value
        .as_array()
        .filter(|blocks| blocks.iter().all(|block| block["type"] == "text"));
    match blocks.and_then(|blocks| blocks.iter().map(text_of).collect::<Option<Vec<_>>>()) {
        Some(texts) if !texts.is_empty() => texts.join("\n"),
        _ if value.is_null() => String::new(),
        _ => unquoted(value),
    }
}
