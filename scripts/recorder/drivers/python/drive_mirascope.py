"""Mirascope's calls and tools, traced by its `ops` module."""

from typing import Any

from mirascope import llm, ops
from opentelemetry import trace
from stage import MODEL, PROMPT, Turn, play
from tools import FUNCTIONS

ops.configure(tracer_provider=trace.get_tracer_provider())
ops.instrument_llm()
model = llm.Model(f"anthropic/{MODEL}")
tools = [llm.tool(ops.trace(function)) for function in FUNCTIONS]
histories: dict[str, list[Any]] = {}


def take(turn: Turn) -> object:
    @ops.trace
    def travel_desk(question: str) -> str:
        history = histories.get(turn.conversation, [llm.messages.system(PROMPT)])
        ask = model.stream if turn.stream else model.call
        response = ask([*history, llm.messages.user(question)], tools=tools)
        while True:
            if turn.stream:
                response.finish()
            if not response.tool_calls:
                histories[turn.conversation] = response.messages
                return str(response.text())
            response = response.resume(response.execute_tools())

    with ops.session(id=turn.conversation):
        return travel_desk(turn.question)


play(take)
