"""An AutoGen assistant for each conversation, inside the application's own agent span."""

import asyncio
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_ext.models.openai import OpenAIChatCompletionClient
from own_spans import agent_span
from stage import MODEL, PROMPT, Turn, play_async
from tools import FUNCTIONS

client = OpenAIChatCompletionClient(model=MODEL)
agents: dict[str, Any] = {}


async def take(turn: Turn) -> object:
    if turn.conversation not in agents:
        agents[turn.conversation] = AssistantAgent(
            "travel_desk", client, tools=FUNCTIONS, system_message=PROMPT, max_tool_iterations=5
        )
    with agent_span(turn):
        return (await agents[turn.conversation].run(task=turn.question)).messages[-1].content


asyncio.run(play_async(take))
