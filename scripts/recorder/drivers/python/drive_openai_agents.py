"""The OpenAI Agents SDK. The variant names the tracer."""

import asyncio
import os
from typing import Any

from agents import Agent, RunConfig, Runner, function_tool, set_trace_processors
from stage import MODEL, PROMPT, VARIANT, Turn, play_async
from tools import FUNCTIONS

# Drops the exporter to OpenAI, and with it any that opentelemetry-instrument added.
set_trace_processors([])
if VARIANT == "logfire":
    import logfire

    logfire.configure(send_to_logfire=False, console=False)
    logfire.instrument_openai_agents()
elif VARIANT == "openllmetry":
    from traceloop.sdk import Traceloop

    Traceloop.init(app_name="travel-desk", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"])
elif VARIANT == "otel":
    from opentelemetry.instrumentation.genai.openai_agents import OpenAIAgentsInstrumentor as Otel

    Otel().uninstrument()
    Otel().instrument()
else:
    from openinference.instrumentation import using_session
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    OpenAIAgentsInstrumentor().uninstrument()
    OpenAIAgentsInstrumentor().instrument()

agent = Agent(
    "travel_desk", instructions=PROMPT, model=MODEL, tools=list(map(function_tool, FUNCTIONS))
)
histories: dict[str, list[Any]] = {}


async def run(turn: Turn) -> object:
    given = [*histories.get(turn.conversation, []), {"role": "user", "content": turn.question}]
    config = RunConfig(workflow_name="Travel desk", group_id=turn.conversation)
    if turn.stream:
        result = Runner.run_streamed(agent, given, run_config=config)
        async for _ in result.stream_events():
            pass
    else:
        result = await Runner.run(agent, given, run_config=config)
    histories[turn.conversation] = result.to_input_list()
    return result.final_output


async def take(turn: Turn) -> object:
    if VARIANT == "openinference":
        with using_session(turn.conversation):
            return await run(turn)
    if VARIANT == "openllmetry":
        Traceloop.set_association_properties({"session_id": turn.conversation})
    return await run(turn)


asyncio.run(play_async(take))
