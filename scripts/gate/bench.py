"""What every check needs: the two programs and a scratch folder."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .collector import Json, Mismatch


@dataclass(frozen=True)
class Bench:
    tracetail: Path
    collector: Path
    folder: Path

    def run(self, *words: str | Path) -> str:
        command, env = [self.tracetail, *words], {"HOME": str(self.folder)}
        done = subprocess.run(
            command, cwd=self.folder, env=env, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Mismatch(
                f"tracetail {words[0]} ended with {done.returncode}: {done.stderr[:1000]}"
            )
        return done.stdout

    def totals(self, *paths: Path) -> Json:
        return dict(json.loads(self.run("report", "--json", *paths))["totals"])
