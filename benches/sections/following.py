"""Following for ever within a memory limit, and following a folder of thousands of files."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import Bench
from encode import requests
from feed import LOOPBACK, Feed
from sections.explorer import opened
from sections.receiver import free_ports
from spans import AGENT, CHAT, marked, parse, span, tool
from tables import duration, ratio, table, verdict
from terminal import Explorer
from workload import line

SPANS = 20_000_000
LIMIT_MEGABYTES = 300
APPENDS_A_SECOND = 10


def endless(bench: Bench, pieces: list[bytes]) -> Feed:
    """No sender keeps up with all of it in a second, so it goes as fast as it is read."""
    return Feed(bench.sample(), pieces, bench.scaled(SPANS), seconds=1)


def within_limit(way: str, explorer: Explorer, feed: Feed, began: float, ended: float) -> list[str]:
    """The status line must count every conversation, those that were let go included."""
    explorer.catch_up(feed.truth["conversations"], ended)
    peak = explorer.quit().megabytes
    spans = feed.truth["spans"]
    memory = verdict(f"{peak:,.0f} MB", f"≤ {LIMIT_MEGABYTES}", peak <= LIMIT_MEGABYTES)
    return [way, f"{spans:,}", duration(ended - began), f"{spans / (ended - began):,.0f}", memory]


def through_pipe(bench: Bench) -> list[str]:
    feed, pipe = endless(bench, marked(bench.sample().path)), bench.scratch / "pipe"
    os.mkfifo(pipe)
    with Explorer([bench.binary, pipe, f"--max-memory={LIMIT_MEGABYTES}M"]) as explorer:
        explorer.load()
        times, _ = explorer.during(partial(feed.append, pipe))
        return within_limit("a pipe", explorer, feed, *times)


def through_listen(bench: Bench) -> list[str]:
    feed = endless(bench, list(requests(list(parse(marked(bench.sample().path))))))
    http, grpc = free_ports()
    options = [
        f"--out={bench.scratch / 'received.jsonl'}",
        f"--http={LOOPBACK}:{http}",
        f"--grpc={LOOPBACK}:{grpc}",
        f"--max-memory={LIMIT_MEGABYTES}M",
    ]
    with Explorer([bench.binary, "listen", *options]) as explorer:
        explorer.load()
        times, _ = explorer.during(partial(feed.post, http))
        return within_limit("`listen`", explorer, feed, *times)


def for_ever(bench: Bench) -> None:
    header = ["through", "spans, all counted", "in", "spans a second", "peak memory"]
    table("Following for ever", header, [through_pipe(bench), through_listen(bench)])


def conversation(number: int) -> str:
    made = partial(span, trace=number + 1, conversation=f"conversation-{number}")
    at = 10 * number
    chat = made(2, 1, (at + 1, at + 2), CHAT)
    call = made(3, 1, (at + 3, at + 4), tool(number))
    return line([chat, call, made(1, 0, (at, at + 5), AGENT)])


@dataclass(frozen=True)
class Shares:
    """Of one core."""

    idling: float
    appending: float


def cpu_seconds(explorer: Explorer) -> float:
    """From the scheduler, since these costs are far below the tick that `stat` counts in."""
    threads = Path(f"/proc/{explorer.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def shares(bench: Bench, files: int, conversations: int) -> Shares:
    folder, seconds = bench.scratch / f"{files}-files", bench.scaled(10, least=2)
    folder.mkdir()
    for file in range(files):
        own = range(file, conversations, files)
        (folder / f"{file}.jsonl").write_text("".join(map(conversation, own)))
    with opened(bench, folder) as explorer:
        explorer.counts(conversations)
        # A folder that has only just changed is listed once more.
        explorer.rest(2)
        at_start = cpu_seconds(explorer)
        explorer.rest(seconds)
        after_idling = cpu_seconds(explorer)
        appends = seconds * APPENDS_A_SECOND
        for number in range(conversations, conversations + appends):
            with (folder / "0.jsonl").open("a") as out:
                out.write(conversation(number))
            explorer.rest(1 / APPENDS_A_SECOND)
        explorer.counts(conversations + appends)
        after_appending = cpu_seconds(explorer)
    return Shares((after_idling - at_start) / seconds, (after_appending - after_idling) / seconds)


def in_a_folder(bench: Bench) -> None:
    many = bench.scaled(6_000, least=20)
    small, large = shares(bench, 10, many), shares(bench, many, many)
    pairs = {
        "idling": (small.idling, large.idling),
        f"{APPENDS_A_SECOND} appends a second": (small.appending, large.appending),
    }
    rows = [
        [what, f"{few:.2%}", f"{all_:.2%}", ratio(all_ / few, 2)]
        for what, (few, all_) in pairs.items()
    ]
    table("Following a folder", ["share of a core", "10 files", f"{many:,} files", "ratio"], rows)


def run(bench: Bench) -> None:
    in_a_folder(bench)
    for_ever(bench)
