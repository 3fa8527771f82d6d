"""The bill from Claude Code's own logs, beside ccusage, which only adds up their tokens."""

import json
import math
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

from bench import Bench
from measure import HERE, Failure, Job, agree, race, require
from tables import cells, ratio, table, verdict

CCUSAGE = "ccusage@20.0.24"


def home_with_logs(bench: Bench) -> Path:
    home = bench.work / "agent-home"
    if not (home / ".claude/truth.json").exists():
        print(f"making {home.name}", file=sys.stderr)
        shutil.rmtree(home, ignore_errors=True)
        options = [f"--megabytes={bench.scaled(500)}", f"--seed={bench.seed}"]
        generator = HERE / "agent_logs.py"
        subprocess.run([sys.executable, generator, home / ".claude", *options], check=True)
    return home


def install_ccusage(bench: Bench) -> Path:
    """Its native program, so that the start of Node.js is not held against it."""
    folder = bench.work / CCUSAGE
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, CCUSAGE], check=True)
    for program in folder.glob("node_modules/@ccusage/*/bin/ccusage"):
        program.chmod(0o755)
        return program
    raise Failure(f"{CCUSAGE} has no program for this machine")


def is_the_bill(truth: dict[str, Any], printed: bytes) -> None:
    found, billed = json.loads(printed)["totals"], truth["totals"]
    inputs = ("input", "cache_read", "cache_write_5m", "cache_write_1h")
    wanted = {
        "input_tokens": sum(billed[kind] for kind in inputs),
        "cached_tokens": billed["cache_read"],
        "output_tokens": billed["output"],
        "tool_calls": truth["counts"]["tool_calls"],
        "conversations": truth["counts"]["sessions"],
    }
    agree(found, wanted)
    cost = billed["nano_usd"] / 1e9
    is_exact = math.isclose(found["cost_usd"], cost, abs_tol=0.005)
    require(is_exact, f"cost_usd is {found['cost_usd']}, not {cost}")


def run(bench: Bench) -> None:
    home = home_with_logs(bench)
    truth = json.loads((home / ".claude/truth.json").read_text())
    # With no other variable, neither program can find the logs of whoever runs this.
    at_home = ["/usr/bin/env", "-i", f"HOME={home}"]
    report = ["report", "--agents", "--json", "--totals"]
    jobs = {
        "tracetail": Job([*at_home, bench.binary, *report], partial(is_the_bill, truth)),
        "ccusage": Job([*at_home, install_ccusage(bench), "claude", "daily", "--offline"]),
    }
    own, peer = race(jobs, 5).values()
    speed = peer.seconds / own.seconds
    row = [
        f"{truth['counts']['files']:,} files, {truth['counts']['bytes'] / 1e6:,.0f} MB",
        *(", ".join(cells(cost)) for cost in (own, peer)),
        verdict(ratio(speed), "≥ 2×", speed >= 2),
        ratio(own.megabytes / peer.megabytes, 1),
    ]
    header = ["input", "tracetail", CCUSAGE.replace("@", " "), "speed", "memory"]
    table("Coding agents: `report --agents --json --totals`", header, [row])
