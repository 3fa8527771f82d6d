#!/usr/bin/env python3
"""Measure tracetail beside its peers and its goals, and print Markdown tables.

Needs Linux, Python 3.14 or later and `pip install chdb duckdb`. Inputs are kept between runs; delete the
work folder after changing a generator. The exit status is 1 if a result was wrong.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import Bench
from measure import HERE, Failure
from sections import (
    agents,
    answers,
    commands,
    explorer,
    following,
    formats,
    load,
    receiver,
    scaling,
)

ROOT = HERE.parent
DEFAULT = {
    "load": load.run,
    "commands": commands.run,
    "answers": answers.run,
    "formats": formats.run,
    "scaling": scaling.run,
    "explorer": explorer.run,
    "receiver": receiver.run,
    "following": following.run,
    "agents": agents.run,
}
SECTIONS = DEFAULT | {"huge": scaling.huge}


def build() -> Path:
    """Cargo says where the binary is, since its target folder can be anywhere."""
    command = ["cargo", "build", "--release", "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return next(Path(each["executable"]) for each in messages if each.get("executable"))


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, {platform.system()} {platform.release()}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(DEFAULT)}; huge only if named")
    add("--binary", type=Path, help="measure this, and build nothing")
    add("--scale", type=float, default=1.0, help="multiply sizes; the goals are set for 1")
    add("--seed", type=int, default=1)
    add("--work", type=Path, default=ROOT / "target/bench", help="where inputs are kept")
    add("--corpus", type=Path, default=ROOT / "tests/data/corpus", help="real recordings")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")

    binary = (args.binary or build()).resolve()
    work = args.work.resolve() / f"seed-{args.seed}-scale-{args.scale:g}"
    work.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([binary, "--version"], text=True).strip()
    print(f"# {version}\n\n{hardware()}. Seed {args.seed}, scale {args.scale:g}.")
    status = 0
    for name in args.sections or DEFAULT:
        began = time.monotonic()
        with TemporaryDirectory(dir=work) as scratch:
            bench = Bench(binary, args.scale, args.seed, work, Path(scratch), args.corpus)
            try:
                SECTIONS[name](bench)
            except Failure as failure:
                print(f"\n## {name}: FAILED\n\n```\n{failure}\n```", flush=True)
                status = 1
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
