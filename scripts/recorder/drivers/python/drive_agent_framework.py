"""A Microsoft Agent Framework agent, inside the application's own agent span."""

import asyncio
from collections import defaultdict
from typing import Any

from agent_framework import Agent
from agent_framework.observability import configure_otel_providers
from agent_framework.openai import OpenAIChatCompletionClient
from own_spans import agent_span
from stage import MODEL, PROMPT, Turn, play_async
from tools import FUNCTIONS

configure_otel_providers()
agent = Agent(OpenAIChatCompletionClient(MODEL), PROMPT, name="travel_desk", tools=FUNCTIONS)
sessions: dict[str, Any] = defaultdict(agent.create_session)


async def take(turn: Turn) -> object:
    with agent_span(turn):
        run = agent.run(turn.question, session=sessions[turn.conversation], stream=turn.stream)
        return "".join([update.text async for update in run]) if turn.stream else (await run).text


asyncio.run(play_async(take))
