//! MLflow Tracing, whose values are all JSON text, quotes included.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Reading, Slot};
use crate::ingest::format::Value;

const KIND: &str = "mlflow.spanType";
const KINDS: Translations = &[
    ("CHAT_MODEL", "chat"),
    ("LLM", "chat"),
    ("EMBEDDING", "embeddings"),
    ("TOOL", "execute_tool"),
    ("AGENT", "invoke_agent"),
    ("RETRIEVER", "retrieval"),
    ("WORKFLOW", "invoke_workflow"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Session, &["mlflow.trace.session"]),
        (Slot::Model, &["mlflow.llm.model"]),
        (Slot::Provider, &["mlflow.llm.provider"]),
        (Slot::Prompt, &["mlflow.spanInputs"]),
        (Slot::Reply, &["mlflow.spanOutputs"]),
        (Slot::Definitions, &["mlflow.chat.tools"]),
    ],
    marker_keys: &[KIND],
    declarations: &[Declaration::Translated(KIND, Part::Unquoted, KINDS)],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate_value(KIND, unquoted(reading.span.attribute(KIND)), KINDS);
    reading.name_subject(reading.span.name);
    for slot in [Slot::Session, Slot::Model, Slot::Provider] {
        reading.set(slot, unquoted(reading.get(slot)));
    }
    let usage = reading.object("mlflow.chat.tokenUsage");
    for (slot, key) in [
        (Slot::Input, "input_tokens"),
        (Slot::Output, "output_tokens"),
        (Slot::CacheRead, "cache_read_input_tokens"),
        (Slot::CacheWrite, "cache_creation_input_tokens"),
    ] {
        reading.fill(slot, usage.get(&[key]));
    }
}

fn unquoted(value: Value<'_>) -> Value<'_> {
    value
        .bytes()
        .strip_prefix(br#"\""#)
        .and_then(|rest| rest.strip_suffix(br#"\""#))
        .map_or(value, Value::String)
}
