"""Ask `tracetail mcp` what is wrong, with the official client, and print the answers as JSON.

mcp_client.py BINARY TRACES
"""

import asyncio
import importlib
import json
import re
import sys
from typing import Any

# Imported by name, since it is installed only where this runs.
mcp = importlib.import_module("mcp")


async def ask(client: Any, tool: str, **arguments: Any) -> str:
    result = await client.call_tool(tool, arguments)
    text = "".join(part.text for part in result.content)
    if result.is_error:
        raise RuntimeError(f"{tool}: {text}")
    return text


async def main(binary: str, traces: str) -> None:
    server = mcp.StdioServerParameters(command=binary, args=["mcp", traces])
    async with mcp.Client(server) as client:
        tools = sorted(tool.name for tool in (await client.list_tools()).tools)
        answers = {"overview": await ask(client, "overview"), "triage": await ask(client, "triage")}
        example = re.findall(r"example: span (\w+)", answers["triage"])[0]
        answers["read"] = await ask(client, "read", id=example)
        answers["search"] = await ask(client, "search", query="failed")
        answers["outline"] = await ask(client, "outline", id="latest")
    print(json.dumps({"tools": tools, "answers": answers}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
