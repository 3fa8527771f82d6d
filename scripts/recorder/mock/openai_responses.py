"""OpenAI's Responses API."""

import json
import time
from collections.abc import Iterator

from . import openai_chat
from .exchange import Json, Reply, Request, Response, as_events, as_json

RESPONSE_PREFIX, CALL_PREFIX = "resp_", "call_"
refuse = openai_chat.refuse


def read(path: str, body: Json) -> Request:
    tools, given = body.get("tools") or [], body["input"]
    names, items = [tool["name"] for tool in tools], given if isinstance(given, list) else [given]
    stream = bool(body.get("stream"))
    return Request(body["model"], stream, names, tools, body.get("instructions"), items, body)


def write(request: Request, reply: Reply) -> Response:
    status = reply.finish(stop="completed", calls="completed", length="incomplete")
    body: Json = {
        "id": reply.id,
        "object": "response",
        "created_at": int(time.time()),
        "status": status,
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.is_truncated else None,
        "model": request.snapshot,
        "output": output(reply),
        "instructions": request.system,
        "tools": request.tools,
        "metadata": {},
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "temperature": 1.0,
        "top_p": 1.0,
        "text": {"format": {"type": "text"}},
        "usage": {
            "input_tokens": reply.usage.input_tokens,
            "output_tokens": reply.usage.output_tokens,
            "total_tokens": reply.usage.total_tokens,
            "input_tokens_details": {
                "cached_tokens": reply.usage.cached_tokens,
                "cache_write_tokens": 0,
            },
            "output_tokens_details": {"reasoning_tokens": reply.usage.reasoning_tokens},
        },
    }
    if not request.stream:
        return as_json(body)
    opening: Json = body | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(body["output"]):
        events += [event | {"output_index": index} for event in item_events(item)]
    events.append({"type": f"response.{status}", "response": body})
    return as_events(event | {"sequence_number": number} for number, event in enumerate(events))


def output(reply: Reply) -> list[Json]:
    calls = [
        {
            "type": "function_call",
            "id": call.id.replace(CALL_PREFIX, "fc_"),
            "call_id": call.id,
            "name": call.name,
            "arguments": json.dumps(call.arguments),
            "status": "completed",
        }
        for call in reply.calls
    ]
    message = {
        "type": "message",
        "id": reply.id.replace(RESPONSE_PREFIX, "msg_"),
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}],
    }
    return [*calls] or [message]


def item_events(item: Json) -> Iterator[Json]:
    def event(kind: str, **fields: object) -> Json:
        return {"type": f"response.{kind}", "item_id": item["id"], **fields}

    empty: Json = {"content": []} if item["type"] == "message" else {"arguments": ""}
    yield {"type": "response.output_item.added", "item": item | empty | {"status": "in_progress"}}
    if item["type"] == "message":
        part = item["content"][0]
        yield event("content_part.added", content_index=0, part=part | {"text": ""})
        yield event("output_text.delta", content_index=0, delta=part["text"], logprobs=[])
        yield event("output_text.done", content_index=0, text=part["text"], logprobs=[])
        yield event("content_part.done", content_index=0, part=part)
    else:
        yield event("function_call_arguments.delta", delta=item["arguments"])
        yield event("function_call_arguments.done", arguments=item["arguments"], name=item["name"])
    yield {"type": "response.output_item.done", "item": item}
