"""OpenAI's Chat Completions."""

import json
from collections.abc import Iterable
from typing import Any

from stage import MODEL, PROMPT, Json, Turn
from tools import Call, Runner, declarations, run_all

TOOLS = [{"type": "function", "function": each} for each in declarations("parameters")]


def connect() -> Any:
    import openai

    return openai.OpenAI()


def take(client: Any, runner: Runner, turn: Turn, history: list[Json]) -> str:
    history.append({"role": "user", "content": turn.question})
    while True:
        messages = [{"role": "system", "content": PROMPT}, *history]
        options = {"model": MODEL, "messages": messages, "tools": TOOLS}
        if turn.stream:
            options_for_stream = {"stream": True, "stream_options": {"include_usage": True}}
            chunks = client.chat.completions.create(**options, **options_for_stream)
            text, asked = gather(choice.delta for chunk in chunks for choice in chunk.choices)
        else:
            text, asked = gather([client.chat.completions.create(**options).choices[0].message])
        if not asked:
            history.append({"role": "assistant", "content": text})
            return text
        history.append({"role": "assistant", "content": None, "tool_calls": asked})
        calls = [
            Call(each["id"], each["function"]["name"], json.loads(each["function"]["arguments"]))
            for each in asked
        ]
        for outcome in run_all(runner, calls):
            history.append(
                {"role": "tool", "tool_call_id": outcome.call.id, "content": outcome.text}
            )


def gather(deltas: Iterable[Any]) -> tuple[str, list[Json]]:
    """A piece with an id starts a call, and those after it go on with its arguments."""
    text = ""
    asked: list[Json] = []
    for delta in deltas:
        text += delta.content or ""
        for call in delta.tool_calls or []:
            if call.id:
                function = {"name": call.function.name, "arguments": ""}
                asked.append({"id": call.id, "type": "function", "function": function})
            asked[-1]["function"]["arguments"] += call.function.arguments or ""
    return text, asked
