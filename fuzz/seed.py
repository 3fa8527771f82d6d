"""Writes a target's first corpus from tests/data, and a dictionary from the string literals of its parser."""

import gzip
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DATA = Path("tests/data")
SIZE = 4096
SOURCES = {
    "spans": ["format", "dialect"],
    "templates": ["format"],
    "writer": ["format"],
    "content": ["query/content", "dialect"],
    "markdown": [],
    "events": ["format"],
    "query": ["query/filter"],
    "receiver": ["format/layouts"],
}
AWKWARD = [
    rb"\ud83d",
    b"\xff",
    b"NaN",
    b"1e999",
    b"-1",
    b"18446744073709551615",
    b"null",
    b"{}",
    b"[]",
    b'""',
]


def spans() -> Iterator[bytes]:
    """One request for each kind of span in a recording, since whole lines are too long to mutate well."""
    for path in sorted(DATA.glob("corpus/*/spans.jsonl")):
        resources = (
            item
            for line in path.read_bytes().splitlines()
            for item in json.loads(line)["resourceSpans"]
        )
        by_name = {
            span["name"]: span
            for item in resources
            for scope in item["scopeSpans"]
            for span in scope["spans"]
        }
        for span in by_name.values():
            request = {
                "resourceSpans": [{"resource": {}, "scopeSpans": [{"scope": {}, "spans": [span]}]}]
            }
            yield json.dumps(request, separators=(",", ":")).encode()


def seeds(target: str) -> Iterator[bytes]:
    if target == "events":
        for path in DATA.rglob("events.jsonl"):
            yield from path.read_bytes().splitlines()[:6]
    elif target == "query":
        yield from [
            b'tool:search failed tokens>10k -"two words"',
            b"duration>=1.5s since:2m user.id:42 !rule:orphan",
        ]
    elif target == "markdown":
        for path in Path("docs").glob("*.md"):
            yield from (block[:400] for block in path.read_bytes().split(b"\n\n")[:12])
        yield from (path.read_bytes() for path in DATA.glob("reported/*/expect.json"))
    else:
        yield from (seed for seed in spans() if len(seed) <= SIZE)
        for path in DATA.rglob("*"):
            if (
                path.is_file()
                and path.name not in ("expect.json", "truth.json")
                and "corpus" not in path.parts
            ):
                yield path.read_bytes()[:SIZE]
        yield gzip.compress('{"trace_id":"t","span_id":"s"}'.encode("utf-16"), mtime=0)


def main(target: str, work: Path) -> None:
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in seeds(target):
        (work / "corpus" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    code = b"".join(
        path.read_bytes()
        for folder in SOURCES[target]
        for path in Path("src", folder).rglob("*.rs")
    )
    literals = set(re.findall(rb'"[\w.]{2,60}"', code))
    words = AWKWARD + sorted(word.strip(b'"') if target == "query" else word for word in literals)
    (work / "words").write_text(
        "".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words)
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
