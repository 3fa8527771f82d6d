//! LangSmith's OpenTelemetry export.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Kind, Reading, Slot};
use crate::ingest::format::Value;

const KIND: &str = "langsmith.span.kind";
const KINDS: Translations = &[
    ("llm", "chat"),
    ("tool", "execute_tool"),
    ("embedding", "embeddings"),
    ("retriever", "retrieval"),
];

pub const DIALECT: Dialect = Dialect {
    // Not `langsmith.trace.session_id`, which is the project.
    keys: &[(
        Slot::Session,
        &[
            "langsmith.metadata.thread_id",
            "langsmith.metadata.session_id",
            "langsmith.metadata.conversation_id",
        ],
    )],
    marker_keys: &[KIND],
    declarations: &[
        Declaration::Fixed {
            over: &[],
            signs: &[],
            kind: Kind::Undeclared,
        },
        Declaration::Translated(KIND, Part::Whole, KINDS),
    ],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    // Its standard operation calls a retriever `embeddings` and a prompt template `chat`, so its own key decides.
    reading.kind = Kind::Undeclared;
    reading.translate(KIND, KINDS);
    reading.name_subject(
        reading
            .span
            .attribute("langsmith.trace.name")
            .or(reading.span.name),
    );
    let details = reading.span.attribute("gen_ai.usage.input_token_details");
    reading.fill(Slot::CacheRead, python_member(details, "'cache_read':"));
    reading.fill(
        Slot::CacheWrite,
        python_member(details, "'cache_creation':"),
    );
}

/// The number after `key` in the `repr` of a Python dict.
fn python_member<'a>(repr: Value<'a>, key: &str) -> Value<'a> {
    memchr::memmem::find(repr.bytes(), key.as_bytes()).map_or(Value::Null, |at| {
        let rest = repr.bytes()[at + key.len()..].trim_ascii_start();
        Value::Int(&rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()])
    })
}
