//! Writes a draft as an OTLP/JSON span, with its content read from the rows.

use serde_json::{Value as Json, json};

use super::draft::{ARGUMENTS, Datum, Draft, DraftContent};
use super::entry::Utterance;
use super::excerpt::Excerpt;
use crate::base::text::unquoted;
use crate::ingest::source::{Gone, Store};

/// About so many bytes of a span are not its content.
const FRAME: usize = 1024;

impl Draft {
    /// Roughly the length of the composed span.
    pub fn size(&self) -> u32 {
        let lengths = self.content.iter().filter_map(DraftContent::excerpt);
        let size = FRAME
            + lengths
                .map(|excerpt| excerpt.locator.length())
                .sum::<usize>();
        size.try_into().unwrap_or(u32::MAX)
    }

    /// Appends the span to `bytes`.
    pub fn compose(&self, store: &Store, bytes: &mut Vec<u8>) -> Result<(), Gone> {
        let mut attributes: Vec<_> = self
            .attributes
            .iter()
            .map(|(key, datum)| attribute(key, datum))
            .collect();
        let mut add_text =
            |key, text: String| attributes.push(attribute(key, &Datum::Text(text.into())));
        let (mut input, mut output) = (Vec::new(), Vec::new());
        let mut status = json!({"code": if self.has_failed { 2 } else { 0 }});
        for content in &self.content {
            let value = content
                .excerpt()
                .map_or(Ok(Json::Null), |excerpt| excerpt.read(store))?;
            match content {
                DraftContent::Prompt(_) => {
                    input.push(json!({"role": "user", "parts": parts(value, "text")}))
                }
                DraftContent::ToolResponse { id, .. } => {
                    let part =
                        json!({"type": "tool_call_response", "id": id, "response": result(value)});
                    input.push(json!({"role": "tool", "parts": [part]}));
                }
                DraftContent::Said(Utterance::Words(_)) => output.extend(parts(value, "text")),
                DraftContent::Said(Utterance::Thought(_)) => {
                    output.extend(parts(value, "reasoning"))
                }
                DraftContent::ToolCall { id, tool, .. } => {
                    output.push(
                        json!({"type": "tool_call", "id": id, "name": tool, "arguments": value}),
                    );
                }
                DraftContent::Arguments(_) => add_text(ARGUMENTS, unquoted(&value)),
                DraftContent::Result(_) if value.is_null() => {}
                DraftContent::Result(_) => {
                    add_text("gen_ai.tool.call.result", unquoted(&result(value)))
                }
                DraftContent::ErrorMessage(_) => status["message"] = unquoted(&value).into(),
            }
        }
        if !input.is_empty() {
            add_text("gen_ai.input.messages", Json::from(input).to_string());
        }
        if !output.is_empty() {
            add_text(
                "gen_ai.output.messages",
                json!([{"role": "assistant", "parts": output}]).to_string(),
            );
        }
        let mut span = json!({
            "traceId": self.trace,
            "spanId": self.id,
            "name": self.name,
            "kind": 1,
            "startTimeUnixNano": self.start.to_string(),
            "endTimeUnixNano": self.end.to_string(),
            "status": status,
        });
        if self.parent.is_set() {
            span["parentSpanId"] = json!(self.parent);
        }
        span["attributes"] = attributes.into();
        serde_json::to_writer(bytes, &span).or(Err(Gone))
    }
}

impl DraftContent {
    fn excerpt(&self) -> Option<Excerpt> {
        match *self {
            Self::Said(said) => Some(said.excerpt()),
            Self::ToolCall { arguments, .. } => arguments,
            Self::Prompt(excerpt)
            | Self::ToolResponse {
                result: excerpt, ..
            }
            | Self::Arguments(excerpt)
            | Self::Result(excerpt)
            | Self::ErrorMessage(excerpt) => Some(excerpt),
        }
    }
}

fn attribute(key: &str, datum: &Datum) -> Json {
    let value = match datum {
        Datum::Text(text) => json!({"stringValue": text}),
        Datum::Count(count) => json!({"intValue": count.to_string()}),
        Datum::Dollars(dollars) => json!({"doubleValue": dollars}),
        Datum::True => json!({"boolValue": true}),
    };
    json!({"key": key, "value": value})
}

/// Text or a list of blocks, as the conventions' parts. A block with no text, such as an image, stays as it is.
fn parts(content: Json, kind: &str) -> Vec<Json> {
    let blocks = match content {
        Json::Array(blocks) => blocks,
        other => vec![other],
    };
    let part = |block: Json| match block.as_str().or(block["text"].as_str()) {
        Some(text) if block["thought"] == true => json!({"type": "reasoning", "content": text}),
        Some(text) => json!({"type": kind, "content": text}),
        None => block,
    };
    blocks.into_iter().map(part).collect()
}

/// A list of blocks that are all text is one text.
fn result(content: Json) -> Json {
    let texts: Option<Vec<&str>> = content
        .as_array()
        .and_then(|blocks| blocks.iter().map(|block| block["text"].as_str()).collect());
    texts.map_or_else(|| content.clone(), |texts| texts.join("\n").into())
}
