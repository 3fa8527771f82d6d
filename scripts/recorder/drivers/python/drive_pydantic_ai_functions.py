"""A Pydantic AI agent with plain functions, whose spans OpenInference may rewrite."""

import asyncio
from collections.abc import AsyncIterable
from typing import Any

from opentelemetry import trace
from pydantic_ai import Agent, ModelRetry, Tool
from stage import API, MODEL, PROMPT, VARIANT, Turn, play_async
from tools import ServiceError, declarations, run

PROVIDERS = {"gemini": "google", "converse": "bedrock", "chat": "openai-chat"}

if VARIANT == "openinference":
    from openinference.instrumentation.pydantic_ai import OpenInferenceSpanProcessor

    trace.get_tracer_provider().add_span_processor(OpenInferenceSpanProcessor())
Agent.instrument_all()


def make_tool(name: str, description: str, json_schema: object) -> Any:
    def call(**arguments: str) -> str:
        try:
            return run(name, arguments)
        except ServiceError as error:
            raise ModelRetry(str(error)) from error

    return Tool.from_schema(call, name, description, json_schema)


tools = [make_tool(**each) for each in declarations("json_schema")]
agent = Agent(f"{PROVIDERS[API]}:{MODEL}", name="travel_desk", instructions=PROMPT, tools=tools)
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


asyncio.run(play_async(take))
