"""Gemini's generateContent and streamGenerateContent."""

import base64

from .exchange import Json, Reply, Request, Response, as_events, as_json, pieces

# Gemini 2.5 gives its function calls no id.
RESPONSE_PREFIX, CALL_PREFIX = "", ""


def read(path: str, body: Json) -> Request:
    model, _, method = path.rsplit("/", 1)[1].partition(":")
    tools = body.get("tools") or []
    names = [
        function["name"]
        for tool in tools
        for function in tool.get("functionDeclarations") or tool.get("function_declarations") or []
    ]
    stream, system = method == "streamGenerateContent", body.get("systemInstruction")
    return Request(model, stream, names, tools, system, body["contents"], body)


def write(request: Request, reply: Reply) -> Response:
    def chunk(parts: list[Json], counts: Json, **candidate: str) -> Json:
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "index": 0, **candidate}],
            "usageMetadata": counts,
            "modelVersion": request.model,
            "responseId": reply.id,
        }

    calls: list[Json] = [
        {"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.calls
    ]
    if calls:
        calls[0]["thoughtSignature"] = base64.b64encode(reply.id.encode()).decode()
    finish = reply.finish(stop="STOP", calls="STOP", length="MAX_TOKENS")
    if not request.stream:
        return as_json(chunk(calls or [{"text": reply.text}], usage(reply), finishReason=finish))
    *early, last = [calls] if calls else [[{"text": piece}] for piece in pieces(reply.text)]
    # Every chunk has the counts so far.
    chunks = [chunk(parts, usage(reply, len(early) - n)) for n, parts in enumerate(early)]
    return as_events([*chunks, chunk(last, usage(reply), finishReason=finish)])


def usage(reply: Reply, chunks_to_come: int = 0) -> Json:
    counts, unsent = reply.usage, 4 * chunks_to_come
    metadata: Json = {
        "promptTokenCount": counts.input_tokens,
        "candidatesTokenCount": counts.output_tokens - counts.reasoning_tokens - unsent,
        "totalTokenCount": counts.total_tokens - unsent,
        "promptTokensDetails": [{"modality": "TEXT", "tokenCount": counts.input_tokens}],
        "thoughtsTokenCount": counts.reasoning_tokens,
    }
    if counts.cached_tokens:
        metadata["cachedContentTokenCount"] = counts.cached_tokens
        metadata["cacheTokensDetails"] = [{"modality": "TEXT", "tokenCount": counts.cached_tokens}]
    return metadata


def refuse(status: int) -> Response:
    name = "RESOURCE_EXHAUSTED" if status == 429 else "UNAVAILABLE"
    error = {"code": status, "message": "Please try again later.", "status": name}
    return as_json({"error": error}, status)
