"""Bedrock's Converse."""

import json
from collections.abc import Iterable
from typing import Any

import boto3
from stage import MODEL, PROMPT, Json, Turn
from tools import Call, Outcome, Runner, declarations, run_all

SPECS = [
    each | {"inputSchema": {"json": each["inputSchema"]}} for each in declarations("inputSchema")
]
FIXED = {
    "modelId": MODEL,
    "system": [{"text": PROMPT}, {"cachePoint": {"type": "default"}}],
    "toolConfig": {"tools": [{"toolSpec": spec} for spec in SPECS]},
    "inferenceConfig": {"maxTokens": 1024},
}


def connect() -> Any:
    return boto3.client("bedrock-runtime")


def take(client: Any, runner: Runner, turn: Turn, history: list[Json]) -> str:
    history.append({"role": "user", "content": [{"text": turn.question}]})
    while True:
        if turn.stream:
            blocks = gather(client.converse_stream(messages=list(history), **FIXED)["stream"])
        else:
            blocks = client.converse(messages=list(history), **FIXED)["output"]["message"][
                "content"
            ]
        history.append({"role": "assistant", "content": blocks})
        uses = [block["toolUse"] for block in blocks if "toolUse" in block]
        if not uses:
            return str(blocks[0]["text"])
        calls = [Call(use["toolUseId"], use["name"], use["input"]) for use in uses]
        history.append({"role": "user", "content": list(map(result, run_all(runner, calls)))})


def result(outcome: Outcome) -> Json:
    status, content = "error" if outcome.failed else "success", [{"text": outcome.text}]
    return {"toolResult": {"toolUseId": outcome.call.id, "content": content, "status": status}}


def gather(events: Iterable[Json]) -> list[Json]:
    blocks: list[Json] = []
    use, text = None, ""
    for event in events:
        if start := event.get("contentBlockStart"):
            use = start["start"]["toolUse"]
        elif delta := event.get("contentBlockDelta"):
            text += delta["delta"]["toolUse"]["input"] if use else delta["delta"]["text"]
        elif "contentBlockStop" in event:
            blocks.append({"toolUse": use | {"input": json.loads(text)}} if use else {"text": text})
            use, text = None, ""
    return blocks
