"""tracetail must read all that the real file exporter writes."""

import struct
from collections.abc import Iterator
from pathlib import Path

from .bench import Bench
from .collector import Json, Mismatch, plain_config, running, send_grpc, send_json
from .inputs import workload

ENCODINGS: dict[str, Json] = {
    "json.jsonl": {},
    "proto.bin": {"format": "proto"},
    "json-zstd.bin": {"compression": "zstd"},
    "proto-zstd.bin": {"format": "proto", "compression": "zstd"},
}
ROTATION: Json = {"create_directory": True, "rotation": {"max_megabytes": 1, "max_backups": 10_000}}
# Four times what a Collector takes by default.
LARGE_MESSAGE_BYTES = 16 << 20


def read_back(bench: Bench, spans: int) -> str:
    source, out = bench.folder / "workload.jsonl", bench.folder / "out"
    requests, wanted = workload(source, spans), bench.totals(source)
    exporters = ENCODINGS | {
        f"rotated-{name}/{name}": rest | ROTATION for name, rest in ENCODINGS.items()
    }
    with running(bench.collector, plain_config(exporters), out):
        send_json(requests)
    for name in ENCODINGS:
        for path in (out / name, out / f"rotated-{name}"):
            expect_totals(bench.totals(path), wanted, path.name)
    rotated = [len(list((out / f"rotated-{name}").iterdir())) for name in ENCODINGS]
    if min(rotated) < 2:
        raise Mismatch(f"too few spans to rotate every file: {rotated}")
    return f"{wanted['spans']:,} spans in each encoding, whole and rotated into {rotated} files"


def expect_totals(got: Json, wanted: Json, what: str) -> None:
    if differences := {
        key: (got.get(key), value) for key, value in wanted.items() if got.get(key) != value
    }:
        raise Mismatch(f"{what} gives other totals than its input: {differences}")


def as_protobuf(bench: Bench, requests: list[Json]) -> list[bytes]:
    """Has a Collector encode them."""
    folder = bench.folder / "encoded"
    with running(bench.collector, plain_config({"proto.bin": ENCODINGS["proto.bin"]}), folder):
        send_json(requests)
    return list(frames(folder / "proto.bin"))


def frames(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while length := file.read(4):
            yield file.read(struct.unpack(">I", length)[0])


def take_large_message(bench: Bench) -> str:
    """A batch of spans with their content is often larger than gRPC's usual limit."""
    source, out = bench.folder / "workload.jsonl", bench.folder / "out"
    batch = b"".join(as_protobuf(bench, workload(source, 1000)))
    # Messages that follow one another read as one, and a span that comes twice counts once.
    message = batch * (LARGE_MESSAGE_BYTES // len(batch) + 1)
    with running(bench.collector, bench.run("collector-config"), out):
        send_grpc([message])
    got = bench.totals(out / "accepted.jsonl", out / "dead-letter.jsonl")
    wanted = {key: bench.totals(source)[key] for key in ("spans", "input_tokens", "output_tokens")}
    expect_totals(got, wanted, "the gate's output")
    return f"{len(message) >> 20} MiB in one gRPC message"
