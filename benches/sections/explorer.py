"""The explorer as its user meets it: the real binary, from key or write to the terminal."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

from bench import Bench, Input
from feed import Feed
from measure import Cost, best
from sections.commands import NOWHERE
from spans import AGENT, CHAT, Attributes, lines, marked, span, tool
from tables import cells, duration, latency, ratio, spread, table, verdict
from terminal import ESCAPE, KEY_AIM, Explorer
from workload import line

SAMPLES = 30
APPEND_AIM = 0.05
# Milliseconds: after every span of the workloads, so that following moves to an appended turn.
LATER = 3 * 24 * 3600 * 1000
VIEWS = {
    "transcript": "2",
    "timeline": "3",
    "tokens": "4",
    "cost": "5",
    "graph": "6",
    "input": "7",
    "context": "8",
    "help": "?",
    "turns": "1",
    "raw span tree": "p",
    "attributes": "a",
    "raw record": "r",
    "changes": "C",
    "messages": "m",
}


@contextmanager
def opened(bench: Bench, path: Path) -> Iterator[Explorer]:
    with Explorer([bench.binary, path]) as explorer:
        explorer.load()
        explorer.settle()
        yield explorer
        explorer.quit()


def loading(bench: Bench) -> None:
    rows = []
    for name, source in {"lean": bench.lean(), "content": bench.content()}.items():
        firsts, loads, reports = [], [], []
        for _ in range(3):
            reports.append(bench.report(source).run())
            with Explorer([bench.binary, source.path]) as explorer:
                first, seconds = explorer.load()
                explorer.counts(source.truth["conversations"])
                firsts.append(first)
                loads.append(Cost(seconds, explorer.quit().megabytes))
        load, report = best(loads), best(reports)
        ratios = load.seconds / report.seconds, load.megabytes / report.megabytes
        rows.append([name, duration(min(firsts)), *cells(load), *(ratio(r, 1.25) for r in ratios)])
    header = ["input", "first frame", "full load", "peak memory"]
    table("Explorer: loading", [*header, "time to report", "memory to report"], rows)


def append(explorer: Explorer, path: Path, conversation: str, turn: int, ordinals: bool) -> float:
    """Seconds from writing a turn until its tool is on the screen."""
    name, times = f"probe_{turn}_", (LATER + 10 * turn, LATER + 10 * turn + 5)
    agent: Attributes = {**AGENT, "gen_ai.turn.index": turn} if ordinals else AGENT
    made = partial(span, trace=turn + 1, conversation=conversation)
    record = line([made(2, 1, times, tool(turn, name)), made(1, 0, times, agent)]).encode()
    explorer.rest()
    with path.open("ab", buffering=0) as out:
        written = time.monotonic()
        out.write(record)
    return explorer.shows(name) - written


def respond(bench: Bench, source: Input) -> tuple[list[float], list[float]]:
    """Append to screen and key to frame. A file's only conversation is the one appended to."""
    path = Path(shutil.copy(source.path, bench.scratch / "followed.jsonl"))
    is_alone = source.truth["conversations"] == 1
    conversation = "conv-0000000" if is_alone else "appended"
    ordinals = is_alone and b"gen_ai.turn.index" in path.read_bytes()
    turns = range(source.truth["turns"], source.truth["turns"] + SAMPLES)
    with opened(bench, path) as explorer:
        appends = [append(explorer, path, conversation, turn, ordinals) for turn in turns]
        explorer.press("\r" if is_alone else "j")
        keys = []
        for key in "kj" * SAMPLES:
            explorer.rest(0.02)
            keys.append(explorer.press(key))
    return appends, keys


def responding(bench: Bench) -> None:
    lean, turns = bench.lean(), bench.scaled(5_000, least=5)
    pairs = {
        f"1,000 and {lean.spans} spans": (bench.workload(1_000), lean),
        f"5 and {turns:,} turns": (bench.conversation(5), bench.conversation(turns)),
    }
    aims, rows = {"append to screen": APPEND_AIM, "key to frame": KEY_AIM}, []
    for sizes, pair in pairs.items():
        results = [respond(bench, source) for source in pair]
        for (what, aim), small, large in zip(aims.items(), *results, strict=True):
            growth = ratio(median(large) / median(small), 2)
            rows.append([what, sizes, spread(small), latency(large, aim), growth])
    table("Explorer: responding", ["what", "loaded", "small", "large", "ratio"], rows)


def searching(bench: Bench) -> None:
    firsts, ends, absents, loads = [], [], [], []
    for _ in range(3):
        with Explorer([bench.binary, bench.content().path]) as explorer:
            loads.append(explorer.load()[1])
            explorer.settle()
            sent = explorer.send("/Lisbon")
            firsts.append(explorer.shows(r" [1-9][\d,]*…? /Lisbon") - sent)
            ends.append(explorer.shows(r"\d /Lisbon") - sent)
            explorer.press(ESCAPE)
            explorer.settle()
            sent = explorer.send(f"/{NOWHERE}")
            absents.append(explorer.shows(f" 0 /{NOWHERE}") - sent)
    rows = [
        [name, first, duration(min(times)), ratio(min(times) / min(loads), 1)]
        for name, first, times in [
            ("a common word", duration(min(firsts)), ends),
            ("absent text", "none", absents),
        ]
    ]
    table("Explorer: searching content", ["query", "first hits", "end", "to loading"], rows)


def long_message(size: int) -> Iterator[bytes]:
    sentence = 'Please check whether the "confirmed" booking in Zürich was refunded.\n'
    parts = [{"type": "text", "content": sentence * (size // len(sentence))}]
    messages = json.dumps([{"role": "user", "parts": parts}])
    chat = span(2, 1, (1, 2), {**CHAT, "gen_ai.input.messages": messages})
    return lines([chat, span(1, 0, (0, 3), AGENT)])


def open_view(explorer: Explorer, keys: str) -> list[str]:
    sent = time.monotonic()
    first = explorer.press(keys)
    meanwhile = [*explorer.probe(), *explorer.probe()]
    explorer.settle()
    whole = max(first, explorer.body_changed_at - sent)
    return [duration(first), duration(whole), latency(meanwhile, KEY_AIM)]


def viewing(bench: Bench) -> None:
    lean, turns, size = bench.lean(), bench.scaled(5_000), bench.scaled(10_000_000)
    long = bench.conversation(turns, "--content").path
    message = bench.cached("message.jsonl", partial(long_message, size))
    tours = {
        f"{lean.spans} spans": (
            lean.path,
            {"sort by cost": "c", "comparison": "xjd", **VIEWS},
        ),
        f"{turns:,} turns": (long, VIEWS),
        f"a {size / 1e6:g} MB message": (message, VIEWS),
    }
    rows = []
    for subject, (path, views) in tours.items():
        with opened(bench, path) as explorer:
            rows += [[subject, name, *open_view(explorer, keys)] for name, keys in views.items()]
    header = ["input", "view", "first frame", "complete", "key to frame meanwhile"]
    table("Explorer: opening views", header, rows)


def following(bench: Bench) -> None:
    sample, path = bench.sample(), bench.scratch / "live.jsonl"
    feed = Feed(sample, marked(sample.path), bench.scaled(50_000), bench.scaled(10, least=2))
    path.write_bytes(b"".join(long_message(100)))
    with opened(bench, path) as explorer:
        (began, ended), keys = explorer.during(partial(feed.append, path))
        behind = explorer.catch_up(feed.truth["conversations"] + 1, ended)
    row = [f"{feed.truth['spans'] / (ended - began):,.0f}", duration(ended - began)]
    row += [verdict(duration(behind), "< 1 s", behind < 1), latency(keys, KEY_AIM)]
    header = ["spans a second", "for", "behind at the end", "key to frame"]
    table("Explorer: following", header, [row])


def idling(bench: Bench) -> None:
    lean, seconds = bench.lean(), bench.scaled(5, least=2)
    with opened(bench, lean.path) as explorer:
        cpu, written = explorer.process.cpu_seconds(), explorer.bytes_read
        explorer.rest(seconds)
        share = (explorer.process.cpu_seconds() - cpu) / seconds
        written = explorer.bytes_read - written
    row = [lean.spans, duration(seconds), verdict(f"{share:.1%}", "< 1%", share < 0.01)]
    row.append(verdict(str(written), "none", not written))
    table("Explorer: idle", ["spans", "for", "share of a core", "bytes written"], [row])


def run(bench: Bench) -> None:
    for part in (loading, responding, searching, viewing, following, idling):
        part(bench)
