//! The OpenTelemetry GenAI conventions: their operations, and the keys that other modules write or test for.
//! All their spellings are in `assets/dialects/standard.toml`.

use super::Kind;
use crate::ingest::format::Value;

pub const OPERATION: &str = "gen_ai.operation.name";
pub const CONVERSATION_ID: &str = "gen_ai.conversation.id";
pub const TURN_INDEX: &str = "gen_ai.turn.index";
pub const CALL_ID: &str = "gen_ai.tool.call.id";
/// On a span whose usage tracetail has corrected and written.
pub const NORMALISED: &str = "tracetail.normalised";
/// Input, output, cache read and cache write.
pub const USAGE_KEYS: [&str; 4] = [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
];

pub const OPERATIONS: [(&str, Kind); 18] = [
    ("chat", Kind::Inference),
    ("execute_tool", Kind::Tool),
    ("invoke_agent", Kind::Agent),
    ("generate_content", Kind::Inference),
    ("text_completion", Kind::Inference),
    ("embeddings", Kind::Embeddings),
    ("invoke_workflow", Kind::Workflow),
    ("create_agent", Kind::Auxiliary),
    ("plan", Kind::Auxiliary),
    ("retrieval", Kind::Auxiliary),
    ("fetch_response", Kind::Auxiliary),
    ("search_memory", Kind::Auxiliary),
    ("create_memory", Kind::Auxiliary),
    ("update_memory", Kind::Auxiliary),
    ("upsert_memory", Kind::Auxiliary),
    ("delete_memory", Kind::Auxiliary),
    ("create_memory_store", Kind::Auxiliary),
    ("delete_memory_store", Kind::Auxiliary),
];

/// The conventions' own spelling of an operation, and its family.
#[inline]
pub fn operation(name: Value<'_>) -> Option<(&'static str, Kind)> {
    let name = Value::String(name.bytes().trim_ascii());
    OPERATIONS.iter().find(|(known, _)| name.is(known)).copied()
}
