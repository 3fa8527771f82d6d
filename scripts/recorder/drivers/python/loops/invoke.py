"""Bedrock's InvokeModel, with Anthropic's body."""

import json
from collections.abc import Iterable
from typing import Any

import boto3
from stage import MODEL, Json, Turn
from tools import Runner

from . import claude


def connect() -> Any:
    return boto3.client("bedrock-runtime")


def take(client: Any, runner: Runner, turn: Turn, history: list[Json]) -> str:
    def send(body: Json) -> list[Json]:
        data = json.dumps(body | {"anthropic_version": "bedrock-2023-05-31"})
        if turn.stream:
            stream = client.invoke_model_with_response_stream(modelId=MODEL, body=data)["body"]
            return gather(json.loads(event["chunk"]["bytes"]) for event in stream)
        answer = client.invoke_model(modelId=MODEL, body=data)["body"].read()
        return list(json.loads(answer)["content"])

    return claude.take(send, runner, turn, history)


def gather(events: Iterable[Json]) -> list[Json]:
    blocks, text = [], ""
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
            text = ""
        elif event["type"] == "content_block_delta":
            text += event["delta"].get("text") or event["delta"]["partial_json"]
        elif event["type"] == "content_block_stop":
            blocks[-1] |= {"text": text} if "text" in blocks[-1] else {"input": json.loads(text)}
    return blocks
