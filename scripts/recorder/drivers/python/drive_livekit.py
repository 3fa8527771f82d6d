"""A LiveKit Agents session for each conversation, in text and with no room."""

import asyncio
from typing import Any

from livekit.agents import Agent, AgentSession, ToolError, function_tool
from livekit.agents.telemetry import set_tracer_provider
from livekit.plugins import openai
from opentelemetry import trace
from stage import MODEL, PROMPT, Json, Turn, play_async
from tools import ServiceError, declarations, run

set_tracer_provider(trace.get_tracer_provider())
sessions: dict[str, Any] = {}


def make_tool(declaration: Json) -> Any:
    async def call(raw_arguments: dict[str, object]) -> str:
        try:
            return await asyncio.to_thread(run, declaration["name"], raw_arguments)
        except ServiceError as error:
            raise ToolError(str(error)) from error

    return function_tool(call, raw_schema=declaration)


async def take(turn: Turn) -> object:
    if turn.conversation not in sessions:
        session = sessions[turn.conversation] = AgentSession(llm=openai.LLM(model=MODEL))
        tools = [make_tool(each) for each in declarations("parameters")]
        agent = Agent(id="travel_desk", instructions=PROMPT, tools=tools)
        # In a task of its own, or the next session's span would be a child of this one's.
        await asyncio.create_task(session.start(agent))
    result = await sessions[turn.conversation].run(user_input=turn.question)
    return result.events[-1].item.text_content


async def main() -> None:
    await play_async(take)
    for session in sessions.values():
        await session.aclose()


asyncio.run(main())
