"""LangChain's agent under OpenInference, with the history kept by the application."""

from collections import defaultdict
from functools import cache
from typing import Any

from fleet_stage import CLEARED, offered_tools, play, run_tool
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware, ToolRetryMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.tools import StructuredTool
from openinference.instrumentation import using_attributes
from stage import MODEL, PROMPT, Json, Turn

histories: dict[str, list[Any]] = defaultdict(list)
# Retrying here and not in the client gives each refused request a span.
# The second hands a tool's error to the model.
MIDDLEWARE = [ModelRetryMiddleware(max_retries=3), ToolRetryMiddleware(max_retries=0)]


def make_tool(name: str, description: str, schema: Json) -> Any:
    def run(**arguments: str) -> str:
        return run_tool(name, arguments)

    return StructuredTool(name=name, description=description, args_schema=schema, func=run)


@cache
def model(name: str) -> Any:
    return init_chat_model(name, max_retries=0)


def take(turn: Turn) -> object:
    history = histories[turn.conversation]
    if turn.rewrites_history:
        for message in history:
            if message.type == "tool":
                message.content = CLEARED
    tools = offered_tools(turn, make_tool)
    agent = create_agent(
        model(turn.model or MODEL),
        tools,
        system_prompt=PROMPT,
        name="on_call",
        middleware=MIDDLEWARE,
    )
    with using_attributes(session_id=turn.conversation, user_id=turn.user):
        history[:] = agent.invoke({"messages": [*history, ("user", turn.question)]})["messages"]
    return history[-1].text


play(take)
