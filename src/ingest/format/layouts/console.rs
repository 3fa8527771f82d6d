//! Python's `ConsoleSpanExporter` and `span.to_json()`: flat, but for the ids.

use super::{Field, Layout};

pub const LAYOUT: Layout = Layout {
    fields: &[(Field::Ids, &["context"])],
    finish: None,
};
