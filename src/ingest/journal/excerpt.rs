//! Content that stays in its row until somebody reads it.

use serde_json::Value as Json;

use super::telemetry;
use crate::ingest::format::Value;
use crate::ingest::source::{Gone, Locator, Store};

#[derive(Clone, Copy)]
pub struct Excerpt {
    pub locator: Locator,
    pub form: ExcerptForm,
}

/// What the bytes are, and which part of them is meant.
#[derive(Clone, Copy)]
pub enum ExcerptForm {
    Json,
    /// The inside of a JSON string.
    Text,
    /// Text that holds Gemini's response: its words and thoughts.
    GeminiResponse,
    /// Text that holds Gemini's request: the result in this part of the last message.
    GeminiResult(u16),
    /// A tool's span from Claude Code: the output in its events.
    ClaudeCodeToolSpan,
}

impl Excerpt {
    pub fn has_same_bytes(self, other: Self) -> bool {
        self.locator.content() == other.locator.content()
    }

    pub fn read(self, store: &Store) -> Result<Json, Gone> {
        let mut bytes = Vec::new();
        store.read(self.locator, &mut bytes)?;
        Ok(match self.form {
            ExcerptForm::Json => Value::Json(&bytes).to_json(),
            ExcerptForm::Text => Value::String(&bytes).to_json(),
            ExcerptForm::GeminiResponse => telemetry::gemini_cli::response_parts(&bytes),
            ExcerptForm::GeminiResult(part) => telemetry::gemini_cli::result(&bytes, part.into()),
            ExcerptForm::ClaudeCodeToolSpan => telemetry::claude_code::tool_output(&bytes),
        })
    }
}
