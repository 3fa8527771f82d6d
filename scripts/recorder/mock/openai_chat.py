"""OpenAI's Chat Completions API."""

import json
import time

from .exchange import Json, Reply, Request, Response, as_events, as_json, pieces

RESPONSE_PREFIX, CALL_PREFIX = "chatcmpl-", "call_"


def read(path: str, body: Json) -> Request:
    tools, stream = body.get("tools") or [], bool(body.get("stream"))
    names = [tool["function"]["name"] for tool in tools]
    wants_usage = not stream or bool((body.get("stream_options") or {}).get("include_usage"))
    return Request(body["model"], stream, names, tools, None, body["messages"], body, wants_usage)


def write(request: Request, reply: Reply) -> Response:
    head = {
        "id": reply.id,
        "created": int(time.time()),
        "model": request.snapshot,
        "service_tier": "default",
        "system_fingerprint": "fp_51e1070cf2",
    }
    calls: list[Json] = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for call in reply.calls
    ]
    finish = reply.finish(stop="stop", calls="tool_calls", length="length")
    if not request.stream:
        message: Json = {"role": "assistant", "content": reply.text or None}
        message |= {"tool_calls": calls} if calls else {}
        choices = [{"index": 0, "message": message, "finish_reason": finish}]
        return as_json(
            head | {"object": "chat.completion", "choices": choices, "usage": usage(reply)}
        )
    deltas: list[Json] = [{"role": "assistant"}, *({"content": p} for p in pieces(reply.text))]
    deltas += [{"tool_calls": [call | {"index": index}]} for index, call in enumerate(calls)]
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas
    ]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if request.wants_usage:
        chunks.append({"choices": [], "usage": usage(reply)})
    head["object"] = "chat.completion.chunk"
    return as_events((head | chunk for chunk in chunks), closing="data: [DONE]\n\n")


def usage(reply: Reply) -> Json:
    return {
        "prompt_tokens": reply.usage.input_tokens,
        "completion_tokens": reply.usage.output_tokens,
        "total_tokens": reply.usage.total_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.usage.cached_tokens, "audio_tokens": 0},
        "completion_tokens_details": {
            "reasoning_tokens": reply.usage.reasoning_tokens,
            "audio_tokens": 0,
            "accepted_prediction_tokens": 0,
            "rejected_prediction_tokens": 0,
        },
    }


def refuse(status: int) -> Response:
    code, message = (
        ("rate_limit_exceeded", "Rate limit reached on tokens per min. Please try again later.")
        if status == 429
        else ("server_error", "The server had an error while processing your request.")
    )
    return as_json(
        {"error": {"message": message, "type": code, "param": None, "code": code}}, status
    )
