"""The explorer must lose nothing while the real file exporter rotates under it."""

import os
import select
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyte

from .bench import Bench
from .collector import PATIENCE_SECONDS, Mismatch, plain_config, running, send_json
from .exporter import ROTATION
from .inputs import workload

ROWS, COLUMNS = 30, 200


@contextmanager
def exploring(bench: Bench, path: Path) -> Iterator[Callable[[str], None]]:
    """Gives a function that waits until the screen shows a text."""
    terminal, far_end = os.openpty()
    termios.tcsetwinsize(far_end, (ROWS, COLUMNS))
    screen = pyte.Screen(COLUMNS, ROWS)
    stream, env = pyte.ByteStream(screen), {"HOME": str(bench.folder), "TERM": "xterm"}
    explorer = subprocess.Popen(
        ["setsid", "--ctty", bench.tracetail, path],
        stdin=far_end,
        stdout=far_end,
        stderr=far_end,
        env=env,
    )

    def wait_for(text: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not any(text in row for row in screen.display):
            if time.monotonic() > deadline or explorer.poll() is not None:
                raise Mismatch(
                    f"no `{text}` on the screen of {path.name}: {screen.display[0].strip()}"
                )
            if select.select([terminal], [], [], 0.2)[0]:
                stream.feed(os.read(terminal, 1 << 16))

    try:
        yield wait_for
    finally:
        explorer.kill()
        explorer.wait()
        os.close(terminal)
        os.close(far_end)


def follow_rotation(bench: Bench, spans: int) -> str:
    # With one turn in each, a lost batch is lost conversations, which the screen counts exactly.
    source, out = bench.folder / "workload.jsonl", bench.folder / "out"
    requests = workload(source, spans, "--turns", "1")
    conversations, live = bench.totals(source)["conversations"], out / "live/spans.jsonl"
    with running(bench.collector, plain_config({str(live): ROTATION}), out):
        send_json(requests[:1])
        with exploring(bench, live) as on_file, exploring(bench, live.parent) as on_folder:
            for wait_for in (on_file, on_folder):
                wait_for("following")
            send_json(requests[1:])
            for wait_for in (on_file, on_folder):
                wait_for(f" {conversations:,} conversations")
    rotations = len(list(live.parent.iterdir())) - 1
    return f"{conversations:,} conversations over {rotations} rotations, as a file and as a folder"
