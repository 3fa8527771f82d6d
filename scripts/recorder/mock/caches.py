"""Two ways to decide how many tokens a prompt has, and how many of them were cached."""

import json
import os.path
from dataclasses import dataclass
from typing import Any

from .exchange import Request

CHARACTERS_PER_TOKEN = 4
MINIMUM_TOKENS = 1024
BLOCK_TOKENS = 128
LIFETIME_SECONDS = 300
BREAKPOINT_KEYS = {"cache_control", "cachePoint"}


@dataclass(frozen=True)
class Prompt:
    tokens: int
    read: int
    written: int


def bills_writes(model: str) -> bool:
    return "claude" in model


class GenerousCache:
    """Caches whatever the client asks for, so that every library meets every kind of count."""

    # As if the system prompt were long enough to be cached.
    PADDING = 1100
    # Every second conversation has a long tail after its only breakpoint. With the uncached part
    # the larger, the counts alone do not show whether an emitter's input includes the cache.
    TAIL = 2000

    def __init__(self) -> None:
        self.previous: dict[str, int] = {}

    def look_up(self, request: Request, conversation: str, now: float) -> Prompt:
        tokens = len("".join(segments(request))) // CHARACTERS_PER_TOKEN + self.PADDING
        previous = self.previous.get(conversation, 0)
        tokens = self.previous[conversation] = max(tokens, previous + 30)
        if not bills_writes(request.model):
            return Prompt(tokens, previous // BLOCK_TOKENS * BLOCK_TOKENS, 0)
        if list(self.previous).index(conversation) % 2:
            read = self.PADDING if previous else 0
            return Prompt(tokens + self.TAIL, read, self.PADDING - read)
        read = max(previous - 5, 0)
        return Prompt(tokens, read, tokens - 5 - read)


class PrefixCache:
    """Reuses a prefix only if the same model saw it lately, as providers do.

    Claude reuses up to a breakpoint, taken to lie after the system prompt and the last message.
    Other models reuse any common prefix, in blocks.
    """

    def __init__(self) -> None:
        self.last_used: dict[tuple[str, str], float] = {}

    def look_up(self, request: Request, conversation: str, now: float) -> Prompt:
        parts = segments(request)
        text = "".join(parts)
        self.last_used = {
            key: at for key, at in self.last_used.items() if now - at < LIFETIME_SECONDS
        }
        known = [prefix for model, prefix in self.last_used if model == request.model]
        if bills_writes(request.model):
            common = max((len(prefix) for prefix in known if text.startswith(prefix)), default=0)
        else:
            common = max((len(os.path.commonprefix([text, prefix])) for prefix in known), default=0)
        for prefix in (parts[0], text):
            self.last_used[request.model, prefix] = now
        tokens, read = len(text) // CHARACTERS_PER_TOKEN, common // CHARACTERS_PER_TOKEN
        read = read if read >= MINIMUM_TOKENS else 0
        if bills_writes(request.model):
            return Prompt(tokens + 3, read, tokens - read if tokens >= MINIMUM_TOKENS else 0)
        return Prompt(tokens + 3, read // BLOCK_TOKENS * BLOCK_TOKENS, 0)


def segments(request: Request) -> list[str]:
    parts = [[request.tools, request.system], *request.messages]
    return [json.dumps(without_breakpoints(part), sort_keys=True) for part in parts]


def without_breakpoints(value: Any) -> Any:
    """A breakpoint moves with each request, and is no part of what is cached."""
    if isinstance(value, dict):
        return {k: without_breakpoints(v) for k, v in value.items() if k not in BREAKPOINT_KEYS}
    if isinstance(value, list):
        return [kept for item in value if (kept := without_breakpoints(item)) != {}]
    return value
