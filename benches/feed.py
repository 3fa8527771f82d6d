"""Spans at a steady rate, to a file or to the receiver."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from math import ceil
from pathlib import Path

from bench import Input, times
from measure import Totals, require
from spans import fresh

LOOPBACK = "127.0.0.1"
CONNECTIONS = 4


@dataclass(frozen=True)
class Feed:
    """Copies of a sample, already in marked pieces. Senders return their start and end."""

    sample: Input
    pieces: list[bytes]
    rate: int
    seconds: int

    @property
    def copies(self) -> int:
        return ceil(self.rate * self.seconds / self.sample.truth["spans"])

    @property
    def truth(self) -> Totals:
        return times(self.sample.truth, self.copies)

    def paced(self, began: float, first: int = 0, step: int = 1) -> Iterator[bytes]:
        interval = self.sample.truth["spans"] / len(self.pieces) / self.rate
        for number in range(first, self.copies * len(self.pieces), step):
            copy, at = divmod(number, len(self.pieces))
            piece = fresh(self.pieces[at], copy)
            time.sleep(max(0, began + (number + 1) * interval - time.monotonic()))
            yield piece

    def append(self, path: Path) -> tuple[float, float]:
        began = time.monotonic()
        with path.open("ab", buffering=0) as out:
            out.writelines(self.paced(began))
        return began, time.monotonic()

    def post(self, port: int) -> tuple[float, float]:
        began, headers = time.monotonic(), {"Content-Type": "application/x-protobuf"}

        def send(first: int) -> None:
            connection = HTTPConnection(LOOPBACK, port, timeout=30)
            for body in self.paced(began, first, CONNECTIONS):
                connection.request("POST", "/v1/traces", body, headers)
                response = connection.getresponse()
                answer = response.read()
                require(response.status == HTTPStatus.OK, f"HTTP {response.status}: {answer!r}")
            connection.close()

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send, range(CONNECTIONS)))
        return began, time.monotonic()
