"""The explorer in a pseudo-terminal.

The screen model knows only what ratatui writes: cursor moves, styles and text. A full emulator in
Python takes longer over a frame than the explorer does, on the same cores.
"""

import fcntl
import os
import re
import select
import struct
import termios
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Self, TypeVar
from unicodedata import east_asian_width

from measure import Command, Cost, Failure, Process, require

T = TypeVar("T")

ROWS, COLUMNS = 45, 180
ESCAPE = "\x1b"
KEY_AIM = 0.016
PATIENCE = 60.0
QUIET = 0.5
# Longer than the explorer's rest between two frames of arriving data.
PAUSE = 0.06
FRAME = re.compile(rb".*?\x1b\[\?25(?:l|h\x1b\[\d+;\d+H)", re.DOTALL)
MOVE = re.compile(r"\x1b\[(\d+);(\d+)H")
STYLE = re.compile(r"\x1b\[[\d;:?]*[A-GI-Za-z]")


@cache
def cells_of(character: str) -> tuple[str, ...]:
    return (character, "") if east_asian_width(character) in "WF" else (character,)


class Explorer:
    """Each time is that at which a frame's last byte was read, before any work on it."""

    def __init__(self, command: Command) -> None:
        self.terminal, far_end = os.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.process = Process(command, far_end, far_end, far_end)
        os.close(far_end)
        self.grid = [[" "] * COLUMNS for _ in range(ROWS)]
        self.rows = [""] * ROWS
        self.pending = b""
        self.bytes_read = 0
        self.read_at = self.status_changed_at = self.body_changed_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.close()
        os.close(self.terminal)

    def frames(self, seconds: float) -> Iterator[float]:
        deadline = time.monotonic() + seconds
        while True:
            while b"\x1b[?25" in self.pending and (frame := FRAME.match(self.pending)):
                self.pending = self.pending[frame.end() :]
                self.paint(frame[0].decode())
                yield self.read_at
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([self.terminal], [], [], left)[0]:
                return
            try:
                data = os.read(self.terminal, 1 << 16)
            except OSError:
                raise Failure(f"the explorer ended: {self.pending[-500:]!r}") from None
            self.read_at = time.monotonic()
            self.pending += data
            self.bytes_read += len(data)

    def paint(self, frame: str) -> None:
        before, parts = self.rows, MOVE.split(STYLE.sub("", frame))
        for row, column, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            cells, at = [cell for each in text for cell in cells_of(each)], int(column) - 1
            self.grid[int(row) - 1][at : at + len(cells)] = cells
        self.rows = ["".join(row) for row in self.grid]
        if self.rows[0] != before[0]:
            self.status_changed_at = self.read_at
        if self.rows[1:-1] != before[1:-1]:
            self.body_changed_at = self.read_at

    def until(self, is_done: Callable[[], object]) -> float:
        if is_done():
            return self.read_at
        for at in self.frames(PATIENCE):
            if is_done():
                return at
        raise Failure("\n".join(["the explorer stayed at:", *self.rows]))

    def shows(self, pattern: str, rows: slice = slice(None)) -> float:
        return self.until(lambda: re.search(pattern, "\n".join(self.rows[rows])))

    def status(self, pattern: str) -> float:
        return self.shows(pattern, slice(1))

    def counts(self, conversations: int) -> float:
        return self.status(f" {conversations:,} conversation")

    def load(self) -> tuple[float, float]:
        """Seconds from the start to the first frame, and to the end of loading."""
        first, loaded = self.status("loading|following"), self.status("following")
        return first - self.process.began, loaded - self.process.began

    def rest(self, seconds: float = PAUSE) -> None:
        for _ in self.frames(seconds):
            pass

    def settle(self) -> None:
        """Pages are made in the background with no sign on screen, so wait for the CPU to rest."""
        used, deadline = -1.0, time.monotonic() + PATIENCE
        while used != (used := self.process.cpu_seconds()):
            require(time.monotonic() < deadline, "the explorer never came to rest")
            self.rest(0.15)

    def send(self, keys: str) -> float:
        sent = time.monotonic()
        os.write(self.terminal, keys.encode())
        return sent

    def press(self, keys: str, rows: slice = slice(None)) -> float:
        """Seconds until these rows change."""
        before, sent = self.rows[rows], self.send(keys)
        return self.until(lambda: self.rows[rows] != before) - sent

    def probe(self) -> list[float]:
        """Open and close a prompt, which only keys do, whatever else is being drawn."""

        def has_prompt() -> bool:
            return self.rows[-1].startswith(" turn ")

        sent = self.send(":")
        opening = self.until(has_prompt) - sent
        sent = self.send(ESCAPE)
        return [opening, self.until(lambda: not has_prompt()) - sent]

    def during(self, work: Callable[[], T]) -> tuple[T, list[float]]:
        """What a second process returns, and key to frame while it ran."""
        keys: list[float] = []
        with ProcessPoolExecutor(1) as pool:
            future = pool.submit(work)
            while not (keys and future.done()):
                self.rest()
                keys += self.probe()
            return future.result(), keys

    def catch_up(self, conversations: int, since: float) -> float:
        """Seconds from a feed's end until the status line has all of it."""
        self.counts(conversations)
        # Not until it is at rest: triage may go on past the grace, whose end changes the line too.
        while time.monotonic() < self.status_changed_at + QUIET:
            self.rest()
        return max(0, self.status_changed_at - since)

    def quit(self) -> Cost:
        self.send("q")
        status, cost = self.process.wait()
        require(status == 0, f"the explorer's exit status was {status}")
        return cost
