"""What Bedrock's APIs share: the model in the path, errors, and the binary event stream."""

import json
import struct
import zlib
from collections.abc import Iterable
from urllib.parse import unquote

from .exchange import Json, Response

STRING_HEADER = 7


def model_in(path: str) -> str:
    return unquote(path.split("/")[-2])


def event_stream(events: Iterable[tuple[str, Json]], request_id: str) -> Response:
    body = b"".join(frame(kind, payload) for kind, payload in events)
    headers = (("x-amzn-RequestId", request_id),)
    return Response(body, "application/vnd.amazon.eventstream", headers=headers)


def frame(kind: str, payload: Json) -> bytes:
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)])
        + name.encode()
        + struct.pack(">BH", STRING_HEADER, len(value))
        + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    # The whole length counts these two numbers and two checksums, four bytes each.
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    return with_checksum(with_checksum(lengths) + headers + body)


def with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))


def refuse(status: int) -> Response:
    kind, text = (
        ("ThrottlingException", "Too many requests, please wait before trying again.")
        if status == 429
        else ("ServiceUnavailableException", "Bedrock is unable to process your request.")
    )
    body = json.dumps({"message": text}).encode()
    return Response(body, status=status, headers=(("x-amzn-ErrorType", kind),))
