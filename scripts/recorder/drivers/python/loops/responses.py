"""OpenAI's Responses API."""

import json
from typing import Any

import openai
from stage import MODEL, PROMPT, Json, Turn
from tools import Call, Runner, declarations, run_all

TOOLS = [each | {"type": "function"} for each in declarations("parameters")]


def connect() -> Any:
    return openai.OpenAI()


def take(client: Any, runner: Runner, turn: Turn, history: list[Json]) -> str:
    history.append({"role": "user", "content": turn.question})
    while True:
        options = {"model": MODEL, "instructions": PROMPT, "input": list(history), "tools": TOOLS}
        if turn.stream:
            response = list(client.responses.create(stream=True, **options))[-1].response
        else:
            response = client.responses.create(**options)
        history += [item.model_dump(exclude_none=True) for item in response.output]
        calls = [
            Call(item.call_id, item.name, json.loads(item.arguments))
            for item in response.output
            if item.type == "function_call"
        ]
        if not calls:
            return str(response.output_text)
        history += [
            {"type": "function_call_output", "call_id": outcome.call.id, "output": outcome.text}
            for outcome in run_all(runner, calls)
        ]
