//! OpenInference, as Arize Phoenix's instrumentations write it.

use crate::dialect::declaration::{Declaration, Part, Sign, Translations};
use crate::dialect::reading::STRUCTURE;
use crate::dialect::{Dialect, Kind, Reading, Slot};

const KIND: &str = "openinference.span.kind";
const AGENT: &str = "AGENT";
const LANGCHAIN: &str = "langchain";
const METADATA: &str = "metadata";
const NODE: &str = "langgraph_node";
const KINDS: Translations = &[
    ("LLM", "chat"),
    ("EMBEDDING", "embeddings"),
    ("TOOL", "execute_tool"),
    (AGENT, "invoke_agent"),
    ("RETRIEVER", "retrieval"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::AgentName, &["agent.name"]),
        (Slot::Tool, &["tool.name"]),
        (Slot::CallId, &["tool.id", "tool_call.id"]),
        (Slot::Model, &["llm.model_name", "embedding.model_name"]),
        (Slot::Provider, &["llm.provider", "llm.system"]),
        (Slot::FinishReason, &["llm.finish_reason"]),
        (Slot::Input, &["llm.token_count.prompt"]),
        (Slot::Output, &["llm.token_count.completion"]),
        (
            Slot::CacheRead,
            &["llm.token_count.prompt_details.cache_read"],
        ),
        (
            Slot::CacheWrite,
            &["llm.token_count.prompt_details.cache_write"],
        ),
        (
            Slot::Reasoning,
            &["llm.token_count.completion_details.reasoning"],
        ),
        (Slot::Total, &["llm.token_count.total"]),
        (Slot::Prompt, &["llm.input_messages", "input.value"]),
        (Slot::Reply, &["llm.output_messages", "output.value"]),
        (Slot::Definitions, &["llm.tools"]),
    ],
    marker_keys: &[KIND],
    declarations: &[
        Declaration::Fixed {
            over: Declaration::OPEN,
            signs: &[
                &[Sign::Is(KIND, AGENT)],
                &[Sign::ScopeHas(LANGCHAIN), Sign::HasMember(METADATA, NODE)],
                &[Sign::HasFact(Slot::Tool)],
            ],
            kind: Kind::Tool,
        },
        Declaration::Translated(KIND, Part::Whole, KINDS),
    ],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate(KIND, KINDS);
    if matches!(reading.kind, Kind::Agent | Kind::Tool) && reading.translated_from == Some(KIND) {
        let metadata = reading.object(METADATA);
        // The LangChain instrumentation labels as AGENT any run with "agent" in its name: tools and graph nodes too.
        if reading.kind == Kind::Agent
            && (reading.scope_has(LANGCHAIN) || metadata.get(&[NODE]).is_set())
        {
            if reading.get(Slot::Tool).is_set() {
                reading.declare(KIND, "execute_tool");
            } else if metadata.get(&[NODE]) == reading.span.name {
                reading.declare(KIND, STRUCTURE);
            }
        }
        reading.inherit_call_id(metadata.get(&["lc_tool_call_id"]));
        reading.name_subject(reading.span.name);
    }
}
