"""The same spans in every format, and real recordings multiplied."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from math import ceil
from pathlib import Path

from bench import Bench, Input
from encode import FORMATS, compact
from measure import race
from spans import lines, marked, parse
from tables import cells, ratio, table

PLAIN = "OTLP lines"
HEADER = ["input", "size", "time", "peak memory", "MB/s"]


def compressed(program: str, path: Path) -> Iterator[bytes]:
    yield subprocess.check_output([program, "-3", "-c", path])


def scattered(path: Path) -> Iterator[bytes]:
    """The order of the Collector's ClickHouse table, in which no trace lies together."""
    with path.open("rb") as records:
        spans = sorted((span["name"], compact(span)) for span in parse(records))
    return lines(text for _, text in spans)


def measure(bench: Bench, inputs: dict[str, Input]) -> dict[str, tuple[float, list[str]]]:
    """Each input's seconds, and its cells."""
    rows = {}
    for name, cost in race({name: bench.report(each) for name, each in inputs.items()}).items():
        size = inputs[name].megabytes
        row = [name, f"{size:,.1f} MB", *cells(cost), f"{size / cost.seconds:,.0f}"]
        rows[name] = cost.seconds, row
    return rows


def formats(bench: Bench) -> None:
    sample = bench.sample()
    copies = ceil(bench.scaled(200_000) / sample.truth["spans"])
    plain, spans = bench.repeated("sample", sample, copies), list(parse(marked(sample.path)))
    makers = {name: partial(form.write, spans, copies) for name, form in FORMATS.items()}
    makers["OTLP lines sorted by span name"] = partial(scattered, plain.path)
    for program in filter(shutil.which, ["gzip", "zstd"]):
        makers[program] = partial(compressed, program, plain.path)
    inputs = {PLAIN: plain}
    for name, make in makers.items():
        inputs[name] = Input(bench.cached(f"format-{name.replace(' ', '-')}", make), plain.truth)
    results = measure(bench, inputs)
    rows = [[*row, ratio(seconds / results[PLAIN][0])] for seconds, row in results.values()]
    table(f"Formats: {plain.spans} spans", [*HEADER, f"time to {PLAIN}"], rows)


def recordings(bench: Bench) -> None:
    inputs = {}
    for path in sorted(bench.corpus.glob("*/spans.jsonl")):
        cases = json.loads(path.with_name("expect.json").read_text())
        source = Input(path, next(case["totals"] for case in cases if "args" not in case))
        copies = max(2, bench.scaled(ceil(40 / source.megabytes)))
        inputs[path.parent.name] = bench.repeated(path.parent.name, source, copies)
    if inputs:
        table("Recordings", HEADER, [row for _, row in measure(bench, inputs).values()])
    else:
        print(f"\nRecordings are skipped: there are none in {bench.corpus}.")


def run(bench: Bench) -> None:
    formats(bench)
    recordings(bench)
