//! Mozilla's any-agent.

use crate::dialect::{Dialect, OPERATION, Reading, Slot};

pub const DIALECT: Dialect = Dialect {
    keys: &[(Slot::Reply, &["gen_ai.output"]), (Slot::Arguments, &["gen_ai.tool.args"])],
    marker_names: &["call_llm "],
    refine: |reading: &mut Reading<'_, '_>| reading.translate(OPERATION, &[("call_llm", "chat")]),
    ..Dialect::PLAIN
};
