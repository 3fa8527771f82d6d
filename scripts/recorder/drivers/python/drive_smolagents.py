"""A smolagents ToolCallingAgent for each conversation."""

from collections import defaultdict
from typing import Any

from sessions import session
from smolagents import OpenAIModel, ToolCallingAgent, tool
from stage import MODEL, PROMPT, Turn, play
from tools import FUNCTIONS


def new_agent() -> Any:
    tools = [tool(function) for function in FUNCTIONS]
    return ToolCallingAgent(
        tools, OpenAIModel(MODEL), instructions=PROMPT, name="travel_desk", verbosity_level=0
    )


agents: dict[str, Any] = defaultdict(new_agent)


def take(turn: Turn) -> object:
    agent = agents[turn.conversation]
    agent.stream_outputs = turn.stream
    with session(turn):
        return agent.run(turn.question, reset=False)


play(take)
