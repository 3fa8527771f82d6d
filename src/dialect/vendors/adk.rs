//! Google's Agent Development Kit.

use crate::dialect::reading::{SPAN_NAME, STRUCTURE};
use crate::dialect::{Dialect, Kind, Reading, Slot};

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Session, &["gcp.vertex.agent.session_id"]),
        (Slot::Prompt, &["gcp.vertex.agent.llm_request"]),
        (Slot::Reply, &["gcp.vertex.agent.llm_response"]),
        (Slot::Arguments, &["gcp.vertex.agent.tool_call_args"]),
        (Slot::Result, &["gcp.vertex.agent.tool_response"]),
    ],
    marker_keys: &["gcp.vertex.agent.event_id", "gcp.vertex.agent.invocation_id"],
    marker_scopes: &["gcp.vertex.agent"],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let name = reading.span.name;
    if reading.kind == Kind::Tool && (name.is("execute_tool (merged)") || reading.get(Slot::Tool).is("(merged tools)"))
    {
        // Bookkeeping for parallel calls, whose call id is an event's id.
        reading.declare(SPAN_NAME, STRUCTURE);
        reading.kind = Kind::Phase;
        reading.set(Slot::CallId, Default::default());
    } else if reading.kind == Kind::Undeclared {
        let first_word = name.bytes().split(|byte| *byte == b' ').next().unwrap_or_default();
        match first_word {
            b"call_llm" => reading.declare(SPAN_NAME, "generate_content"),
            b"agent_run" => reading.declare(SPAN_NAME, "invoke_agent"),
            b"invocation" | b"send_data" => reading.declare(SPAN_NAME, STRUCTURE),
            _ => {}
        }
    }
}
