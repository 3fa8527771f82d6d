"""The workload's spans as other exporters write them."""

import json
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from spans import Attributes, Json, attributes_of, batches, fresh
from workload import SERVICE, line

RESOURCE: Attributes = {"service.name": SERVICE}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def nanos(span: Json) -> tuple[int, int]:
    return int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])


def dates(span: Json, *keys: str) -> dict[str, str]:
    moments = (datetime.fromtimestamp(time / 1e9, UTC) for time in nanos(span))
    return {key: f"{at:%Y-%m-%dT%H:%M:%S.%fZ}" for key, at in zip(keys, moments, strict=True)}


def micros(span: Json, start_key: str) -> dict[str, int]:
    start, end = nanos(span)
    return {start_key: start // 1000, "duration": (end - start) // 1000}


def status(span: Json) -> str:
    return "ERROR" if span["status"] else "UNSET"


def tags(span: Json) -> Attributes:
    return attributes_of(span) | ({"otel.status_code": "ERROR"} if span["status"] else {})


def flat(span: Json) -> Json:
    return {
        "trace_id": span["traceId"],
        "span_id": span["spanId"],
        "parent_span_id": span.get("parentSpanId"),
        "name": span["name"],
        **dates(span, "start_time", "end_time"),
        "status": status(span),
        **RESOURCE,
        **attributes_of(span),
    }


def console(span: Json) -> Json:
    return {
        "name": span["name"],
        "context": {"trace_id": f"0x{span['traceId']}", "span_id": f"0x{span['spanId']}"},
        "kind": "SpanKind.INTERNAL",
        "parent_id": f"0x{span['parentSpanId']}" if "parentSpanId" in span else None,
        **dates(span, "start_time", "end_time"),
        "status": {"status_code": status(span)},
        "attributes": attributes_of(span),
        "events": [],
        "links": [],
        "resource": {"attributes": RESOURCE, "schema_url": ""},
    }


def type_of(value: str | int) -> str:
    return "int64" if isinstance(value, int) else "string"


def go(span: Json) -> Json:
    def typed(pairs: Attributes) -> list[Json]:
        return [
            {"Key": key, "Value": {"Type": type_of(value).upper(), "Value": value}}
            for key, value in pairs.items()
        ]

    return {
        "Name": span["name"],
        "SpanContext": {"TraceID": span["traceId"], "SpanID": span["spanId"]},
        "Parent": {"TraceID": span["traceId"], "SpanID": span.get("parentSpanId", "0" * 16)},
        "SpanKind": 1,
        **dates(span, "StartTime", "EndTime"),
        "Attributes": typed(attributes_of(span)),
        "Status": {"Code": status(span).title(), "Description": ""},
        "Resource": typed(RESOURCE),
    }


def zipkin(span: Json) -> Json:
    return {
        "traceId": span["traceId"],
        **({"parentId": span["parentSpanId"]} if "parentSpanId" in span else {}),
        "id": span["spanId"],
        "name": span["name"],
        **micros(span, "timestamp"),
        "localEndpoint": {"serviceName": SERVICE},
        "tags": {key: str(value) for key, value in tags(span).items()},
    }


def jaeger(spans: list[Json]) -> Iterator[str]:
    traces: dict[str, list[Json]] = defaultdict(list)
    for span in spans:
        trace, parent = span["traceId"], span.get("parentSpanId")
        reference = {"refType": "CHILD_OF", "traceID": trace, "spanID": parent}
        traces[trace].append(
            {
                "traceID": trace,
                "spanID": span["spanId"],
                "operationName": span["name"],
                "references": [reference] if parent else [],
                **micros(span, "startTime"),
                "tags": [{"key": k, "type": type_of(v), "value": v} for k, v in tags(span).items()],
                "processID": "p1",
            }
        )
    processes = {"p1": {"serviceName": SERVICE, "tags": []}}
    for trace, members in traces.items():
        yield compact({"traceID": trace, "spans": members, "processes": processes})


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: bytes | str | int) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def key_values(number: int, pairs: Attributes) -> bytes:
    return b"".join(
        field(number, field(1, key) + field(2, field(3 if isinstance(value, int) else 1, value)))
        for key, value in pairs.items()
    )


def protobuf_span(span: Json) -> bytes:
    ids = {1: "traceId", 2: "spanId", 4: "parentSpanId"}
    start, end = nanos(span)
    return (
        b"".join(field(number, bytes.fromhex(span.get(key, ""))) for number, key in ids.items())
        + field(5, span["name"])
        + struct.pack("<BQBQ", 7 << 3 | 1, start, 8 << 3 | 1, end)
        + key_values(9, attributes_of(span))
        + field(15, field(3, span["status"].get("code", 0)))
    )


def requests(spans: list[Json]) -> Iterator[bytes]:
    """ExportTraceServiceRequests of the SDKs' batch size."""
    for batch in batches(spans, 512):
        scope = b"".join(field(2, protobuf_span(span)) for span in batch)
        yield field(1, field(1, key_values(1, RESOURCE)) + field(2, scope))


@dataclass(frozen=True)
class Format:
    """Records, and the text around and between them."""

    records: Callable[[list[Json]], Iterator[str] | Iterator[bytes]]
    head: str = ""
    between: str = "\n"
    tail: str = "\n"

    def write(self, spans: list[Json], copies: int) -> Iterator[bytes]:
        between = self.between.encode()
        body = between.join(r.encode() if isinstance(r, str) else r for r in self.records(spans))
        for copy in range(copies):
            yield (between if copy else self.head.encode()) + fresh(body, copy)
        yield self.tail.encode()


def pretty(span: Json) -> str:
    """Indented as deep as a span lies in a document."""
    return ("\n" + json.dumps(span, indent=2)).replace("\n", "\n" + " " * 12)


HEAD, TAIL = line(["\0"]).split("\0")
FORMATS = {
    "one OTLP document": Format(lambda spans: map(compact, spans), HEAD, ",", TAIL),
    "pretty-printed OTLP": Format(lambda spans: map(pretty, spans), HEAD, ",", TAIL),
    "flat lines": Format(lambda spans: (compact(flat(span)) for span in spans)),
    "Python console": Format(lambda spans: (json.dumps(console(s), indent=4) for s in spans)),
    "Jaeger": Format(jaeger, '{"data":[', ",", "]}"),
    "Zipkin": Format(lambda spans: (compact(zipkin(span)) for span in spans), "[", ",", "]"),
    "Go": Format(lambda spans: (compact(go(span)) for span in spans)),
    "Collector protobuf": Format(
        lambda spans: (struct.pack(">I", len(r)) + r for r in requests(spans)), between="", tail=""
    ),
}
