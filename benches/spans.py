"""OTLP/JSON spans: made to order, read back, and repeated with fresh ids."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from workload import EPOCH, MS, attribute, line, usage_attributes

Json = dict[str, Any]
Attributes = dict[str, str | int]

MARK = "fade0ff5"
OPERATION = "gen_ai.operation.name"
CONVERSATION = "gen_ai.conversation.id"
AGENT: Attributes = {OPERATION: "invoke_agent", "gen_ai.agent.name": "planner"}
CHAT: Attributes = {
    OPERATION: "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "gpt-4o",
    **usage_attributes((1, 1)),
}


def tool(call: int, name: str = "run_sql") -> Attributes:
    return {OPERATION: "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": f"c{call}"}


def span(
    number: int,
    parent: int,
    times: tuple[int, int],
    attributes: Attributes,
    trace: int = 1,
    conversation: str = "made-to-order",
) -> str:
    """Times are milliseconds into the workload, and a parent of 0 is none."""
    start, end = (EPOCH + time * MS for time in times)
    link = f'"parentSpanId":"{parent:016x}",' if parent else ""
    pairs = {CONVERSATION: conversation, **attributes}.items()
    return (
        f'{{"traceId":"{trace:032x}","spanId":"{number:016x}",{link}'
        f'"name":"{attributes[OPERATION]}","startTimeUnixNano":"{start}","endTimeUnixNano":"{end}",'
        f'"attributes":[{",".join(attribute(*pair) for pair in pairs)}],'
        f'"status":{{"code":{2 * ("error.type" in attributes)}}}}}'
    )


def batches[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def lines(spans: Iterable[str]) -> Iterator[bytes]:
    return (line(batch).encode() for batch in batches(spans, 128))


def parse(records: Iterable[bytes]) -> Iterator[Json]:
    for record in records:
        yield from json.loads(record)["resourceSpans"][0]["scopeSpans"][0]["spans"]


def attributes_of(span: Json) -> Attributes:
    values = ((each["key"], each["value"]) for each in span["attributes"])
    return {key: int(v["intValue"]) if "intValue" in v else v["stringValue"] for key, v in values}


def marked(path: Path) -> list[bytes]:
    """A file's lines with MARK in every id, so that a fresh copy costs only a replace."""
    mark, ids = MARK.encode(), re.compile(rb'Id":"[0-9a-f]{8}(?=[0-9a-f]{8})')
    sessions = re.compile(rb'(?:conversation\.id|sessionId)","value":\{"stringValue":"(?!conv-)')
    with path.open("rb") as records:
        return [
            sessions.sub(lambda key: key[0] + mark, ids.sub(b'Id":"' + mark, record))
            .replace(b"conv-", b"conv-" + mark)
            .replace(b"chatcmpl-", b"chatcmpl-" + mark)
            .replace(b'"resp_', b'"resp_' + mark)
            .replace(b'"msg_', b'"msg_' + mark)
            for record in records
        ]


def fresh(template: bytes, copy: int) -> bytes:
    """Protobuf holds trace and span ids as bytes, so the mark is replaced in both spellings."""
    stamp = f"{copy + 1:08x}"
    text = template.replace(MARK.encode(), stamp.encode())
    return text.replace(bytes.fromhex(MARK), bytes.fromhex(stamp))


def repeat(templates: list[bytes], copies: int) -> Iterator[bytes]:
    return (fresh(template, copy) for copy in range(copies) for template in templates)
