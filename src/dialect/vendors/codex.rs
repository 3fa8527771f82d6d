//! Codex CLI, which declares a turn and a request by span name.

use crate::dialect::declaration::{Declaration, Translations};
use crate::dialect::reading::SPAN_NAME;
use crate::dialect::{Dialect, Kind, Reading, Slot};

const KINDS: Translations = &[
    ("session_task.turn", "invoke_agent"),
    ("handle_responses", "chat"),
];

pub const DIALECT: Dialect = Dialect {
    marker_names: &[KINDS[0].0, KINDS[1].0],
    declarations: &[Declaration::FirstWord(KINDS)],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    let first_word = reading
        .span
        .name
        .bytes()
        .split(|byte| *byte == b' ')
        .next()
        .unwrap_or_default();
    let declared = KINDS
        .iter()
        .find(|(name, _)| name.as_bytes() == first_word && reading.kind == Kind::Undeclared);
    let Some((_, operation)) = declared else {
        return;
    };
    reading.declare(SPAN_NAME, operation);
    reading.fill_from(&[(Slot::Model, "model")]);
    // On any other span this key is the number of a thread of the process.
    if reading.kind == Kind::Agent && reading.span.attribute("thread.id").whole().is_none() {
        reading.fill_from(&[(Slot::Session, "thread.id")]);
    }
}
