"""Full classification beside the naive token sum of the fastest and of the leanest peer."""

import sys
from importlib.metadata import version

from bench import Bench, Input
from measure import HERE, Job, race, require
from tables import cells, ratio, table, verdict


def peer(engine: str, source: Input) -> Job:
    """The peers group by conversation id, which the spans with held tokens lack."""
    tokens = source.truth["naive_input_tokens"] - source.truth["held_input_tokens"]
    answer = f"{source.truth['conversations']},{tokens}".encode()
    return Job(
        [sys.executable, HERE / "baseline.py", engine, source.path],
        lambda printed: require(printed.strip() == answer, f"{printed!r} is not {answer!r}"),
    )


def run(bench: Bench) -> None:
    rows = []
    for name, source in {"lean": bench.lean(), "content": bench.content()}.items():
        peers = {engine: peer(engine, source) for engine in ("clickhouse", "duckdb")}
        own, clickhouse, duckdb = race({"tracetail": bench.report(source), **peers}, 5).values()
        speed = clickhouse.seconds / own.seconds
        rows.append(
            [
                f"{name}: {source.spans} spans, {source.megabytes:,.0f} MB",
                *(", ".join(cells(cost)) for cost in (own, clickhouse, duckdb)),
                verdict(ratio(speed), "≥ 2×", speed >= 2),
                ratio(own.megabytes / duckdb.megabytes, 0.5),
            ]
        )
    names = [f"ClickHouse (chdb {version('chdb')})", f"DuckDB {version('duckdb')}"]
    header = ["input", "tracetail", *names, "speed to ClickHouse", "memory to DuckDB"]
    table("Load: `report --json --totals`", header, rows)
