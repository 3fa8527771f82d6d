//! Claude Code's traces, which declare their kind by span name and use bare keys.

use crate::dialect::declaration::{Declaration, Part, Sign, Translations};
use crate::dialect::reading::SPAN_NAME;
use crate::dialect::{Dialect, Flags, Kind, Reading, Slot};
use crate::ingest::format::Value;

const PREFIX: &str = "claude_code.";
const PHASE_PREFIX: &str = "claude_code.tool.";
const KINDS: Translations = &[
    ("interaction", "invoke_agent"),
    ("llm_request", "chat"),
    ("tool", "execute_tool"),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Ordinal, &["interaction.sequence"]),
        (Slot::Prompt, &["user_prompt"]),
        (Slot::Arguments, &["tool_input"]),
    ],
    marker_names: &[PREFIX],
    declarations: &[
        Declaration::Translated(SPAN_NAME, Part::After(PREFIX), KINDS),
        Declaration::Fixed {
            over: &[],
            signs: &[&[Sign::StartsWith(SPAN_NAME, PHASE_PREFIX)]],
            kind: Kind::Phase,
        },
    ],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let name = &reading.span.name.bytes()[PREFIX.len()..];
    reading.translate_value(SPAN_NAME, Value::String(name), KINDS);
    if reading
        .span
        .name
        .bytes()
        .starts_with(PHASE_PREFIX.as_bytes())
    {
        reading.kind = Kind::Phase;
    }
    reading.fill_from(&[
        (Slot::AgentId, "agent_id"),
        (Slot::AgentName, "subagent_type"),
        (Slot::Tool, "tool_name"),
        (Slot::CallId, "tool_use_id"),
        (Slot::Model, "model"),
        (Slot::ResponseId, "request_id"),
        (Slot::FinishReason, "stop_reason"),
        (Slot::Input, "input_tokens"),
        (Slot::Output, "output_tokens"),
        (Slot::CacheRead, "cache_read_tokens"),
        (Slot::CacheWrite, "cache_creation_tokens"),
    ]);
    reading.name_subject(Value::literal(if reading.kind == Kind::Agent {
        "claude_code"
    } else {
        ""
    }));
    reading.reported.input_excludes_cache = true;
    if reading.span.attribute("success").is("false") {
        reading.flags |= Flags::FAILED;
    }
}
