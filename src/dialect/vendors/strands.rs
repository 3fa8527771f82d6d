//! Strands Agents.

use crate::dialect::declaration::{Declaration, Sign};
use crate::dialect::reading::{SPAN_NAME, STRUCTURE};
use crate::dialect::{Dialect, Flags, Kind, Reading};

const TOOL_STATUS: &str = "gen_ai.tool.status";
const CYCLE: &str = "event_loop.cycle_id";
const CYCLE_NAME: &str = "execute_event_loop_cycle";

pub const DIALECT: Dialect = Dialect {
    marker_keys: &[TOOL_STATUS, CYCLE, "gen_ai.event.start_time"],
    marker_scopes: &["strands"],
    declarations: &[Declaration::Fixed {
        over: &[Kind::Undeclared],
        signs: &[&[Sign::Is(SPAN_NAME, CYCLE_NAME), Sign::Has(CYCLE)]],
        kind: Kind::Structure,
    }],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    match reading.kind {
        // An agent reports its usage since it was made, not since the turn began.
        Kind::Agent => reading.flags |= Flags::RUNNING_TOTAL,
        Kind::Tool if reading.span.attribute(TOOL_STATUS).is("error") => {
            reading.flags |= Flags::FAILED
        }
        Kind::Undeclared
            if reading.span.name.is(CYCLE_NAME) || reading.span.attribute(CYCLE).is_set() =>
        {
            reading.declare(SPAN_NAME, STRUCTURE);
        }
        _ => {}
    }
}
