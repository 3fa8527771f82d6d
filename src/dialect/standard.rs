//! The OpenTelemetry GenAI conventions, with their older and their commonly misspelled keys.

use super::{Dialect, Kind, Slot};
use crate::ingest::format::Value;

pub const OPERATION: &str = "gen_ai.operation.name";
pub const CONVERSATION_ID: &str = "gen_ai.conversation.id";
pub const TURN_INDEX: &str = "gen_ai.turn.index";
pub const CALL_ID: &str = "gen_ai.tool.call.id";
/// Input, output, cache read and cache write.
pub const USAGE_KEYS: [&str; 4] = [
    "gen_ai.usage.input_tokens",
    "gen_ai.usage.output_tokens",
    "gen_ai.usage.cache_read.input_tokens",
    "gen_ai.usage.cache_creation.input_tokens",
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Operation, &[OPERATION]),
        (Slot::Conversation, &[CONVERSATION_ID]),
        (Slot::Session, &["session.id"]),
        (Slot::Ordinal, &[TURN_INDEX, "gen_ai.agent.turn"]),
        (Slot::AgentId, &["gen_ai.agent.id"]),
        (Slot::AgentName, &["gen_ai.agent.name"]),
        (Slot::Tool, &["gen_ai.tool.name"]),
        (Slot::CallId, &[CALL_ID]),
        (Slot::CallIndex, &["gen_ai.tool.call.index"]),
        (
            Slot::Model,
            &["gen_ai.response.model", "gen_ai.request.model"],
        ),
        (Slot::Provider, &["gen_ai.provider.name", "gen_ai.system"]),
        (Slot::ResponseId, &["gen_ai.response.id"]),
        (
            Slot::FinishReason,
            &[
                "gen_ai.response.finish_reasons",
                "gen_ai.completion.0.finish_reason",
            ],
        ),
        (Slot::ErrorType, &["error.type"]),
        (Slot::Input, &[USAGE_KEYS[0], "gen_ai.usage.prompt_tokens"]),
        (
            Slot::Output,
            &[USAGE_KEYS[1], "gen_ai.usage.completion_tokens"],
        ),
        (
            Slot::CacheRead,
            &[
                USAGE_KEYS[2],
                "gen_ai.usage.cache_read_input_tokens",
                "gen_ai.usage.cache_read_tokens",
            ],
        ),
        (
            Slot::CacheRead,
            &[
                "gen_ai.usage.input_tokens.cached",
                "gen_ai.usage.details.cache_read_tokens",
            ],
        ),
        (
            Slot::CacheWrite,
            &[
                "gen_ai.usage.cache_write.input_tokens",
                USAGE_KEYS[3],
                "gen_ai.usage.cache_creation_input_tokens",
            ],
        ),
        (
            Slot::CacheWrite,
            &[
                "gen_ai.usage.cache_write_input_tokens",
                "gen_ai.usage.details.cache_write_tokens",
            ],
        ),
        (
            Slot::Reasoning,
            &[
                "gen_ai.usage.reasoning.output_tokens",
                "gen_ai.usage.reasoning_tokens",
            ],
        ),
        (Slot::Total, &["gen_ai.usage.total_tokens"]),
        (Slot::Prompt, &["gen_ai.input.messages", "gen_ai.prompt"]),
        (
            Slot::Reply,
            &["gen_ai.output.messages", "gen_ai.completion"],
        ),
        (Slot::System, &["gen_ai.system_instructions"]),
        (Slot::Definitions, &["gen_ai.tool.definitions"]),
        (Slot::Arguments, &["gen_ai.tool.call.arguments"]),
        (Slot::Result, &["gen_ai.tool.call.result"]),
    ],
    ..Dialect::PLAIN
};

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
