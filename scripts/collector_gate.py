#!/usr/bin/env python3
"""Try the configuration of `tracetail collector-config` on a real OpenTelemetry Collector.

    collector=$(scripts/build-collector)
    scripts/isolated scripts/collector_gate.py target/debug/tracetail "$collector"

It needs zstd, and Python's grpcio and pyte. The configuration runs as it is printed, on its own
ports, which `scripts/isolated` keeps apart from the machine's.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from gate import exporter, follower, inputs, throughput, verdicts
from gate.bench import Bench
from gate.collector import Mismatch

type Check = Callable[[Bench], str]
PROFILES = {
    "default": [],
    "strict": ["--profile", "strict"],
    "chosen keys": ["--conversation-key", "gen_ai.tool.name", "--ordinal-key", 'a"$b${env:C}\\'],
}


def on_workload(bench: Bench, spans: int, flags: list[str]) -> str:
    return verdicts.compare(bench, inputs.workload(bench.folder / "workload.jsonl", spans), flags)


def checks(spans: int) -> Iterator[tuple[str, Check]]:
    recorded = inputs.recordings()
    varied = inputs.variants(recorded)
    for profile, flags in PROFILES.items():
        yield f"recordings, {profile}", partial(verdicts.compare, requests=recorded, flags=flags)
        yield f"variants, {profile}", partial(verdicts.compare, requests=varied, flags=flags)
        yield f"workload, {profile}", partial(on_workload, spans=spans, flags=flags)
    yield "large message", exporter.take_large_message
    yield "file exporter", partial(exporter.read_back, spans=spans)
    yield "rotation", partial(follower.follow_rotation, spans=spans)
    yield "throughput", partial(throughput.measure, spans=spans)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tracetail", type=Path)
    parser.add_argument("collector", type=Path)
    parser.add_argument("--spans", type=int, default=30_000, help="the size of the workload")
    parser.add_argument("--only", default="", help="run the checks whose names hold this text")
    options = parser.parse_args()
    passed = failed = 0
    for name, check in checks(options.spans):
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(options.tracetail.resolve(), options.collector.resolve(), Path(folder))
            try:
                print(f"ok      {name}: {check(bench)}", flush=True)
                passed += 1
            except Mismatch as error:
                print(f"FAILED  {name}: {error}", flush=True)
                failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
