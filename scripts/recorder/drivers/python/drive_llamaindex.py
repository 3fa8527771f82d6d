"""A LlamaIndex FunctionAgent, with a variant that names a tracer other than OpenInference."""

import asyncio
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from llama_index.llms.openai import OpenAI
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from sessions import session
from stage import MODEL, PROMPT, VARIANT, Turn, play_async
from tools import FUNCTIONS

if VARIANT == "own":
    from llama_index.observability.otel import LlamaIndexOpenTelemetry

    LlamaIndexOpenTelemetry(span_exporter=OTLPSpanExporter()).start_registering()
elif not VARIANT:
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    LlamaIndexInstrumentor().instrument()

llm = OpenAI(model=MODEL, additional_kwargs={"stream_options": {"include_usage": True}})
agent = FunctionAgent(name="travel_desk", llm=llm, system_prompt=PROMPT, tools=FUNCTIONS)
contexts: dict[str, Any] = {}


async def take(turn: Turn) -> object:
    agent.streaming = turn.stream
    context = contexts.setdefault(turn.conversation, Context(agent))
    with session(turn):
        return await agent.run(turn.question, ctx=context)


asyncio.run(play_async(take))
