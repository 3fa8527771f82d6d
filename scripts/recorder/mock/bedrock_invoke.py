"""Bedrock's InvokeModel and InvokeModelWithResponseStream, for Anthropic's models."""

import base64
import json
import re

from . import anthropic_messages, aws
from .exchange import Json, Reply, Request, Response

RESPONSE_PREFIX, CALL_PREFIX = "msg_bdrk_", "toolu_bdrk_"
refuse = aws.refuse


def read(path: str, body: Json) -> Request:
    from_path = {"model": aws.model_in(path), "stream": path.endswith("-stream")}
    return anthropic_messages.read(path, body | from_path)


def write(request: Request, reply: Reply) -> Response:
    model, usage = re.sub(r".*anthropic\.|-v\d+:\d+$", "", request.model), reply.usage
    message = anthropic_messages.message(model, reply)
    del message["usage"]["service_tier"]
    if not request.stream:
        counts = {
            "Input": usage.uncached_tokens,
            "Output": usage.output_tokens,
            "Cache-Read-Input": usage.cached_tokens,
            "Cache-Write-Input": usage.cache_write_tokens,
        }
        headers = [(f"X-Amzn-Bedrock-{kind}-Token-Count", str(n)) for kind, n in counts.items()]
        return Response(json.dumps(message).encode(), headers=tuple(headers))
    events = list(anthropic_messages.events(message))
    events[-1]["amazon-bedrock-invocationMetrics"] = {
        "inputTokenCount": usage.uncached_tokens,
        "outputTokenCount": usage.output_tokens,
        "cacheReadInputTokenCount": usage.cached_tokens,
        "cacheWriteInputTokenCount": usage.cache_write_tokens,
        "invocationLatency": 50,
        "firstByteLatency": 20,
    }
    chunks = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode()} for event in events]
    return aws.event_stream((("chunk", chunk) for chunk in chunks), reply.id)
