"""The generated configuration must quarantine exactly what `tracetail split` does."""

from collections import Counter
from pathlib import Path

from .bench import Bench
from .collector import Json, Mismatch, running, send_json
from .inputs import TAG, count_log_records, read_requests, scoped_spans, write_requests

type SpanKey = tuple[str, str]
ACCEPTED = "accepted"


def compare(bench: Bench, requests: list[Json], flags: list[str]) -> str:
    spans, by_split = bench.folder / "spans.jsonl", bench.folder / "split"
    write_requests(spans, requests)
    by_split.mkdir()
    sides = [
        "--accepted",
        by_split / "accepted.jsonl",
        "--dead-letter",
        by_split / "dead-letter.jsonl",
    ]
    bench.run("split", *flags, spans, *map(str, sides))
    by_gate = bench.folder / "gate"
    with running(bench.collector, bench.run("collector-config", *flags), by_gate):
        send_json(requests)

    wanted, got = verdicts(by_split), verdicts(by_gate)
    sent = {key_of(span): (scope, span) for scope, span in scoped_spans(requests)}
    wrong = [key for key in sent if key not in got or got[key] != wanted.get(key)]
    if wrong:
        examples = {(wanted.get(key), got.get(key), sent[key][0].get("name")): key for key in wrong}
        lines = [
            f"split: {a}, gate: {b}: {describe(*sent[key])}" for (a, b, _), key in examples.items()
        ]
        raise Mismatch("\n".join([f"{len(wrong)} of {len(sent)} spans differ", *lines[:10]]))
    check_nothing_else_changed(sent, by_gate)
    logs = count_log_records(read_requests(by_gate / "accepted.jsonl"))
    if logs != count_log_records(requests):
        raise Mismatch(f"{logs} of {count_log_records(requests)} log records came through")
    return ", ".join(f"{count:,} {code}" for code, count in Counter(got.values()).most_common())


def verdicts(folder: Path) -> dict[SpanKey, str]:
    """A span in the wrong file for its code, or in both, gets a verdict that matches no other."""
    found: dict[SpanKey, str] = {}
    for _, span in scoped_spans(read_requests(folder / "accepted.jsonl")):
        found[key_of(span)] = ACCEPTED
    for _, span in scoped_spans(read_requests(folder / "dead-letter.jsonl")):
        code = values(span).get(TAG, {}).get("stringValue", f"no code in {folder.name}")
        found[key_of(span)] = (
            f"both in {folder.name}" if found.get(key_of(span)) == ACCEPTED else code
        )
    return found


def check_nothing_else_changed(sent: dict[SpanKey, tuple[Json, Json]], folder: Path) -> None:
    written = [
        *read_requests(folder / "accepted.jsonl"),
        *read_requests(folder / "dead-letter.jsonl"),
    ]
    for key, span in {key_of(span): span for _, span in scoped_spans(written)}.items():
        if changed := (values(span).keys() ^ values(sent[key][1]).keys()) - {TAG}:
            raise Mismatch(f"the gate added or removed {sorted(changed)} on {describe(*sent[key])}")


def key_of(span: Json) -> SpanKey:
    return span["traceId"], span["spanId"].lower()


def values(span: Json) -> Json:
    return {each["key"]: each.get("value", {}) for each in span.get("attributes", [])}


def describe(scope: Json, span: Json) -> str:
    short = {key: str(*value.values())[:30] for key, value in values(span).items()}
    return f"`{span['name']}` of `{scope.get('name')}` with {short}"[:1200]
