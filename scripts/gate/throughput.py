"""Measures how many spans a Collector passes for each second of processor time."""

from .bench import Bench
from .collector import plain_config, running, send_grpc
from .exporter import as_protobuf
from .inputs import scoped_spans, workload


def measure(bench: Bench, spans: int) -> str:
    requests = workload(bench.folder / "workload.jsonl", spans)
    count, messages = len(list(scoped_spans(requests))), as_protobuf(bench, requests)
    configs = {
        "no gate": plain_config({"all.jsonl": {}}),
        "default": bench.run("collector-config"),
        "strict": bench.run("collector-config", "--profile", "strict"),
    }
    rates = []
    for name, config in configs.items():
        with running(bench.collector, config, bench.folder / name) as run:
            send_grpc(messages)
        rates.append(f"{name} {count / run.cpu_seconds:,.0f}")
    return f"spans a CPU-second, of {count:,} by gRPC: " + ", ".join(rates)
