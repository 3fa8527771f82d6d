"""Time and peak memory of other programs."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path]
Totals = dict[str, int]
Stream = int | IO[bytes]


class Failure(Exception):
    """A wrong result, or a program that failed: its timing would mean nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


class Process:
    """A command under launch.py."""

    def __init__(self, command: Command, stdin: Stream, stdout: Stream, stderr: Stream) -> None:
        reader, writer = os.pipe()
        self.launcher = subprocess.Popen(
            [sys.executable, "-I", "-S", HERE / "launch.py", str(writer), *command],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=[writer],
            start_new_session=True,
            env={key: value for key, value in os.environ.items() if "TRACETAIL" not in key},
        )
        os.close(writer)
        self.notes = os.fdopen(reader)
        pid, began = self.notes.readline().split()
        self.pid, self.began = int(pid), float(began)

    def wait(self) -> tuple[int, Cost]:
        status, seconds, kibibytes = self.notes.readline().split()
        self.launcher.wait()
        return int(status), Cost(float(seconds), int(kibibytes) * 1024 / 1e6)

    def close(self) -> None:
        if self.launcher.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            self.launcher.wait()
        self.notes.close()

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Job:
    """A command, and a check of what it printed or wrote."""

    command: Command
    check: Callable[[bytes], object] = lambda _: None
    piped: Path | None = None
    statuses: tuple[int, ...] = (0,)
    outputs: Sequence[Path] = ()

    def run(self, checked: bool = True) -> Cost:
        # Replacing a large file would time the file system.
        for output in self.outputs:
            output.unlink(missing_ok=True)
        with (
            TemporaryFile() as out,
            TemporaryFile() as errors,
            subprocess.Popen(["cat", self.piped or os.devnull], stdout=subprocess.PIPE) as cat,
        ):
            assert cat.stdout
            if not self.piped:
                cat.wait()
            process = Process(self.command, cat.stdout, out, errors)
            try:
                status, cost = process.wait()
            finally:
                process.close()
            out.seek(0)
            errors.seek(0)
            try:
                require(status in self.statuses, f"exit {status}: {errors.read(2000).decode()}")
                if checked:
                    self.check(out.read())
            except Failure as failure:
                raise Failure(f"{' '.join(map(str, self.command))}: {failure}") from None
        return cost


def best(costs: Sequence[Cost]) -> Cost:
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


def race(jobs: Mapping[str, Job], rounds: int = 3) -> dict[str, Cost]:
    """The jobs take turns, so that a slow spell of the machine falls on all of them."""
    runs = [{name: job.run(turn == 0) for name, job in jobs.items()} for turn in range(rounds)]
    return {name: best([run[name] for run in runs]) for name in jobs}


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def agree(found: Totals, truth: Totals) -> None:
    wrong = [f"{key} is {found[key]}, not {n}" for key, n in truth.items() if found[key] != n]
    require(not wrong, "; ".join(wrong))


def totals_are(truth: Totals) -> Callable[[bytes], None]:
    return lambda printed: agree(json.loads(printed)["totals"], truth)
