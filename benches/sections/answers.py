"""The commands that read content back, in loads: on each kind of large input, and on a small one."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from math import ceil
from pathlib import Path

from bench import Bench, Input
from measure import HERE, Job, race, require
from spans import AGENT, CHAT, lines, marked, repeat, span, tool
from tables import cells, ratio, table

LOAD = "load"
GOAL = 4.0
# For these, a load is that of both their inputs.
READS_TWO = {"diff", "check --baseline"}
GOALS = {("content", "triage"): 3.0}
MCP_SESSION: list[dict[str, object]] = [
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "bench", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/call", "params": {"name": "overview", "arguments": {}}},
]


def long_turn(steps: int) -> Iterator[bytes]:
    """One turn whose every request repeats the history."""

    def message(role: str, **part: object) -> str:
        return json.dumps({"role": role, "parts": [part]})

    history = [message("user", type="text", content="Fix the bug.")]
    for step in range(steps):
        arguments, result = {"q": f"step {step}"}, f"result {step} " + "word " * 30
        asks = message(
            "assistant", type="tool_call", id=f"c{step}", name="run_sql", arguments=arguments
        )
        said = {
            "gen_ai.input.messages": f"[{','.join(history)}]",
            "gen_ai.output.messages": f"[{asks}]",
        }
        done = {
            "gen_ai.tool.call.arguments": json.dumps(arguments),
            "gen_ai.tool.call.result": result,
        }
        start = 10 * step
        request = span(2 * step + 2, 1, (start, start + 4), CHAT | said)
        yield from lines(
            [request, span(2 * step + 3, 1, (start + 5, start + 9), tool(step) | done)]
        )
        history += [
            asks,
            message("tool", type="tool_call_response", id=f"c{step}", response=result),
        ]
    yield from lines([span(1, 0, (0, 10 * steps), AGENT)])


def recordings(bench: Bench) -> Input:
    """All the real recordings in one file, again and again with fresh ids."""
    paths = sorted(bench.corpus.glob("*/spans.jsonl"))
    templates = [record for path in paths for record in marked(path)]
    copies = bench.scaled(ceil(600e6 / sum(map(len, templates))))
    return Input(bench.cached(f"recordings-{copies}.jsonl", partial(repeat, templates, copies)), {})


def a_request(bench: Bench, path: Path) -> str:
    """The last request of the newest conversation that has one, as `TRACE/SPAN`."""
    found: list[str] = []

    def note(printed: bytes) -> None:
        document = json.loads(printed)
        traces = {turn["number"]: turn["trace_id"] for turn in document["turns"]}
        requests = [step for step in document["steps"] if step["type"] == "request"]
        found.extend(f"{traces[step['turn']]}/{step['span_id']}" for step in requests)

    Job([bench.binary, "show", "latest", path, "--json", "--no-content"], note).run()
    return found[-1] if found else ""


def jobs(bench: Bench, source: Input, has_content: bool) -> dict[str, Job]:
    path, page, rows = source.path, bench.scratch / "page.html", bench.scratch / "rows.jsonl"
    requests = (json.dumps({"jsonrpc": "2.0", **each}).encode() + b"\n" for each in MCP_SESSION)

    def job(*arguments: str | Path, output: Path | None = None) -> Job:
        return Job([bench.binary, *arguments], statuses=(0, 1), outputs=[output] if output else [])

    def has_answer(printed: bytes) -> None:
        require(b'"id":2' in printed, "the MCP server did not answer")

    found = {
        LOAD: bench.report(source),
        "triage": job("triage", path, "--json"),
        "report --by model": job("report", path, "--by", "model"),
        "report --by an attribute": job("report", path, "--by", "user.id"),
        "show": job("show", "latest", path),
        "show --outline": job("show", "latest", path, "--outline"),
        "show --json": job("show", "latest", path, "--json"),
        "show --out HTML": job("show", "latest", path, "--out", page, output=page),
        "export --content": job("export", path, "--content", "--out", rows, output=rows),
        "diff": job("diff", path, path),
        "check --never": job("check", path, "--never", "tool=run_sql"),
        "check --before": job("check", path, "--before", "tool=search", "tool=run_sql"),
        "check --baseline": job("check", path, "--baseline", path, "--max-increase", "cost=20%"),
        "mcp overview": Job(
            [bench.binary, "mcp", path], has_answer, bench.cached("mcp.jsonl", lambda: requests)
        ),
    }
    if has_content and (request := a_request(bench, path)):
        found["show --request"] = job("show", request, path, "--request")
    return found


def run(bench: Bench) -> None:
    steps = bench.scaled(1500, least=10)
    turn = bench.cached(f"long-turn-{steps}.jsonl", partial(long_turn, steps))
    inputs = {
        "small": bench.workload(50, "--turns=1", "--content"),
        "lean": bench.lean(),
        "content": bench.content(),
        "long turn": Input(turn, {"llm_calls": steps}),
        "recordings": recordings(bench),
    }
    costs = {
        name: race(jobs(bench, source, name not in ("lean", "recordings")), rounds=2)
        for name, source in inputs.items()
    }

    def cell(name: str, command: str) -> str:
        if command not in costs[name]:
            return ""
        cost, load = costs[name][command], costs[name][LOAD]
        if command == LOAD or name == "small":
            return ", ".join(cells(cost))
        files = 2 if command in READS_TWO else 1
        loads = ratio(cost.seconds / (files * load.seconds), GOALS.get((name, command), GOAL))
        return f"{loads}, {cells(cost)[1]}"

    header = [
        "command",
        *(f"{name}, {source.megabytes:,.0f} MB" for name, source in inputs.items()),
    ]
    rows = [[command, *(cell(name, command) for name in inputs)] for command in costs["small"]]
    table("Answers, in loads", header, rows)

    peer = Job([sys.executable, HERE / "baseline.py", "clickhouse", inputs["recordings"].path])
    own, clickhouse = race({"": bench.report(inputs["recordings"]), "peer": peer}, 5).values()
    print(f"\nThe recordings load at {ratio(clickhouse.seconds / own.seconds)} ClickHouse's speed.")
