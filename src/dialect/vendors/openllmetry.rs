//! OpenLLMetry, by Traceloop.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Kind, Reading, Slot};
use crate::ingest::format::Value;

const KIND: &str = "traceloop.span.kind";
const REQUEST_TYPE: &str = "llm.request.type";
const CALL_ID: &str = "traceloop.association.properties.lc_tool_call_id";
const REQUEST_TYPES: Translations = &[
    ("chat", "chat"),
    ("acompletion", "chat"),
    ("aembedding", "embeddings"),
    ("completion", "text_completion"),
    ("embedding", "embeddings"),
];
const KINDS: Translations = &[
    ("workflow", "invoke_workflow"),
    ("agent", "invoke_agent"),
    ("tool", "execute_tool"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (
            Slot::Session,
            &[
                "traceloop.association.properties.session_id",
                "traceloop.association.properties.thread_id",
            ],
        ),
        (
            Slot::Session,
            &["traceloop.association.properties.conversation_id"],
        ),
        (Slot::Input, &["llm.usage.prompt_tokens"]),
        (Slot::Output, &["llm.usage.completion_tokens"]),
        (Slot::Reasoning, &["llm.usage.reasoning_tokens"]),
        (Slot::Total, &["llm.usage.total_tokens"]),
        (
            Slot::Prompt,
            &["traceloop.entity.input", "gen_ai.task.input"],
        ),
        (
            Slot::Reply,
            &["traceloop.entity.output", "gen_ai.task.output"],
        ),
        (Slot::Definitions, &["llm.request.functions"]),
    ],
    marker_keys: &[KIND, REQUEST_TYPE, CALL_ID],
    marker_scopes: &["opentelemetry.instrumentation.bedrock"],
    declarations: &[
        Declaration::Translated(REQUEST_TYPE, Part::Whole, REQUEST_TYPES),
        Declaration::Translated(KIND, Part::Whole, KINDS),
    ],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let span = reading.span;
    reading.translate(REQUEST_TYPE, REQUEST_TYPES);
    reading.translate(KIND, KINDS);
    reading.name_subject(span.attribute("traceloop.entity.name"));
    reading.inherit_call_id(span.attribute(CALL_ID));
    // A LangGraph run gives its run id as the agent's, which would make every turn a new agent.
    if reading.kind == Kind::Agent && span.attribute(KIND).is("workflow") {
        reading.set(Slot::AgentId, Value::Null);
    }
    // Bedrock's Converse API leaves the cache out of `inputTokens`, and this copies it.
    reading.reported.input_excludes_cache |=
        reading.scope_has("instrumentation.bedrock") && span.name.contains("converse");
}
