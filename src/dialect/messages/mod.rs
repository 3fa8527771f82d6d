//! A span's messages, arguments and result, in one form whatever carried them.

mod carriers;
mod lenient;
mod shapes;

pub use carriers::read as of_record;
pub use lenient::decoded;
use serde_json::Value as Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

impl Role {
    pub fn name(self) -> &'static str {
        ["system", "user", "assistant", "tool"][self as usize]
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

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

impl Message {
    /// The words and pictures in it.
    pub fn text(&self) -> String {
        let words = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.clone()),
            Part::Media(media) => Some(format!("[{media}]")),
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

    pub fn is_empty(&self) -> bool {
        self.input.is_empty()
            && self.output.is_empty()
            && self.arguments.is_null()
            && self.result.is_null()
    }

    /// The input after the model's last answer: all before it is history.
    pub fn new_input(&self) -> &[Message] {
        let last_asked = self
            .input
            .iter()
            .rposition(|message| matches!(message.role, Role::User | Role::Tool))
            .map_or(0, |at| at + 1);
        let asked = &self.input[..last_asked];
        &asked[asked
            .iter()
            .rposition(|message| message.role == Role::Assistant)
            .map_or(0, |at| at + 1)..]
    }
}
