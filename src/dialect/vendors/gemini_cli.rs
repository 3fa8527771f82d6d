//! Gemini CLI: the standard operation key with its own values, and some counts only in a log record.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::reading::STRUCTURE;
use crate::dialect::{Dialect, Flags, Kind, OPERATION, Reading, Slot};

const CALL_ID: &str = "gen_ai.tool.call_id";
const THOUGHTS: &str = "thoughts_token_count";
const KINDS: Translations = &[
    ("llm_call", "chat"),
    ("tool_call", "execute_tool"),
    ("agent_call", "invoke_agent"),
    ("user_prompt", "invoke_agent"),
    ("schedule_tool_calls", STRUCTURE),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::CallId, &[CALL_ID]),
        (Slot::CacheRead, &["cached_content_token_count"]),
        (Slot::Reasoning, &[THOUGHTS]),
    ],
    marker_keys: &[CALL_ID, THOUGHTS],
    marker_scopes: &["gemini-cli"],
    marker_names: &[
        "llm_call",
        "tool_call",
        "agent_call",
        "user_prompt",
        "schedule_tool_calls",
    ],
    declarations: &[Declaration::Translated(OPERATION, Part::Whole, KINDS)],
    refine,
};

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate(OPERATION, KINDS);
    if reading.kind == Kind::Inference && reading.translated_from == Some(OPERATION) {
        reading.reported.output_excludes_reasoning = true;
        reading.flags |= Flags::OUTPUT_EXCLUDES_REASONING;
    }
}
