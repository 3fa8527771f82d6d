"""A Haystack agent in a pipeline, under Haystack's own tracing or else OpenInference."""

from typing import Any

from haystack import Pipeline, tracing
from haystack.components.agents import Agent
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.dataclasses import ChatMessage
from haystack.tools import create_tool_from_function
from opentelemetry import trace
from stage import MODEL, PROMPT, VARIANT, Json, Turn, play
from tools import FUNCTIONS

if VARIANT == "own":
    from haystack_integrations.tracing.opentelemetry import OpenTelemetryTracer

    tracing.enable_tracing(OpenTelemetryTracer(trace.get_tracer("haystack")))

tools = list(map(create_tool_from_function, FUNCTIONS))
agent = Agent(chat_generator=OpenAIChatGenerator(model=MODEL), tools=tools, system_prompt=PROMPT)
pipeline = Pipeline()
pipeline.add_component("agent", agent)
histories: dict[str, list[Any]] = {}


def take(turn: Turn) -> object:
    history = histories.get(turn.conversation, [])
    given: Json = {"messages": [*history, ChatMessage.from_user(turn.question)]}
    if turn.stream:
        given["streaming_callback"] = lambda chunk: None
        given["generation_kwargs"] = {"stream_options": {"include_usage": True}}
    result = pipeline.run({"agent": given})["agent"]
    histories[turn.conversation] = [
        each for each in result["messages"] if not each.is_from("system")
    ]
    return result["last_message"].text


play(take)
