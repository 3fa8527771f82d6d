"""LiteLLM's OpenTelemetry callback, inside the application's own agent and tool spans."""

import os
from types import SimpleNamespace
from typing import Any

import litellm
from loops import chat
from opentelemetry import trace
from own_spans import agent_span, run_tool
from stage import Json, Turn, let_exporters_finish, play

os.environ["USE_OTEL_LITELLM_REQUEST_SPAN"] = "true"
litellm.callbacks = ["otel"]
histories: dict[str, list[Json]] = {}


def create(**options: object) -> Any:
    # A stream's span is made in another thread, which would not know its parent.
    parent = {"litellm_parent_otel_span": trace.get_current_span()}
    return litellm.completion(metadata=parent, **options)


def take(turn: Turn) -> str:
    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    with agent_span(turn):
        return chat.take(client, run_tool, turn, histories.setdefault(turn.conversation, []))


play(take)
let_exporters_finish()
