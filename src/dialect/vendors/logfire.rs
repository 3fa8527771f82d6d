//! Logfire, which exports a pending span as each real one starts.

use crate::dialect::declaration::{Declaration, Sign};
use crate::dialect::reading::STRUCTURE;
use crate::dialect::{Dialect, Kind, Reading, Slot};
use crate::ingest::format::SpanId;

const TYPE: &str = "logfire.span_type";
const LOG: &str = "log";

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Prompt, &["request_data", "pydantic_ai.all_messages"]),
        (Slot::Reply, &["response_data", "final_result"]),
        (Slot::Arguments, &["tool_arguments"]),
        (Slot::Result, &["tool_response"]),
    ],
    marker_keys: &[TYPE],
    declarations: &[Declaration::Fixed {
        over: &[Kind::Undeclared],
        signs: &[&[Sign::Is(TYPE, LOG)]],
        kind: Kind::Structure,
    }],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let span = reading.span;
    // A pending span has an id of its own and is the real span's child. It is read as that span's start record.
    if span.attribute(TYPE).is("pending_span") && span.parent.is_set() {
        reading.starts_child_of = Some(SpanId::read_parent(
            span.attribute("logfire.pending_parent_id"),
        ));
    } else if span.attribute(TYPE).is(LOG) && reading.kind == Kind::Undeclared {
        reading.declare(TYPE, STRUCTURE);
    }
}
