"""A request and its reply, in no provider's words."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

type Json = dict[str, Any]
SNAPSHOTS = {
    "gpt-4.1": "gpt-4.1-2025-04-14",
    "gpt-5-mini": "gpt-5-mini-2025-08-07",
    "claude-sonnet-4-5": "claude-sonnet-4-5-20250929",
}


@dataclass(frozen=True)
class Request:
    model: str
    stream: bool
    tool_names: list[str]
    # The prompt, in the order in which a provider caches it.
    tools: object
    system: object
    messages: list[Any]
    body: Json
    wants_usage: bool = True

    @property
    def snapshot(self) -> str:
        return SNAPSHOTS.get(self.model, self.model)


@dataclass(frozen=True)
class Usage:
    """Input includes what was read from and written to the cache; output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0

    @property
    def uncached_tokens(self) -> int:
        return self.input_tokens - self.cached_tokens - self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class ToolUse:
    id: str
    name: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    id: str
    text: str
    calls: list[ToolUse]
    usage: Usage
    is_truncated: bool

    def finish(self, *, stop: str, calls: str, length: str) -> str:
        return length if self.is_truncated else calls if self.calls else stop


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str = "application/json"
    status: int = 200
    headers: tuple[tuple[str, str], ...] = ()


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value).encode(), status=status)


def as_events(events: Iterable[Json], closing: str = "") -> Response:
    """Server-sent events, each named after its `type` if it has one."""
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return Response(("".join(lines) + closing).encode(), "text/event-stream")


def pieces(text: str) -> list[str]:
    return [text[start : start + 20] for start in range(0, len(text), 20)]
