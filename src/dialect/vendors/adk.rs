//! Google's Agent Development Kit.

use crate::dialect::declaration::{Declaration, Sign, Translations};
use crate::dialect::reading::{SPAN_NAME, STRUCTURE};
use crate::dialect::{Dialect, Kind, Reading, Slot};

const MERGED_NAME: &str = "execute_tool (merged)";
const MERGED_TOOL: &str = "(merged tools)";
const NAMES: Translations = &[
    ("call_llm", "generate_content"),
    ("agent_run", "invoke_agent"),
    ("invocation", STRUCTURE),
    ("send_data", STRUCTURE),
];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Session, &["gcp.vertex.agent.session_id"]),
        (Slot::Prompt, &["gcp.vertex.agent.llm_request"]),
        (Slot::Reply, &["gcp.vertex.agent.llm_response"]),
        (Slot::Arguments, &["gcp.vertex.agent.tool_call_args"]),
        (Slot::Result, &["gcp.vertex.agent.tool_response"]),
    ],
    marker_keys: &[
        "gcp.vertex.agent.event_id",
        "gcp.vertex.agent.invocation_id",
    ],
    marker_scopes: &["gcp.vertex.agent"],
    declarations: &[
        Declaration::Fixed {
            over: &[Kind::Tool],
            signs: &[&[
                Sign::Is(SPAN_NAME, MERGED_NAME),
                Sign::FactIs(Slot::Tool, MERGED_TOOL),
            ]],
            kind: Kind::Phase,
        },
        Declaration::FirstWord(NAMES),
    ],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let name = reading.span.name;
    if reading.kind == Kind::Tool
        && (name.is(MERGED_NAME) || reading.get(Slot::Tool).is(MERGED_TOOL))
    {
        // Bookkeeping for parallel calls, whose call id is an event's id.
        reading.declare(SPAN_NAME, STRUCTURE);
        reading.kind = Kind::Phase;
        reading.set(Slot::CallId, Default::default());
    } else if reading.kind == Kind::Undeclared {
        let first_word = name
            .bytes()
            .split(|byte| *byte == b' ')
            .next()
            .unwrap_or_default();
        if let Some((_, operation)) = NAMES.iter().find(|(word, _)| word.as_bytes() == first_word) {
            reading.declare(SPAN_NAME, operation);
        }
    }
}
