//! The Model Context Protocol, whose client and server may each record a call that a framework records too.

use crate::dialect::declaration::{Declaration, Part, Translations};
use crate::dialect::{Dialect, Flags, Kind, Reading, Slot};
use crate::ingest::format::Value;

const METHOD: &str = "mcp.method.name";
const KINDS: Translations = &[("tools/call", "execute_tool")];

pub const DIALECT: Dialect = Dialect {
    marker_keys: &[METHOD],
    declarations: &[Declaration::Translated(METHOD, Part::Whole, KINDS)],
    refine,
    ..Dialect::PLAIN
};

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate(METHOD, KINDS);
    if reading.kind == Kind::Tool {
        reading.flags |= Flags::MCP;
        reading.fill(
            Slot::Tool,
            reading
                .span
                .name
                .bytes()
                .strip_prefix(b"tools/call ")
                .map_or(Value::Null, Value::String),
        );
    }
}
