"""Every headless command: on the lean file against the totals, on a tiny one against start-up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from bench import Bench, Input
from encode import compact
from measure import Job, agree, race, require, totals_are
from spans import AGENT, CHAT, CONVERSATION, OPERATION, attributes_of, lines, parse, span
from tables import cells, duration, ratio, table

TOTALS = "report --json --totals"
NOWHERE = "xylophone"
GOALS = {"check": 1.2, "split": 3.0}
UNPRICED = {"check", "split"}


def event_log(path: Path) -> Iterator[bytes]:
    """The log of a runtime that did just what the spans say."""
    turns: dict[object, dict[str, int]] = defaultdict(dict)
    attempts: Counter[object] = Counter()
    with path.open("rb") as records:
        for each in parse(records):
            own = attributes_of(each)
            if CONVERSATION not in own:
                continue
            events: list[dict[str, object]] = []
            known = turns[own[CONVERSATION]]
            if each["traceId"] not in known:
                known[each["traceId"]] = len(known)
                events.append({"event": "turn"})
            if own[OPERATION] == "chat":
                usage = {k: own[f"gen_ai.usage.{k}"] for k in ("input_tokens", "output_tokens")}
                response = own["gen_ai.response.id"]
                events.append({"event": "llm_call", "response_id": response, **usage})
            elif own[OPERATION] == "execute_tool":
                call, tool = own["gen_ai.tool.call.id"], own["gen_ai.tool.name"]
                attempts[call] += 1
                events.append(
                    {"event": "tool_call", "call_id": call, "tool": tool, "attempt": attempts[call]}
                )
            place = {
                "time_unix_nano": int(each["startTimeUnixNano"]),
                "conversation_id": own[CONVERSATION],
                "turn_index": known[each["traceId"]],
            }
            yield from (f"{compact(place | event)}\n".encode() for event in events)


def split(bench: Bench, source: Input) -> Job:
    accepted, dead, truth = bench.scratch / "accepted", bench.scratch / "dead", source.truth

    def check(_: bytes) -> None:
        kept = truth["spans"] - truth["quarantined"]
        sums = {"spans": kept, "naive_input_tokens": truth["input_tokens"]}
        bench.report(Input(accepted, sums)).run()
        if truth["quarantined"]:
            bench.report(Input(dead, {"spans": truth["quarantined"]})).run()

    outputs = [f"--accepted={accepted}", f"--dead-letter={dead}"]
    return Job([bench.binary, "split", source.path, *outputs], check, outputs=[accepted, dead])


def check_export(path: Path, rows: int, _: bytes) -> None:
    import duckdb

    with duckdb.connect() as database:
        [(found,)] = database.execute("SELECT count(*) FROM query_table(?)", [str(path)]).fetchall()
    agree({"rows": found}, {"rows": rows})


def jobs(bench: Bench, source: Input) -> dict[str, Job]:
    path, truth = source.path, source.truth
    log = bench.cached(f"{path.stem}.events.jsonl", partial(event_log, path))

    def job(*arguments: str | Path) -> Job:
        return Job([bench.binary, *arguments])

    def has_no_drift(printed: bytes) -> None:
        require(b"runtime-drift" not in printed, "a matching log is said to drift")

    findings = replace(job("check", path), statuses=(1,) if truth["quarantined"] else (0, 1))
    replace(
        findings, command=[*findings.command, "--json", "--events", log], check=has_no_drift
    ).run()
    found = {
        TOTALS: bench.report(source),
        "report": job("report", path),
        "report --json": replace(job("report", "--json", path), check=totals_are(truth)),
        "check": findings,
        "show": job("show", "latest", path),
        "split": split(bench, source),
        "diff, two runs": job("diff", path, path),
        "diff, two conversations": job("diff", "conv-0000000", "latest", path),
        "--events": bench.report(source, "--events", log),
        "--where, a field": bench.report(Input(path, {}), "--where", "tool:run_sql failed"),
        "--where, absent text": absent_text(bench, source),
        "standard input": replace(bench.report(Input(Path("-"), truth)), piped=path),
    }
    rows = {"spans": truth["spans"], "calls": truth["tool_calls"], "turns": truth["turns"]}
    for name, form in product(rows, ["csv", "jsonl", "parquet"]):
        out = bench.scratch / f"export.{form}"
        export = job("export", path, "--table", name, "--out", out)
        found[f"export {name}, {form}"] = replace(
            export, check=partial(check_export, out, rows[name]), outputs=[out]
        )
    return found


def absent_text(bench: Bench, source: Input) -> Job:
    return bench.report(Input(source.path, {"conversations": 0}), "--where", NOWHERE)


def start_up(bench: Bench) -> dict[str, Job]:
    """The price table is loaded for the first model request, so two lone spans show its cost."""
    found = {"version": Job([bench.binary, "--version"])}
    for name, attributes in {"priced": CHAT, "unpriced": AGENT}.items():
        path = bench.cached(f"{name}.jsonl", partial(lines, [span(1, 0, (0, 1), attributes)]))
        found[name] = bench.report(Input(path, {"spans": 1}))
    return found


def run(bench: Bench) -> None:
    lean, tiny, content = bench.lean(), bench.workload(50, "--turns=1"), bench.content()
    large = race(jobs(bench, lean), rounds=2)
    small = {
        name: cost.seconds for name, cost in race(start_up(bench) | jobs(bench, tiny), 7).items()
    }
    start, prices = small["version"], max(0, small["priced"] - small["unpriced"])
    header = ["command", f"{lean.spans} spans", "peak memory", "to the totals"]
    header += [f"{tiny.spans} spans", "to `--version`", "to its allowance"]
    rows = [
        [
            name,
            *cells(cost),
            ratio(cost.seconds / large[TOTALS].seconds, GOALS.get(name)),
            duration(small[name]),
            ratio(small[name] / start),
            ratio(small[name] / (3 * start + (0 if name in UNPRICED else prices)), 1),
        ]
        for name, cost in large.items()
    ]
    table("Commands", header, rows)
    print(
        f"\nThe allowance is 3× `--version` ({duration(start)}), plus the price table's load "
        f"({duration(prices)}) where a cost is printed."
    )

    load, search = race({"": bench.report(content), "text": absent_text(bench, content)}).values()
    row = ["--where, absent text", *cells(search), ratio(search.seconds / load.seconds)]
    table("Commands on content", ["command", f"{content.spans} spans", *header[2:4]], [row])
