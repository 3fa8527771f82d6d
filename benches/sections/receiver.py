"""`listen` with the explorer open, fed OTLP/HTTP by a second process."""

import socket
from functools import partial

from bench import Bench, Input
from encode import requests
from feed import LOOPBACK, Feed
from spans import marked, parse
from tables import cells, duration, latency, table, verdict
from terminal import KEY_AIM, Explorer


def free_ports() -> tuple[int, int]:
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def run(bench: Bench) -> None:
    sample, out, goal = bench.sample(), bench.scratch / "received.jsonl", bench.scaled(100_000)
    bodies = list(requests(list(parse(marked(sample.path)))))
    # A paced sender can only fall short of its rate, so it offers a little more than the goal.
    feed = Feed(sample, bodies, round(goal * 1.05), bench.scaled(60, least=2))
    http, grpc = free_ports()
    addresses = [f"--http={LOOPBACK}:{http}", f"--grpc={LOOPBACK}:{grpc}"]
    with Explorer([bench.binary, "listen", "--out", out, *addresses]) as explorer:
        explorer.load()
        (began, ended), keys = explorer.during(partial(feed.post, http))
        behind = explorer.catch_up(feed.truth["conversations"], ended)
        _, memory = cells(explorer.quit())
    received = Input(out, feed.truth)
    bench.report(received).run()
    rate = feed.truth["spans"] / (ended - began)
    row = {
        "spans, none lost": received.spans,
        "in": duration(ended - began),
        "spans a second": verdict(f"{rate:,.0f}", f"≥ {goal:,}", rate >= goal),
        "explorer behind at the end": duration(behind),
        "key to frame": latency(keys, KEY_AIM),
        "peak memory": memory,
    }
    table("Receiver: OTLP/HTTP, protobuf", list(row), [list(row.values())])
