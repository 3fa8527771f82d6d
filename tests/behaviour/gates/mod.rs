//! Expectations in `check`, and the MCP server.
