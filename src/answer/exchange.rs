//! What went into a span, a call or a turn and what came out, as plain text.

use serde_json::Value as Json;

use super::content::{Content, Message};
use super::{CallAnswer, WholeTurn, transcript};
use crate::base::text::unquoted;
use crate::ingest::source::{Gone, Store};
use crate::trace::NodeRef;

/// All of it is content.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Exchange {
    pub input: Option<String>,
    pub output: Option<String>,
    pub error: Option<String>,
}

impl Exchange {
    /// Of a request's messages, only those that are new.
    pub fn of_span(node: NodeRef<'_>, store: &Store) -> Result<Self, Gone> {
        Content::recent(node, store).map(Self::of_content)
    }

    /// That of its last attempt.
    pub fn of_call(call: &CallAnswer, store: &Store) -> Result<Self, Gone> {
        let Some(spans) = &call.spans else {
            return Ok(Self::default());
        };
        let (turn, node) = &spans.last;
        Content::of_call(turn.analysis().node(*node), store).map(Self::of_content)
    }

    /// The user's question, and the agent's last words.
    pub fn of_turn(turn: &WholeTurn, store: &Store) -> Result<Self, Gone> {
        let (Some(first), Some(last)) = (turn.parts().next(), turn.parts().next_back()) else {
            return Ok(Self::default());
        };
        Ok(Self {
            input: transcript::question(first, store),
            output: transcript::answer(last, store)?,
            error: None,
        })
    }

    fn of_content(content: Content) -> Self {
        Self {
            input: text_of(&content.arguments, content.new_input()),
            output: text_of(&content.result, &content.output),
            error: content.error,
        }
    }
}

/// A tool has a value, and anything else has messages.
fn text_of(value: &Json, messages: &[Message]) -> Option<String> {
    if !value.is_null() {
        return Some(unquoted(value));
    }
    let texts: Vec<_> = messages.iter().map(Message::text).collect();
    let text = texts.join("\n");
    (!text.trim().is_empty()).then(|| text.trim().into())
}
