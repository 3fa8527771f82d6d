//! The Model Context Protocol, whose client and server may each record a call that a framework records too.

use crate::dialect::{Dialect, Flags, Kind, Reading, Slot};
use crate::format::Value;

const METHOD: &str = "mcp.method.name";

pub const DIALECT: Dialect = Dialect { marker_keys: &[METHOD], refine, ..Dialect::PLAIN };

fn refine(reading: &mut Reading<'_, '_>) {
    reading.translate(METHOD, &[("tools/call", "execute_tool")]);
    if reading.kind == Kind::Tool {
        reading.flags |= Flags::MCP;
        reading.fill(
            Slot::Tool,
            reading.span.name.bytes().strip_prefix(b"tools/call ").map_or(Value::Null, Value::String),
        );
    }
}
