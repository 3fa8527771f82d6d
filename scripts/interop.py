#!/usr/bin/env python3
"""Test tracetail against the real OpenTelemetry SDKs, ClickHouse and the official MCP client.

    scripts/interop.py target/release/tracetail [--only sdks|clickhouse|mcp]

Packages are installed under target/interop. The SQL under test is read from docs/clickhouse.md.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLIENTS = ROOT / "scripts/interop"
VENV = ROOT / "target/interop/venv"
# Python's JSON exporter is released on its own schedule, and may need an older SDK.
JSON_VENV = ROOT / "target/interop/venv-json"
NODE_PREFIX = ROOT / "target/interop/node"

PYTHON_PACKAGES = {
    VENV: ["opentelemetry-distro", "opentelemetry-exporter-otlp", "chdb", "mcp"],
    JSON_VENV: ["opentelemetry-distro", "opentelemetry-exporter-otlp-json-http"],
}
NODE_PACKAGES = ["@opentelemetry/api", "@opentelemetry/sdk-node"]

# Of one turn: an agent span that repeats the usage of its two model requests, and one tool call.
TURN = {
    "spans": 4,
    "turns": 1,
    "llm_calls": 2,
    "tool_calls": 1,
    "orphans": 0,
    "input_tokens": 300,
    "output_tokens": 50,
    "naive_input_tokens": 600,
}

# The columns, partitions and order of the Collector exporter's table, less codecs and indexes.
ATTRIBUTES = "Map(LowCardinality(String), String)"
OTEL_TRACES = f"""
CREATE TABLE otel_traces (
    Timestamp DateTime64(9), Duration UInt64,
    TraceId String, SpanId String, ParentSpanId String, TraceState String,
    SpanName LowCardinality(String), SpanKind LowCardinality(String),
    ServiceName LowCardinality(String), ScopeName String, ScopeVersion String,
    StatusCode LowCardinality(String), StatusMessage String,
    ResourceAttributes {ATTRIBUTES}, SpanAttributes {ATTRIBUTES},
    Events Nested (Timestamp DateTime64(9), Name LowCardinality(String), Attributes {ATTRIBUTES}),
    Links Nested (TraceId String, SpanId String, TraceState String, Attributes {ATTRIBUTES})
) ENGINE = MergeTree
PARTITION BY toDate(Timestamp) ORDER BY (ServiceName, SpanName, toDateTime(Timestamp));
"""
# Each lasts four seconds, so the second and fourth lie across the ends of the hour from ten.
FLEET = [
    ("trip-1", "2026-03-01 09:00:00"),
    ("trip-1", "2026-03-01 09:59:58"),
    ("trip-2", "2026-03-01 10:30:00"),
    ("trip-2", "2026-03-01 10:59:59"),
    ("trip-2", "2026-03-01 12:00:00"),
]


class Failure(Exception):
    """A check that did not hold, or a command that failed."""


def run(
    command: Sequence[str | Path],
    *,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        command,
        input=stdin,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
        check=False,
    )
    if result.returncode != 0:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` exited with {result.returncode}:\n{result.stderr}")
    return result


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failure(f"{what}: expected {expected}, found {found}")


def expect_turns(report: str, turns: int, conversations: int) -> None:
    expected = {field: turns * value for field, value in TURN.items()}
    expected["conversations"] = conversations
    totals = json.loads(report)["totals"]
    expect("totals", {field: totals.get(field) for field in expected}, expected)


def install() -> None:
    for venv, packages in PYTHON_PACKAGES.items():
        if not (venv / "bin/pip").exists():
            run([sys.executable, "-m", "venv", venv])
        run([venv / "bin/pip", "install", "--quiet", *packages])
    run(["npm", "install", "--no-audit", "--no-fund", "--prefix", NODE_PREFIX, *NODE_PACKAGES])


def client(sdk: str, protocol: str) -> list[str | Path]:
    if sdk == "node":
        return ["node", CLIENTS / "turn.cjs"]
    tools = (JSON_VENV if protocol == "http/json" else VENV) / "bin"
    return [tools / "opentelemetry-instrument", tools / "python", CLIENTS / "turn.py"]


def check_sdk(binary: Path, sdk: str, protocol: str, compression: str, folder: Path) -> None:
    env = {
        "NODE_PATH": str(NODE_PREFIX / "node_modules"),
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_COMPRESSION": compression,
        "OTEL_LOG_LEVEL": "error",
        # If `run` let this through, no span would arrive.
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "inherited",
    }
    if sdk == "python" and compression == "none":
        # Its gRPC exporter refuses the word.
        env["OTEL_EXPORTER_OTLP_COMPRESSION"] = ""
    if sdk == "python" and protocol == "http/json":
        for signal in ("TRACES", "LOGS", "METRICS"):
            env[f"OTEL_{signal}_EXPORTER"] = "otlp_json_http"
    out = folder / "traces.jsonl"
    stderr = run([binary, "run", "--out", out, "--", *client(sdk, protocol)], env=env).stderr
    complaints = re.findall(r'(?im)^.*(?:traceback|exception|failed to export|"stack").*', stderr)
    expect("the SDK's complaints", complaints, [])
    records = [
        record
        for line in out.read_bytes().splitlines()
        for resource in json.loads(line).get("resourceLogs", [])
        for scope in resource["scopeLogs"]
        for record in scope["logRecords"]
        if record.get("eventName") == "gen_ai.user.message"
    ]
    expect("log records", len(records), 2)
    expect_turns(run([binary, "report", "--json", out]).stdout, turns=1, conversations=1)


def turn_rows(number: int, conversation: str, start: datetime) -> Iterator[dict[str, object]]:
    """A turn as the exporter stores it: every attribute a string."""

    def usage(tokens_in: int, tokens_out: int) -> dict[str, str]:
        return {"usage.input_tokens": str(tokens_in), "usage.output_tokens": str(tokens_out)}

    spans = [
        ("invoke_agent", {"conversation.id": conversation, **usage(300, 50)}),
        ("chat", {"request.model": "gpt-4o", **usage(100, 20)}),
        ("execute_tool", {"tool.name": "weather", "tool.call.id": f"call_{number}"}),
        ("chat", {"request.model": "gpt-4o", **usage(200, 30)}),
    ]
    for index, (operation, attributes) in enumerate(spans):
        time = f"{start + timedelta(seconds=index):%Y-%m-%dT%H:%M:%S}Z"
        attributes["operation.name"] = operation
        yield {
            "Timestamp": time,
            "Duration": 900_000_000 if index else 4_000_000_000,
            "TraceId": f"{number:032x}",
            "SpanId": f"{number:08x}{index:08x}",
            "ParentSpanId": f"{number:08x}{0:08x}" if index else "",
            "SpanName": operation,
            "SpanKind": "Internal",
            "StatusCode": "Unset",
            "ServiceName": "planner",
            "ResourceAttributes": {"service.name": "planner"},
            "SpanAttributes": {f"gen_ai.{key}": value for key, value in attributes.items()},
            "Events.Timestamp": [time],
            "Events.Name": ["started"],
            "Events.Attributes": [{"note": 'a "quoted" word'}],
        }


def query(folder: Path, sql: str, parameters: Mapping[str, str] | None = None) -> str:
    settings = "".join(f"SET param_{key} = '{text}';\n" for key, text in (parameters or {}).items())
    command: list[str | Path] = [VENV / "bin/python", CLIENTS / "query.py", folder / "database"]
    # A server that is not on UTC shows whether a query depends on its time zone.
    return run(command, stdin=settings + sql, env={"TZ": "Asia/Tokyo"}, cwd=folder).stdout


def documented(name: str) -> str:
    """The SQL block of the manual whose first line is the comment `-- NAME`."""
    manual = (ROOT / "docs/clickhouse.md").read_text(encoding="utf-8")
    block = re.search(rf"```sql\n-- {re.escape(name)}\n(.*?)```", manual, re.DOTALL)
    if block is None:
        raise Failure(f"docs/clickhouse.md has no block named {name}")
    return block[1]


def create_fleet(folder: Path, table: str = OTEL_TRACES) -> None:
    rows = [
        json.dumps(row)
        for number, (conversation, start) in enumerate(FLEET, 1)
        for row in turn_rows(number, conversation, datetime.fromisoformat(start))
    ]
    # The first span is stored twice, as after a retried export.
    (folder / "rows.jsonl").write_text("\n".join([rows[0], *rows]), encoding="utf-8")
    insert = "INSERT INTO otel_traces FROM INFILE 'rows.jsonl' FORMAT JSONEachRow"
    query(folder, f"{table}SET date_time_input_format = 'best_effort';\n{insert}")


def check_conversation(binary: Path, folder: Path) -> None:
    create_fleet(folder)
    rows = query(folder, documented("conversation.sql"), {"id": "trip-1"})
    expect("the first start", json.loads(rows.splitlines()[0])["Timestamp"][11:16], "09:00")
    expect_turns(run([binary, "report", "--json", "-"], stdin=rows).stdout, 2, conversations=1)


def check_time_range(binary: Path, folder: Path) -> None:
    create_fleet(folder)
    hour = {"since": "2026-03-01 10:00:00", "until": "2026-03-01 11:00:00"}
    rows = query(folder, documented("range.sql"), hour)
    expect_turns(run([binary, "report", "--json", "-"], stdin=rows).stdout, 3, conversations=2)


def check_parquet(binary: Path, folder: Path) -> None:
    create_fleet(folder)
    day = {"since": "2026-03-01 00:00:00", "until": "2026-03-02 00:00:00"}
    source = folder / "day.jsonl"
    source.write_text(query(folder, documented("range.sql"), day), encoding="utf-8")
    run([binary, "export", source, "--table", "spans", "--out", folder / "spans.parquet"])
    # Loading a file twice must change nothing.
    query(folder, documented("load.sql") * 2)
    unquoted = "SET output_format_json_quote_64bit_integers = 0;\n"
    rows = query(folder, unquoted + documented("totals.sql")).splitlines()
    expected = [
        {
            "conversation": conversation,
            "input": turns * TURN["input_tokens"],
            "output": turns * TURN["output_tokens"],
            "cached": 0,
            "held_input": 0,
            "naive_input": turns * TURN["naive_input_tokens"],
        }
        for conversation, turns in [("trip-2", 3), ("trip-1", 2)]
    ]
    expect("totals", [json.loads(row) for row in rows], expected)


def check_json_columns(binary: Path, folder: Path) -> None:
    create_fleet(folder, OTEL_TRACES.replace(ATTRIBUTES, "JSON"))
    rows = query(folder, "SELECT * FROM otel_traces FORMAT JSONEachRow")
    expect_turns(run([binary, "report", "--json", "-"], stdin=rows).stdout, 5, conversations=2)


def check_mcp(binary: Path, folder: Path) -> None:
    start = datetime.fromisoformat(FLEET[0][1])
    rows = [row for number in range(1, 9) for row in turn_rows(number, f"trip-{number}", start)]
    for row in rows:
        attributes = row["SpanAttributes"]
        if row["SpanName"] == "execute_tool" and isinstance(attributes, dict):
            row["StatusCode"] = "Error"
            attributes["gen_ai.tool.call.arguments"] = '{"city": "Atlantis"}'
    traces = folder / "rows.jsonl"
    traces.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    command: list[str | Path] = [VENV / "bin/python", CLIENTS / "mcp_client.py", binary, traces]
    said = json.loads(run(command, env={"HOME": str(folder)}, cwd=folder).stdout)
    expect("tools", said["tools"], ["outline", "overview", "read", "search", "triage"])
    wanted = {
        "overview": "8 conversations",
        "triage": "weather",
        "read": "Atlantis",
        "search": "trip-8",
        "outline": "weather",
    }
    lacking = [tool for tool, words in wanted.items() if words not in said["answers"][tool]]
    expect("answers that lack their words", lacking, [])


def checks(binary: Path, only: str | None) -> Iterator[tuple[str, Callable[[Path], None]]]:
    if only in (None, "sdks"):
        for sdk in ("python", "node"):
            for protocol in ("http/protobuf", "http/json", "grpc"):
                for compression in ("none", "gzip"):
                    check = partial(check_sdk, binary, sdk, protocol, compression)
                    yield f"{sdk} {protocol} {compression}", check
    if only in (None, "clickhouse"):
        yield "clickhouse conversation", partial(check_conversation, binary)
        yield "clickhouse time range", partial(check_time_range, binary)
        yield "clickhouse parquet", partial(check_parquet, binary)
        yield "clickhouse json columns", partial(check_json_columns, binary)
    if only in (None, "mcp"):
        yield "mcp", partial(check_mcp, binary)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", choices=["sdks", "clickhouse", "mcp"])
    arguments = parser.parse_args()
    install()
    failures = 0
    for name, check in checks(arguments.binary.resolve(), arguments.only):
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(Path(folder))
                print(f"ok    {name}", flush=True)
            except Failure as failure:
                failures += 1
                print(f"FAIL  {name}: {failure}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
