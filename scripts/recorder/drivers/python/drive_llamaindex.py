"""A LlamaIndex FunctionAgent, under LlamaIndex's own tracing or else OpenInference."""

import asyncio
from contextlib import nullcontext
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from llama_index.llms.openai import OpenAI
from llama_index.observability.otel import LlamaIndexOpenTelemetry
from openinference.instrumentation import using_session
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from stage import MODEL, PROMPT, VARIANT, Turn, play_async
from tools import FUNCTIONS

if VARIANT == "own":
    LlamaIndexOpenTelemetry(span_exporter=OTLPSpanExporter()).start_registering()
else:
    LlamaIndexInstrumentor().instrument()

llm = OpenAI(model=MODEL, additional_kwargs={"stream_options": {"include_usage": True}})
agent = FunctionAgent(name="travel_desk", llm=llm, system_prompt=PROMPT, tools=FUNCTIONS)
contexts: dict[str, Any] = {}


async def take(turn: Turn) -> object:
    agent.streaming = turn.stream
    context = contexts.setdefault(turn.conversation, Context(agent))
    with nullcontext() if VARIANT == "own" else using_session(turn.conversation):
        return await agent.run(turn.question, ctx=context)


asyncio.run(play_async(take))
