"""LiteLLM's OpenTelemetry callback. Each word of the variant changes one thing.

- `async`: the requests are asynchronous.
- `bare`: the application makes no agent or tool spans.
- `instrumented`: an installed instrumentation traces it, and the callback is off.
- `parent`: each request is told its parent span.
"""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import litellm
from loops import chat
from opentelemetry import trace
from own_spans import agent_span, run_tool, run_untraced
from stage import VARIANT, Json, Turn, let_exporters_finish, play_async

if "instrumented" not in VARIANT:
    litellm.callbacks = ["otel"]
histories: dict[str, list[Json]] = {}


async def complete_async(options: Json) -> Any:
    response = await litellm.acompletion(**options)
    return [chunk async for chunk in response] if options.get("stream") else response


def run_turn(turn: Turn, loop: asyncio.AbstractEventLoop) -> str:
    def create(**options: object) -> Any:
        if "bare" in VARIANT:
            options["litellm_session_id"] = turn.conversation
        if "parent" in VARIANT:
            # A stream's span is made in another thread, which would not know its parent.
            options["metadata"] = {"litellm_parent_otel_span": trace.get_current_span()}
        if "async" in VARIANT:
            return asyncio.run_coroutine_threadsafe(complete_async(options), loop).result()
        return litellm.completion(**options)

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    runner = run_untraced if "bare" in VARIANT else run_tool
    with nullcontext() if "bare" in VARIANT else agent_span(turn):
        return chat.take(client, runner, turn, histories.setdefault(turn.conversation, []))


async def main() -> None:
    loop = asyncio.get_running_loop()
    await play_async(lambda turn: asyncio.to_thread(run_turn, turn, loop))
    await asyncio.to_thread(let_exporters_finish)


asyncio.run(main())
