"""A Pydantic AI agent whose tools are on an MCP server."""

import asyncio
from collections.abc import AsyncIterable
from typing import Any

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from stage import MODEL, PROMPT, Turn, let_exporters_finish, play_async
from travel_server import LAUNCH

Agent.instrument_all()
toolset = MCPToolset(StdioTransport(**LAUNCH))
agent = Agent(f"anthropic:{MODEL}", name="travel_desk", instructions=PROMPT, toolsets=[toolset])
histories: dict[str, list[Any]] = {}


async def drain(context: object, events: AsyncIterable[object]) -> None:
    async for _ in events:
        pass


async def take(turn: Turn) -> object:
    result = await agent.run(
        turn.question,
        message_history=histories.get(turn.conversation),
        conversation_id=turn.conversation,
        event_stream_handler=drain if turn.stream else None,
    )
    histories[turn.conversation] = result.all_messages()
    return result.output


async def main() -> None:
    async with agent:
        await play_async(take)
        let_exporters_finish()


asyncio.run(main())
