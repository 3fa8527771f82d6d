"""Anthropic's Messages API."""

from typing import Any

import anthropic
from stage import MODEL, Json, Turn
from tools import Runner

from . import claude

BLOCK_KEYS = {"type", "text", "id", "name", "input"}


def connect() -> Any:
    return anthropic.Anthropic()


def take(client: Any, runner: Runner, turn: Turn, history: list[Json]) -> str:
    def send(body: Json) -> list[Json]:
        if turn.stream:
            with client.messages.stream(model=MODEL, **body) as stream:
                list(stream)
                message = stream.get_final_message()
        else:
            message = client.messages.create(model=MODEL, **body)
        return [block.model_dump(include=BLOCK_KEYS) for block in message.content]

    return claude.take(send, runner, turn, history)
