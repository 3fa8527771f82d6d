//! A span's messages, arguments and result, in one form whatever carried them.
//!
//! A *carrier* is where a record keeps content, an *envelope* is what a framework wraps it in, and a
//! *part* is one piece of a message: words, reasoning, a call, a result or a picture.

mod carriers;
mod envelopes;
mod indexed;
mod lenient;
mod message;
mod parts;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use carriers::{is_also_read, read as of_record, read_without_definitions, verbatim};
pub use envelopes::result as unwrapped_result;
pub use indexed::stem;
pub use lenient::decoded;
pub use message::{is_blank_answer, role_in_list};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::Slot;
use crate::base::intern::Name;

/// The facts that content is read from.
pub const SLOTS: [Slot; 6] = [
    Slot::Prompt,
    Slot::Reply,
    Slot::System,
    Slot::Definitions,
    Slot::Arguments,
    Slot::Result,
];

/// A result's call is within so many messages of the input's end.
const CALLS_BACK: usize = 512;

/// About so many bytes of English or JSON make a token.
pub const BYTES_PER_TOKEN: usize = 4;

/// The object that has a tool definition's name, description and parameters.
pub fn definition_body(definition: &Json) -> &Json {
    lenient::member(definition, &["function", "toolSpec"]).unwrap_or(definition)
}

/// About how many bytes the value takes as compact JSON; a string's are its own.
pub fn size_of_json(value: &Json) -> usize {
    let (mut size, mut pending) = (0, vec![value]);
    while let Some(value) = pending.pop() {
        match value {
            Json::Null => {}
            Json::String(text) => size += text.len() + 2,
            Json::Array(elements) => {
                size += elements.len() + 1;
                pending.extend(elements);
            }
            Json::Object(members) => {
                size += members.keys().map(|key| key.len() + 4).sum::<usize>() + 1;
                pending.extend(members.values());
            }
            Json::Bool(_) | Json::Number(_) => size += 4,
        }
    }
    size
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
    /// As the emitter named it.
    Other(Name),
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
            Self::Other(name) => name.as_str(),
        }
    }
}

impl Serialize for Role {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Reasoning(String),
    Call {
        id: String,
        name: String,
        arguments: Json,
    },
    Result {
        id: String,
        value: Json,
    },
    /// Such as `image, 900 kB`.
    Media(String),
    /// Anything of no known form.
    Data(Json),
}

impl Part {
    /// In bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Reasoning(text) | Self::Media(text) => text.len(),
            Self::Call {
                name, arguments, ..
            } => name.len() + size_of_json(arguments),
            Self::Result { value, .. } | Self::Data(value) => size_of_json(value),
        }
    }
}

impl Serialize for Part {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let part = match self {
            Self::Text(text) => json!({"type": "text", "text": text}),
            Self::Reasoning(text) => json!({"type": "reasoning", "text": text}),
            Self::Media(text) => json!({"type": "media", "text": text}),
            Self::Call {
                id,
                name,
                arguments,
            } => json!({"type": "call", "id": id, "name": name, "arguments": arguments}),
            Self::Result { id, value } => json!({"type": "result", "id": id, "value": value}),
            Self::Data(value) => json!({"type": "data", "value": value}),
        };
        part.serialize(serializer)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

impl Message {
    /// The id, tool and arguments of each call that it asks for.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &str, &Json)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call {
                id,
                name,
                arguments,
            } => Some((id.as_str(), name.as_str(), arguments)),
            _ => None,
        })
    }

    /// The words and pictures in it.
    pub fn text(&self) -> String {
        let words = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(Cow::Borrowed(text.as_str())),
            Part::Media(media) => Some(format!("[{media}]").into()),
            _ => None,
        });
        words.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Content {
    /// With the system prompt first.
    pub input: Vec<Message>,
    pub output: Vec<Message>,
    pub definitions: Json,
    pub arguments: Json,
    pub result: Json,
    pub error: Option<String>,
    /// The input is only what is new in this request, as in a coding agent's log.
    pub is_only_new: bool,
}

impl Content {
    pub(crate) fn fill_from(&mut self, other: Self) {
        for (own, other) in [
            (&mut self.input, other.input),
            (&mut self.output, other.output),
        ] {
            if own.is_empty() {
                *own = other;
            }
        }
        for (own, other) in [
            (&mut self.definitions, other.definitions),
            (&mut self.arguments, other.arguments),
            (&mut self.result, other.result),
        ] {
            if own.is_null() {
                *own = other;
            }
        }
        self.error = self.error.take().or(other.error);
    }

    /// The system messages that open the input.
    pub fn system(&self) -> &[Message] {
        let opening = self
            .input
            .iter()
            .take_while(|message| message.role == Role::System);
        &self.input[..opening.count()]
    }

    /// The id, tool and arguments of each call that the output asks for.
    pub fn calls(&self) -> impl Iterator<Item = (&str, &str, &Json)> {
        self.output.iter().flat_map(Message::calls)
    }

    /// The messages of the model's last answer in the input.
    pub fn last_answer(&self) -> Option<&[Message]> {
        let history = &self.input[..self.history_length()];
        let answer = history
            .iter()
            .rev()
            .take_while(|message| message.role == Role::Assistant);
        Some(&history[history.len() - answer.count()..]).filter(|answer| !answer.is_empty())
    }

    /// The latest call in the input that a result with this id answers.
    pub fn call_answered_by(&self, id: &str) -> Option<(&str, &str, &Json)> {
        let mut calls = self
            .input
            .iter()
            .rev()
            .take(CALLS_BACK)
            .flat_map(Message::calls);
        calls.find(|(own, name, _)| *own == id || own.is_empty() && *name == id)
    }

    pub fn is_empty(&self) -> bool {
        self.input.is_empty()
            && self.output.is_empty()
            && self.arguments.is_null()
            && self.result.is_null()
    }

    /// The input after the model's last answer: all before it is history.
    pub fn new_input(&self) -> &[Message] {
        &self.asked()[self.history_length()..]
    }

    /// What follows the last message of an earlier request, if that is in sight.
    pub fn input_since(&self, earlier: &Self) -> Option<&[Message]> {
        let last = earlier.input.last()?;
        let at = self.input.iter().rposition(|message| message == last)?;
        Some(&self.input[at + 1..]).filter(|added| !added.is_empty())
    }

    /// The input without an answer's opening words, which a request may put in the model's mouth.
    fn asked(&self) -> &[Message] {
        let is_input = |message: &Message| !matches!(message.role, Role::Assistant | Role::System);
        let last = self.input.iter().rposition(is_input);
        &self.input[..last.map_or(0, |at| at + 1)]
    }

    fn history_length(&self) -> usize {
        let mut asked = self.asked().iter();
        let last_answer = asked.rposition(|message| message.role == Role::Assistant);
        last_answer.map_or(0, |at| at + 1)
    }
}
