"""Starts a real Collector, sends it spans and stops it."""

import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

type Json = dict[str, Any]
# Where the generated configuration listens.
HOST, GRPC_PORT, HTTP_PORT = "127.0.0.1", 4317, 4318
PATIENCE_SECONDS = 120


class Mismatch(Exception):
    """A check did not hold."""


@dataclass
class Run:
    # Known once the Collector has stopped.
    cpu_seconds: float = 0


@contextmanager
def running(binary: Path, config: str, folder: Path) -> Iterator[Run]:
    """Its files go to `folder`. A warning in its log is a failure: it may have skipped a rule."""
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(config, encoding="utf-8")
    log, run = folder / "collector.log", Run()
    with log.open("w") as output:
        command = [str(binary), "--config", "config.yaml"]
        process = subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder)}, stdout=output, stderr=output
        )
    try:
        wait_until_listening(process, log)
        yield run
    finally:
        before = os.times()
        process.terminate()
        process.wait(PATIENCE_SECONDS)
        after = os.times()
        run.cpu_seconds = sum(after[2:4]) - sum(before[2:4])
    complaints = [
        line for line in log.read_text().splitlines() if "\twarn\t" in line or "\terror\t" in line
    ]
    if complaints or process.returncode:
        raise Mismatch(
            f"the Collector ended with {process.returncode} and said: {complaints[:1]}"[:1500]
        )


def wait_until_listening(process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, HTTP_PORT)) == 0:
                return
        time.sleep(0.05)
    raise Mismatch(f"the Collector did not start: {log.read_text()[-1500:]}")


def send_json(requests: Iterable[Json]) -> None:
    connection = http.client.HTTPConnection(HOST, HTTP_PORT, timeout=PATIENCE_SECONDS)
    for request in requests:
        path = "/v1/logs" if "resourceLogs" in request else "/v1/traces"
        connection.request("POST", path, json.dumps(request), {"Content-Type": "application/json"})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise Mismatch(f"the Collector answered {response.status}: {body[:500]!r}")
    connection.close()


def send_grpc(messages: Iterable[bytes]) -> None:
    with grpc.insecure_channel(f"{HOST}:{GRPC_PORT}") as channel:
        export: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        for message in messages:
            export(message, timeout=PATIENCE_SECONDS, wait_for_ready=True)


def plain_config(exporters: dict[str, Json]) -> str:
    """A Collector with no gate, that writes what it receives with each of these file exporters."""
    protocols = {
        "grpc": {"endpoint": f"{HOST}:{GRPC_PORT}"},
        "http": {"endpoint": f"{HOST}:{HTTP_PORT}"},
    }
    named = {
        f"file/{number}": {"path": path} | rest
        for number, (path, rest) in enumerate(exporters.items())
    }
    pipeline = {"receivers": ["otlp"], "exporters": list(named)}
    config = {"receivers": {"otlp": {"protocols": protocols}}, "exporters": named}
    return json.dumps(config | {"service": {"pipelines": {"traces": pipeline}}})
