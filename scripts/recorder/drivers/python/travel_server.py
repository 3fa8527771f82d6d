"""The travel tools as an MCP server on standard input and output."""

import os

from mcp.server.mcpserver import MCPServer
from tools import FUNCTIONS

# How a client starts it. It is killed and not asked to stop, so it exports often.
LAUNCH = {
    "command": "opentelemetry-instrument",
    "args": ["python", __file__],
    "env": os.environ | {"OTEL_SERVICE_NAME": "travel-mcp", "OTEL_BSP_SCHEDULE_DELAY": "100"},
}

if __name__ == "__main__":
    server = MCPServer("travel")
    for function in FUNCTIONS:
        server.tool()(function)
    server.run()
