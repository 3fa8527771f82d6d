"""What the sections share: the binary, and inputs that are made once and kept."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from measure import HERE, Job, Totals, totals_are
from spans import marked, repeat


@dataclass(frozen=True)
class Input:
    path: Path
    truth: Totals

    @property
    def megabytes(self) -> float:
        return self.path.stat().st_size / 1e6

    @property
    def spans(self) -> str:
        return f"{self.truth['spans']:,}"


def times(truth: Totals, copies: int) -> Totals:
    return {key: value * copies for key, value in truth.items()}


@dataclass(frozen=True)
class Bench:
    binary: Path
    scale: float
    seed: int
    work: Path
    scratch: Path
    corpus: Path

    def scaled(self, number: int, least: int = 1) -> int:
        return max(least, round(number * self.scale))

    def cached(self, name: str, make: Callable[[], Iterable[bytes]]) -> Path:
        """The file gets its name only when whole, so an interrupted run leaves no short input."""
        path, partial = self.work / name, self.scratch / "partial"
        if not path.exists():
            print(f"making {name}", file=sys.stderr)
            with partial.open("wb") as out:
                out.writelines(make())
            partial.replace(path)
        return path

    def workload(self, spans: int, *options: str) -> Input:
        path = self.work / f"workload-{spans}{''.join(options)}.jsonl"
        truth = Path(f"{path}.truth.json")
        if not (path.exists() and truth.exists()):
            print(f"making {path.name}", file=sys.stderr)
            arguments = [f"--spans={spans}", f"--seed={self.seed}", *options]
            subprocess.run([sys.executable, HERE / "workload.py", path, *arguments], check=True)
        return Input(path, json.loads(truth.read_text()))

    def lean(self) -> Input:
        return self.workload(self.scaled(1_000_000))

    def content(self) -> Input:
        return self.workload(self.scaled(300_000), "--content")

    def conversation(self, turns: int, *options: str) -> Input:
        return self.workload(1, f"--turns={turns}", *options)

    def sample(self) -> Input:
        """Whole conversations to repeat, where making every span anew would be too slow."""
        return self.workload(self.scaled(10_000, least=500))

    def repeated(self, name: str, source: Input, copies: int) -> Input:
        path = self.cached(f"{name}-{copies}.jsonl", lambda: repeat(marked(source.path), copies))
        return Input(path, times(source.truth, copies))

    def report(self, source: Input, *options: str | Path) -> Job:
        command: list[str | Path] = [self.binary, "report", "--json", "--totals", source.path]
        return Job([*command, *options], totals_are(source.truth))
