"""Anthropic's Messages API."""

import json
from collections.abc import Iterator

from .exchange import Json, Reply, Request, Response, as_events, as_json, pieces

RESPONSE_PREFIX, CALL_PREFIX = "msg_", "toolu_"


def read(path: str, body: Json) -> Request:
    tools, stream = body.get("tools") or [], bool(body.get("stream"))
    names = [tool["name"] for tool in tools]
    return Request(body["model"], stream, names, tools, body.get("system"), body["messages"], body)


def write(request: Request, reply: Reply) -> Response:
    whole = message(request.snapshot, reply)
    return as_events(events(whole)) if request.stream else as_json(whole)


def message(model: str, reply: Reply) -> Json:
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in reply.calls
    ]
    return {
        "id": reply.id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": calls or [{"type": "text", "text": reply.text}],
        "stop_reason": reply.finish(stop="end_turn", calls="tool_use", length="max_tokens"),
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.usage.uncached_tokens,
            "cache_creation_input_tokens": reply.usage.cache_write_tokens,
            "cache_read_input_tokens": reply.usage.cached_tokens,
            "output_tokens": reply.usage.output_tokens,
            "cache_creation": {
                "ephemeral_5m_input_tokens": reply.usage.cache_write_tokens,
                "ephemeral_1h_input_tokens": 0,
            },
            "service_tier": "standard",
        },
    }


def events(whole: Json) -> Iterator[Json]:
    usage = whole["usage"]
    opening: Json = whole | {
        "content": [],
        "stop_reason": None,
        "usage": usage | {"output_tokens": 1},
    }
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(whole["content"]):
        empty: Json
        if block["type"] == "text":
            empty, kind, key, text = {"text": ""}, "text_delta", "text", block["text"]
        else:
            empty, kind, key = {"input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"])
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        for piece in pieces(text):
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": kind, key: piece},
            }
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
        "usage": {key: count for key, count in usage.items() if key.endswith("_tokens")},
    }
    yield {"type": "message_stop"}


def refuse(status: int) -> Response:
    kind, text = (
        ("rate_limit_error", "This request would exceed your rate limit.")
        if status == 429
        else ("overloaded_error", "Overloaded")
    )
    return as_json({"type": "error", "error": {"type": kind, "message": text}}, status)
