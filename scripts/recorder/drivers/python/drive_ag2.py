"""An AG2 agent with its telemetry middleware."""

import asyncio
from typing import Any

from ag2 import Agent
from ag2.config import OpenAIConfig
from ag2.middleware.builtin.telemetry import TelemetryMiddleware
from stage import MODEL, PROMPT, Turn, play_async
from tools import FUNCTIONS

# A reply carries its conversation on.
latest: dict[str, Any] = {}


async def take(turn: Turn) -> object:
    if turn.conversation not in latest:
        attributes = {"gen_ai.conversation.id": turn.conversation}
        telemetry = TelemetryMiddleware(agent_name="travel_desk", span_attributes=attributes)
        latest[turn.conversation] = Agent(
            "travel_desk", prompt=PROMPT, tools=FUNCTIONS, middleware=[telemetry]
        )
    config = OpenAIConfig(model=MODEL, streaming=turn.stream)
    reply = latest[turn.conversation] = await latest[turn.conversation].ask(
        turn.question, config=config
    )
    return reply.body


asyncio.run(play_async(take))
