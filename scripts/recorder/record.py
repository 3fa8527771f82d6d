#!/usr/bin/env python3
"""Installs a set-up of setups.toml at its locked versions and records it against the mock model."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import travel
import truth
from expectations import expectation
from fleet.compose import compose
from install import install, versions
from mock.caches import GenerousCache, PrefixCache
from mock.exchange import Json
from mock.model import Model
from session import Failed, Session
from setups import HERE, load_setups

TARGET = HERE.parents[1] / "target"
ISOLATED = HERE.parent / "isolated"


def record_travel(session: Session, folder: Path) -> None:
    setup = session.setup
    model = Model(travel.SCRIPT, GenerousCache(), setup.name)
    spans = session.play(model)
    facts = truth.totals(model.ledger) | provenance(session)
    write_spans(folder / "spans.jsonl.zst", spans)
    write_json(folder / "truth.json", facts | {"requests": truth.requests(model.ledger)})
    write_json(folder / "expect.json", [expectation(facts, setup.limits, spans)])


def record_fleet(session: Session, folder: Path) -> None:
    setup, files = session.setup, {}
    for name, plants in setup.fleet.items():
        seed, file = f"{setup.name}/{name}", f"{name}.jsonl.zst"
        script, planted = compose(seed, setup.model_id, plants)
        model = Model(script, PrefixCache(), seed)
        write_spans(folder / file, session.play(model))
        files[file] = {"totals": truth.totals(model.ledger)} | planted | provenance(session)
    write_json(folder / "truth.json", files)


def provenance(session: Session) -> Json:
    settings = [f"{name}={value}" for name, value in session.setup.env.items()]
    command = " ".join([*settings, "tracetail run", *session.flags(), "--", *session.command()])
    return {"packages": versions(session.setup.environment), "command": command}


def write_spans(path: Path, spans: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["zstd", "-q", "-f", "-15", "--long=23", "-o", path], input=spans.encode(), check=True
    )
    path.chmod(0o644)


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def record(session: Session, out: Path) -> bool:
    setup = session.setup
    try:
        (record_fleet if setup.fleet else record_travel)(session, out / setup.name)
    except (Failed, subprocess.TimeoutExpired) as error:
        print(f"{setup.name}: FAILED: {error}", flush=True)
        return False
    print(f"{setup.name}: recorded in {out / setup.name}", flush=True)
    return True


def main() -> int:
    setups = load_setups()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Set-ups: " + ", ".join(setups))
    parser.add_argument("names", nargs="+", choices=setups, metavar="SETUP")
    parser.add_argument(
        "--tracetail",
        type=Path,
        default=TARGET / "debug/tracetail",
        help="the binary that receives",
    )
    parser.add_argument(
        "--out", type=Path, default=TARGET / "recorded", help="gets a folder for each set-up"
    )
    parser.add_argument(
        "--work", type=Path, default=TARGET / "recorder", help="for installed packages and logs"
    )
    parser.add_argument(
        "--upgrade", action="store_true", help="take the newest versions, and rewrite the lock"
    )
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    work, tracetail = options.work.resolve(), options.tracetail.resolve()
    sessions = [Session(setups[name], work, tracetail) for name in options.names]
    if not options.isolated:
        for folder, environment in {s.installed: s.setup.environment for s in sessions}.items():
            install(environment, folder, options.upgrade)
        # Installing needed the network. The libraries get none.
        os.execv(ISOLATED, [str(ISOLATED), sys.executable, *sys.argv, "--isolated"])
    results = [record(session, options.out) for session in sessions]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
