"""What the gate is tried on: the recordings, variants of their spans, and a simulated workload."""

import hashlib
import json
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, product
from pathlib import Path

from .collector import Json

ROOT = Path(__file__).resolve().parents[2]
TAG = "tracetail.quarantine"
OPERATION = "gen_ai.operation.name"
# Each is put on each kind of span. Some break a rule, and some only look as if they did.
INTRUDERS: list[Json] = [
    {"gen_ai.tool.call.id": "call_1"},
    {"gen_ai.tool.name": "search"},
    {"gen_ai.usage.input_tokens": 0},
    {"gen_ai.usage.details.audio": 3},
    {"gen_ai.usage.1h": 3},
    {"gen_ai.response.finish_reasons.0": "stop"},
    {"gen_ai.request.model_family": "m", "gen_ai.tool.names": "t", "gen_ai.usage.0": 1},
    {"gen_ai.conversation.id": "c", "gen_ai.agent.turn": 1, "my.gen_ai.key": 1},
    {"gen_ai.request.model": "", "gen_ai.tool.call.id": "", "gen_ai.tool.name": None},
    {TAG: "cross-family"},
    *(
        {OPERATION: operation} | keys
        for operation in ["chat", " Execute_Tool ", "invoke_agent", "step", ""]
        for keys in ({"gen_ai.tool.name": "search"}, {"gen_ai.request.model": "m"})
    ),
]
# The gate reads no long value whole, and variants with them would be large.
LONGEST_VALUE = 600


def read_requests(path: Path) -> Iterator[Json]:
    """The OTLP/JSON requests of a file, which may be compressed. Other layouts give none."""
    unpacked = subprocess.run(["zstd", "-dcf", path], check=True, stdout=subprocess.PIPE).stdout
    for line in unpacked.splitlines():
        if line.startswith((b'{"resourceSpans"', b'{"resourceLogs"')):
            yield json.loads(line)


def scoped_spans(requests: Iterable[Json]) -> Iterator[tuple[Json, Json]]:
    for request in requests:
        for resource in request.get("resourceSpans", []):
            for group in resource.get("scopeSpans", []):
                for span in group.get("spans", []):
                    yield group.get("scope", {}), span


def count_log_records(requests: Iterable[Json]) -> int:
    resources = (resource for request in requests for resource in request.get("resourceLogs", []))
    return sum(
        len(group.get("logRecords", [])) for each in resources for group in each["scopeLogs"]
    )


def recordings() -> list[Json]:
    """Every OTLP/JSON file of tests/data, each with trace ids of its own."""
    requests = []
    for path in sorted((ROOT / "tests/data").rglob("*.jsonl*")):
        of_file = list(read_requests(path)) if path.suffix in (".jsonl", ".zst") else []
        for _, span in scoped_spans(of_file):
            span["traceId"] = hashlib.sha256(f"{path}{span['traceId']}".encode()).hexdigest()[:32]
        requests += of_file
    return requests


@dataclass(frozen=True)
class Sample:
    """What of a span can decide its verdict."""

    scope: str
    name: str
    attributes: Json
    events: list[Json] = field(default_factory=list)


def recorded_samples(requests: list[Json]) -> list[Sample]:
    """One span of each kind that the requests hold."""
    kinds = {}
    for scope, span in scoped_spans(requests):
        attributes = {each["key"]: each.get("value", {}) for each in span.get("attributes", [])}
        short = {key: value for key, value in attributes.items() if len(str(value)) < LONGEST_VALUE}
        unindexed = frozenset(key for key in short if not any(letter.isdigit() for letter in key))
        events = [{"name": event["name"]} for event in span.get("events", [])]
        sample = Sample(scope.get("name", ""), span["name"], short, events)
        kinds[sample.scope, sample.name.split(" ")[0], unindexed] = sample
    return list(kinds.values())


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def dialect_samples() -> Iterator[Sample]:
    """A span for each word that a dialect translates, and for one that it does not know."""
    for path in sorted((ROOT / "assets/dialects").glob("*.toml")):
        dialect = tomllib.loads(path.read_text(encoding="utf-8"))
        signs = dialect.get("recognise", {})
        scope = listed(signs.get("scopes", "app"))[0]
        name = listed(signs.get("names", "work"))[0]
        for rule in dialect.get("rule", []):
            patterns = [*listed(each) for each in rule.get("to", {}).values()]
            words = [pattern.replace("*", "x") for pattern in [*patterns, "other"]]
            for source, word in product(listed(rule.get("translate", [])), words):
                if source == "$name":
                    yield Sample(scope, word, {})
                else:
                    yield Sample(
                        scope, name, as_values({source.replace("*", "acme."): word.upper()})
                    )


def variants(requests: list[Json]) -> list[Json]:
    """Each sample once as it is, and once with each of the intruders."""
    made, numbers = [], count(1)
    for sample in [*recorded_samples(requests), *dialect_samples()]:
        spans = [lone_span(next(numbers), sample, intruder) for intruder in [{}, *INTRUDERS]]
        group = {"scope": {"name": sample.scope}, "spans": spans}
        made.append({"resourceSpans": [{"scopeSpans": [group]}]})
    return made


def as_values(attributes: Json) -> Json:
    kinds = {str: "stringValue", int: "intValue"}
    return {
        key: {} if value is None else {kinds[type(value)]: value}
        for key, value in attributes.items()
    }


def lone_span(number: int, sample: Sample, intruder: Json) -> Json:
    attributes = sample.attributes | as_values(intruder)
    return {
        "traceId": f"{number:032x}",
        "spanId": f"{number:016x}",
        "name": sample.name,
        "startTimeUnixNano": "1700000000000000000",
        "endTimeUnixNano": "1700000001000000000",
        "attributes": [{"key": key, "value": value} for key, value in attributes.items()],
        "events": sample.events,
    }


def workload(path: Path, spans: int, *flags: str) -> list[Json]:
    command = [sys.executable, str(ROOT / "benches/workload.py"), str(path), "--spans", str(spans)]
    subprocess.run([*command, *flags], check=True, stdout=subprocess.DEVNULL)
    return list(read_requests(path))


def write_requests(path: Path, requests: list[Json]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(request) + "\n" for request in requests)
