"""Fetches the script from the mock and plays the user's part. No tracing is set up here."""

import http.client
import json
import os
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

type Json = dict[str, Any]
URL, API, MODEL, VARIANT = (
    os.environ[f"STAGE_{key}"] for key in ("URL", "API", "MODEL", "VARIANT")
)


@dataclass(frozen=True)
class Turn:
    conversation: str
    number: int
    question: str
    steps: list[Json]
    stream: bool
    user: str
    pause: float
    model: str
    tool_rotation: int
    rewrites_history: bool

    def check(self, answer: object) -> None:
        if self.steps[-1]["text"] not in str(answer):
            raise RuntimeError(f"off script: {answer!r}")


def post(path: str, body: Json) -> Any:
    # No instrumentation traces http.client, so these requests stay out of the recording.
    connection = http.client.HTTPConnection(URL.removeprefix("http://"))
    connection.request("POST", f"/stage/{path}", json.dumps(body))
    return json.load(connection.getresponse())


SCRIPT = post("script", {})
PROMPT: str = SCRIPT["prompt"]


def turns() -> Iterator[Turn]:
    for place, turn in enumerate(SCRIPT["turns"]):
        post("turn", {"place": place})
        yield Turn(**turn)


def play(take: Callable[[Turn], object]) -> None:
    for turn in turns():
        turn.check(take(turn))


async def play_async(take: Callable[[Turn], Awaitable[object]]) -> None:
    for turn in turns():
        turn.check(await take(turn))


def let_exporters_finish() -> None:
    """For libraries that make their spans in a background thread that cannot be waited for."""
    time.sleep(3)
