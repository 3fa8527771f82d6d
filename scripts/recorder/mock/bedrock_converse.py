"""Bedrock's Converse and ConverseStream."""

import json
from collections.abc import Iterator

from . import aws
from .exchange import Json, Reply, Request, Response, pieces

RESPONSE_PREFIX, CALL_PREFIX = "", "tooluse_"
refuse = aws.refuse


def read(path: str, body: Json) -> Request:
    tools = body.get("toolConfig", {}).get("tools", [])
    names = [tool["toolSpec"]["name"] for tool in tools if "toolSpec" in tool]
    model, stream = aws.model_in(path), path.endswith("-stream")
    return Request(model, stream, names, tools, body.get("system"), body["messages"], body)


def write(request: Request, reply: Reply) -> Response:
    stop: Json = {
        "stopReason": reply.finish(stop="end_turn", calls="tool_use", length="max_tokens")
    }
    metadata: Json = {
        "metrics": {"latencyMs": 50},
        "usage": {
            "inputTokens": reply.usage.uncached_tokens,
            "outputTokens": reply.usage.output_tokens,
            "totalTokens": reply.usage.total_tokens,
            "cacheReadInputTokens": reply.usage.cached_tokens,
            "cacheWriteInputTokens": reply.usage.cache_write_tokens,
        },
    }
    if request.stream:
        events: list[tuple[str, Json]] = [
            ("messageStart", {"role": "assistant"}),
            *block_events(reply),
        ]
        return aws.event_stream([*events, ("messageStop", stop), ("metadata", metadata)], reply.id)
    calls: list[Json] = [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}
        for call in reply.calls
    ]
    message = {"role": "assistant", "content": calls or [{"text": reply.text}]}
    body = json.dumps({"output": {"message": message}, **stop, **metadata}).encode()
    return Response(body, headers=(("x-amzn-RequestId", reply.id),))


def block_events(reply: Reply) -> Iterator[tuple[str, Json]]:
    for piece in pieces(reply.text):
        yield "contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": piece}}
    if reply.text:
        yield "contentBlockStop", {"contentBlockIndex": 0}
    for index, call in enumerate(reply.calls):
        at: Json = {"contentBlockIndex": index}
        yield (
            "contentBlockStart",
            at | {"start": {"toolUse": {"toolUseId": call.id, "name": call.name}}},
        )
        for piece in pieces(json.dumps(call.arguments)):
            yield "contentBlockDelta", at | {"delta": {"toolUse": {"input": piece}}}
        yield "contentBlockStop", at
