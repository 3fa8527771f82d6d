//! Mozilla's any-agent.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, OPERATION, Reading, Slot};

const KINDS: Translations = &[("call_llm", "chat")];

pub const DIALECT: Dialect = Dialect {
    keys: &[
        (Slot::Reply, &["gen_ai.output"]),
        (Slot::Arguments, &["gen_ai.tool.args"]),
    ],
    marker_names: &["call_llm "],
    declarations: &[Declaration::Translated(OPERATION, Part::Whole, KINDS)],
    refine: |reading: &mut Reading<'_, '_>| reading.translate(OPERATION, KINDS),
    ..Dialect::PLAIN
};
