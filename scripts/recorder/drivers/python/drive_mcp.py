"""The MCP SDK's client and server, each with the SDK's own tracing, under an agent span."""

import asyncio

import loops
from own_spans import agent_span
from stage import Turn, let_exporters_finish, play_async
from tools import Call, ServiceError
from travel_server import LAUNCH

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main() -> None:
    client, event_loop = loops.connect(), asyncio.get_running_loop()

    def run_remotely(call: Call) -> str:
        pending = session.call_tool(call.name, call.arguments)
        result = asyncio.run_coroutine_threadsafe(pending, event_loop).result()
        if result.is_error:
            raise ServiceError(result.content[0].text)
        return str(result.content[0].text)

    async def take(turn: Turn) -> str:
        with agent_span(turn):
            return await asyncio.to_thread(loops.take, client, run_remotely, turn)

    async with (
        stdio_client(StdioServerParameters(**LAUNCH)) as streams,
        ClientSession(*streams) as session,
    ):
        await session.initialize()
        await session.list_tools()
        await play_async(take)
        let_exporters_finish()


asyncio.run(main())
