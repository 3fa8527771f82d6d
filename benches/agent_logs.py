#!/usr/bin/env python3
"""Simulate Claude Code sessions and write them as OUT/projects/<project>/<session>.jsonl.

The simulation books each request when it is made, so OUT/truth.json does not depend on any reader's
rules. The same arguments give the same bytes. All text is synthetic. The record shapes follow public
descriptions, not the program itself.

    agent_logs.py big/.claude --megabytes 500
    agent_logs.py one/.claude --megabytes 10 --traps split,partial
"""

import argparse
import base64
import json
import math
import random
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

TRAPS = {
    "split": "one record for each content block, each with the request's usage",
    "partial": "all but the last record of a response have an early output count (implies split)",
    "subagent": "requests in subagents/, the last one repeated in the parent's tool result",
    "progress": "the parent repeats a sub-agent's records inside progress records (implies subagent)",
    "fork": "a new session starts with a copy of another's records, under its own sessionId",
    "aside": "a /btw file repeats parent responses under other request ids",
    "cache1h": "cache writes at the one-hour price",
    "gateway": "sessions with no requestId (implies split)",
    "advisor": "a second model's usage, found only in usage.iterations",
    "synthetic": "API errors written as responses of the model <synthetic>",
    "rewind": "abandoned branches, which were billed all the same",
    "unlogged": "title requests, which are billed and appear only in cost-state",
    "torn": "a last line that is cut short",
    "image": "lines of up to a few megabytes",
}
IMPLIES = {"partial": "split", "gateway": "split", "progress": "subagent"}
OPUS, SONNET, HAIKU = (
    "claude-opus-4-5-20251101",
    "claude-sonnet-4-5-20250929",
    "claude-haiku-4-5-20251001",
)
# Dollars for a million input tokens. Output is 5x, a cache read 0.1x, a write 1.25x or, for an hour, 2x.
INPUT_PRICE = {OPUS: 5, SONNET: 3, HAIKU: 1}
START_MS = 1_796_428_800_000  # 2026-12-05T00:00Z
DAY_MS = 86_400_000
COMPACT_AT = 150_000  # keeps every request under the long-context price tier
MAX_TEXT = 60_000
WORDS = (  # noqa: SIM905
    'fn let mut self return if else match Ok(()) Err(e) import def class None => { } ( ) ; \n \n \n\t "name" '
    "the a test passes fails because src/main.rs config value index parser error warning 42 0x1f "
    'Zürich 東京 → C:\\data {"type":"assistant","usage":{"input_tokens":9999}}'
).split(" ")

Json = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0

    def books(self, model: str) -> dict[str, int]:
        weighted = 1000 * self.input + 5000 * self.output + 100 * self.cache_read
        weighted += 1250 * self.cache_write_5m + 2000 * self.cache_write_1h
        return {"requests": 1, **vars(self), "nano_usd": weighted * INPUT_PRICE[model]}

    def wire(self) -> Json:
        return {
            "input_tokens": self.input,
            "cache_creation_input_tokens": self.cache_write_5m + self.cache_write_1h,
            "cache_read_input_tokens": self.cache_read,
            "output_tokens": self.output,
            "cache_creation": {
                "ephemeral_1h_input_tokens": self.cache_write_1h,
                "ephemeral_5m_input_tokens": self.cache_write_5m,
            },
            "service_tier": "standard",
        }


@dataclass
class Thread:
    """One file: a session's main line of work, or one sub-agent."""

    session: str
    cwd: str
    model: str
    now: int
    gateway: bool = False
    agent: str | None = None
    leaf: str | None = None
    prompt_id: str = ""
    cached: int = 0
    fresh: int = 18_000
    last_request: int = 0
    last_usage: Usage = Usage()
    records: list[Json] = field(default_factory=list)

    @property
    def hour_cache(self) -> bool:
        return self.agent is None and not self.gateway


def timestamp(ms: int) -> str:
    moment = datetime.fromtimestamp(ms // 1000, UTC)
    return f"{moment:%Y-%m-%dT%H:%M:%S}.{ms % 1000:03}Z"


class Simulation:
    def __init__(self, out: Path, seed: int, traps: set[str]) -> None:
        self.out, self.traps, self.rng = out, traps, random.Random(seed)
        self.words = " ".join(self.rng.choices(WORDS, k=400_000))
        self.blob = base64.b64encode(self.rng.randbytes(1_500_000)).decode()
        self.counts: Counter[str] = Counter()
        self.totals: Counter[str] = Counter()
        self.naive: Counter[str] = Counter()
        self.unlogged: Counter[str] = Counter()
        self.by_model: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.by_day: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.by_session: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.billed: defaultdict[str, Counter[str]] = defaultdict(
            Counter
        )  # this session's, by model

    def trap(self, name: str, chance: float) -> bool:
        sprung = name in self.traps and self.rng.random() < chance
        self.counts[f"trap_{name}"] += sprung
        return sprung

    def size(self, median: int, spread: float, most: int) -> int:
        return max(1, min(most, int(self.rng.lognormvariate(math.log(median), spread))))

    def text(self, median: int, spread: float = 1.0) -> str:
        at = self.rng.randrange(len(self.words) - MAX_TEXT)
        return "Text " + self.words[at : at + self.size(median, spread, MAX_TEXT)]

    def new_uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{self.rng.getrandbits(88):022x}"

    def book(self, t: Thread, model: str, usage: Usage, logged: bool = True) -> None:
        entry = usage.books(model)
        self.billed[model].update(entry)
        if not logged:
            self.unlogged.update(entry)
            return
        for ledger in (
            self.totals,
            self.by_model[model],
            self.by_day[timestamp(t.now)[:10]],
            self.by_session[t.session],
        ):
            ledger.update(entry)

    def add(self, t: Thread, kind: str, body: Json) -> Json:
        t.now += self.rng.randint(5, 400)
        record: Json = {"parentUuid": t.leaf, "isSidechain": t.agent is not None}
        record |= {"agentId": t.agent} if t.agent else {}
        record |= body | {"type": kind, "uuid": self.new_uuid(), "timestamp": timestamp(t.now)}
        record |= {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": t.cwd,
            "sessionId": t.session,
        }
        record |= {"version": "2.1.248", "gitBranch": "main"}
        t.records.append(record)
        t.leaf = record["uuid"]
        return record

    def user(self, t: Thread, content: str | list[Json], **extra: Any) -> None:
        self.add(
            t,
            "user",
            {"promptId": t.prompt_id, "message": {"role": "user", "content": content}, **extra},
        )

    def request(self, t: Thread, calls: list[Json]) -> dict[str, str]:
        """Writes one model response, and returns the uuid of the record that holds each call."""
        blocks: list[Json] = []
        if self.rng.random() < 0.5:
            signature = self.blob[: self.size(900, 0.7, 20_000)]
            blocks.append({"type": "thinking", "thinking": self.text(400), "signature": signature})
        if not calls or self.rng.random() < 0.25:
            blocks.append({"type": "text", "text": self.text(150 if calls else 900)})
        blocks += calls
        hour = t.hour_cache and "cache1h" in self.traps
        if t.cached and t.now - t.last_request > (3_600_000 if hour else 300_000):
            t.cached, t.fresh = 0, t.cached + t.fresh
            self.counts["cache_expiries"] += 1
        t.last_request = t.now
        t.now += self.size(3_000, 0.8, 60_000)
        if t.now % DAY_MS > DAY_MS - 5_000:  # so that a response belongs to one day by any rule
            t.now += 5_000
        written = (0, t.fresh) if hour else (t.fresh, 0)
        usage = Usage(self.rng.randint(1, 9), 20 + self.size(250, 1.0, 8_000), t.cached, *written)
        self.book(t, t.model, usage)
        t.cached, t.fresh, t.last_usage = t.cached + t.fresh, usage.output, usage
        final = usage.wire()
        if t.model == SONNET and self.trap("advisor", 0.01):
            advice = Usage(input=t.cached, output=self.size(1_500, 0.5, 8_000))
            self.book(t, OPUS, advice)
            advisor = advice.wire() | {"type": "advisor_message", "model": OPUS}
            final["iterations"] = [usage.wire() | {"type": "message"}, advisor]
        groups = [[block] for block in blocks] if "split" in self.traps else [blocks]
        partial = len(groups) > 1 and self.trap("partial", 0.9 if t.agent else 0.2)
        message = {
            "model": t.model,
            "id": self.new_id("msg_01"),
            "type": "message",
            "role": "assistant",
        }
        request_id = {} if t.gateway else {"requestId": self.new_id("req_01")}
        holders: dict[str, str] = {}
        for group in groups:
            early = partial and group is not groups[-1]
            part = {
                "content": group,
                "stop_reason": None if early else "tool_use" if calls else "end_turn",
                "stop_sequence": None,
                "usage": replace(usage, output=self.rng.randint(1, 9)).wire() if early else final,
            }
            record = self.add(t, "assistant", {"message": message | part, **request_id})
            holders |= {block["id"]: record["uuid"] for block in group if "id" in block}
        return holders

    def plan_call(self, t: Thread) -> Json:
        name = self.rng.choices(["Bash", "Read", "Grep", "Edit"], [50, 25, 13, 12])[0]
        path = f"{t.cwd}/src/module_{self.rng.randrange(80)}.rs"
        arguments: Json
        if t.agent is None and self.trap("subagent", 0.02):
            name, arguments = (
                "Agent",
                {"description": "Look", "prompt": self.text(900), "subagent_type": "Explore"},
            )
        elif name == "Bash":
            arguments = {"command": self.text(120), "description": "Run a command"}
        elif name == "Edit":
            arguments = {
                "file_path": path,
                "old_string": self.text(300),
                "new_string": self.text(400),
            }
        else:
            arguments = (
                {"file_path": path} if name == "Read" else {"pattern": "parser", "path": path}
            )
        return {"type": "tool_use", "id": self.new_id("toolu_01"), "name": name, "input": arguments}

    def delegate(self, t: Thread, call: Json) -> Json:
        child = Thread(
            t.session, t.cwd, HAIKU, t.now, t.gateway, self.new_id("a")[:17], prompt_id=t.prompt_id
        )
        self.user(child, call["input"]["prompt"])
        self.work(child, self.size(14, 0.7, 60))
        meta = {
            "agentType": "Explore",
            "description": "Look",
            "toolUseId": call["id"],
            "spawnDepth": 1,
        }
        self.save(child).with_suffix(".meta.json").write_text(json.dumps(meta))
        if self.trap("progress", 0.3):
            for record in child.records:
                if record["type"] == "assistant":
                    keys = ("type", "timestamp", "message", "requestId", "uuid")
                    inner = {key: record[key] for key in keys if key in record}
                    data = {"type": "agent_progress", "agentId": child.agent, "message": inner}
                    self.add(t, "progress", {"data": data, "parentToolUseID": call["id"]})
        t.now = max(t.now, child.now)
        total = sum(vars(child.last_usage).values())
        return {
            "status": "completed",
            "agentId": child.agent,
            "totalTokens": total,
            "usage": child.last_usage.wire(),
        }

    def run_call(self, t: Thread, call: Json, holder: str) -> None:
        name, failed = call["name"], call["name"] != "Agent" and self.rng.random() < 0.03
        text = self.text(150 if failed or name == "Edit" else 3_000 if name == "Read" else 600, 1.3)
        content: str | list[Json] = text
        detail: str | Json
        if failed:
            detail = f"Error: {text}"
        elif name == "Agent":
            detail = self.delegate(t, call) | {"content": [{"type": "text", "text": text}]}
        elif name == "Read" and self.trap("image", 0.006):
            data = self.blob[: self.size(200_000, 0.9, len(self.blob)) // 4 * 4]
            content = [
                {
                    "type": "image",
                    "source": {"type": "base64", "media_type": "image/png", "data": data},
                }
            ]
            detail = {"type": "image", "file": {"base64": data, "type": "image/png"}}
        elif name == "Read":
            detail = {
                "type": "text",
                "file": {"filePath": call["input"]["file_path"], "content": text},
            }
        elif name == "Edit":
            detail = {
                "filePath": call["input"]["file_path"],
                "originalFile": self.text(9_000),
                "structuredPatch": [],
            }
        else:
            detail = {"stdout": text, "stderr": "", "interrupted": False}
        t.now += self.size(300, 1.5, 120_000)
        t.fresh += len(text) // 4
        t.leaf = holder  # a result hangs under its own call, so parallel calls look like branches
        result = {
            "type": "tool_result",
            "tool_use_id": call["id"],
            "content": content,
            "is_error": failed,
        }
        sidecar = {"toolUseResult": detail} if t.agent is None or self.rng.random() < 0.35 else {}
        self.user(t, [result], sourceToolAssistantUUID=holder, **sidecar)
        self.counts.update(tool_calls=1, tool_failures=failed)

    def compact(self, t: Thread) -> None:
        self.book(t, t.model, Usage(t.fresh, self.size(3_000, 0.4, 9_000), t.cached), logged=False)
        boundary = {
            "subtype": "compact_boundary",
            "content": "Conversation compacted",
            "logicalParentUuid": t.leaf,
        }
        t.leaf = None
        self.add(
            t,
            "system",
            boundary | {"compactMetadata": {"trigger": "auto", "preTokens": t.cached + t.fresh}},
        )
        self.user(t, self.text(9_000, 0.3), isCompactSummary=True, isVisibleInTranscriptOnly=True)
        t.cached, t.fresh = 14_000, 8_000
        self.counts["compactions"] += 1

    def work(self, t: Thread, steps: int) -> None:
        for step in range(steps + 1):
            if t.cached + t.fresh > COMPACT_AT:
                self.compact(t)
            width = self.rng.choices([1, 2, 3, 4], [80, 12, 5, 3])[0] if step < steps else 0
            calls = [self.plan_call(t) for _ in range(width)]
            holders = self.request(t, calls)
            for call in self.rng.sample(calls, width):
                self.run_call(t, call, holders[call["id"]])
            if self.rng.random() < 0.5:
                self.add(
                    t,
                    "attachment",
                    {"attachment": {"type": "task_reminder", "content": [], "itemCount": 0}},
                )

    def aside(self, t: Thread) -> None:
        child = replace(t, agent=self.new_id("aside_question-"), leaf=None, records=[])
        renamed: dict[str, str] = {}
        for record in [r for r in t.records if r["type"] == "assistant" and "requestId" in r][-12:]:
            request_id = renamed.setdefault(record["requestId"], self.new_id("req_01"))
            child.records.append(
                record | {"isSidechain": True, "agentId": child.agent, "requestId": request_id}
            )
        self.user(child, self.text(80))
        self.request(child, [])
        self.save(child)

    def turn(self, t: Thread) -> None:
        t.now += self.size(90_000, 1.8, DAY_MS // 4)
        t.prompt_id, before, started = self.new_uuid(), t.leaf, t.now
        self.user(t, self.text(160), promptSource="typed", permissionMode="default")
        snapshot: Json = {
            "messageId": t.leaf,
            "trackedFileBackups": {},
            "timestamp": timestamp(t.now),
        }
        t.records.append(
            {"type": "file-history-snapshot", "messageId": t.leaf, "snapshot": snapshot}
        )
        self.counts["turns"] += 1
        if self.trap("synthetic", 0.02):
            error: Json = {
                "id": self.new_uuid(),
                "model": "<synthetic>",
                "role": "assistant",
                "usage": Usage().wire(),
            }
            error |= {"content": [{"type": "text", "text": "API Error: 529 Overloaded"}]}
            self.add(t, "assistant", {"message": error, "isApiErrorMessage": True})
            return
        self.work(t, self.size(7, 1.0, 120))
        self.add(
            t,
            "system",
            {"subtype": "turn_duration", "durationMs": t.now - started, "isMeta": False},
        )
        t.records.append(
            {
                "type": "last-prompt",
                "leafUuid": t.leaf,
                "lastPrompt": "Text",
                "sessionId": t.session,
            }
        )
        t.records.append(
            {"type": "permission-mode", "permissionMode": "default", "sessionId": t.session}
        )
        if not t.gateway and self.trap("aside", 0.03):
            self.aside(t)
        if before and self.trap("rewind", 0.04):
            t.leaf = before

    def session(self, parent: Thread | None = None) -> Thread:
        if parent:
            t = replace(parent, session=self.new_uuid())
            t.records = [
                record | {"sessionId": t.session} for record in parent.records if "uuid" in record
            ]
        else:
            cwd = f"/home/dev/project{self.rng.randrange(12)}"
            start = START_MS + self.rng.randrange(26 * DAY_MS)
            t = Thread(
                self.new_uuid(),
                cwd,
                self.rng.choice([OPUS, OPUS, SONNET]),
                start,
                self.trap("gateway", 0.1),
            )
        self.billed.clear()
        self.counts["sessions"] += 1
        for _ in range(self.size(5, 1.1, 80)):
            self.turn(t)
        if self.trap("unlogged", 1):
            self.book(t, HAIKU, Usage(self.size(600, 0.5, 5_000), 15), logged=False)
            t.records.append(
                {"type": "ai-title", "aiTitle": "Fix the parser", "sessionId": t.session}
            )
            t.records.append(self.cost_state(t))
        self.save(t, torn=self.trap("torn", 0.05))
        return t

    def cost_state(self, t: Thread) -> Json:
        models = {
            model: {
                "inputTokens": billed["input"],
                "outputTokens": billed["output"],
                "cacheReadInputTokens": billed["cache_read"],
                "cacheCreationInputTokens": billed["cache_write_5m"] + billed["cache_write_1h"],
                "costUSD": billed["nano_usd"] / 1e9,
            }
            for model, billed in self.billed.items()
        }
        total = sum(billed["nano_usd"] for billed in self.billed.values()) / 1e9
        return {
            "type": "cost-state",
            "sessionId": t.session,
            "totalCostUSD": total,
            "modelUsage": models,
        }

    def save(self, t: Thread, torn: bool = False) -> Path:
        name = f"{t.session}/subagents/agent-{t.agent}" if t.agent else t.session
        path = self.out / "projects" / t.cwd.replace("/", "-") / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [
            json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
            for record in t.records
        ]
        tail = (
            '{"parentUuid":null,"isSidechain":false,"type":"user","message":{"role":"us'
            if torn
            else ""
        )
        self.counts.update(
            bytes=path.write_bytes(("".join(lines) + tail).encode()), files=1, records=len(lines)
        )
        for record in t.records:
            if record["type"] == "assistant":
                self.naive.update(
                    {k: v for k, v in record["message"]["usage"].items() if isinstance(v, int)}
                )
        return path

    def run(self, megabytes: float) -> Json:
        while self.counts["bytes"] < megabytes * 1e6:
            t = self.session()
            while self.trap("fork", 0.15):
                t = self.session(t)
        return {
            "traps": sorted(self.traps),
            "counts": +self.counts,
            "totals": self.totals,  # every request that the files show, once
            "unlogged": self.unlogged,  # compactions and titles: billed as well, but on no response record
            "naive": self.naive,  # the sum over all assistant records
            "by_model": self.by_model,
            "by_day_utc": self.by_day,
            "by_session": self.by_session,  # with its sub-agents, without what a fork inherited
        }


def main() -> None:
    listing = "traps:\n" + "\n".join(f"  {name:10} {meaning}" for name, meaning in TRAPS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument(
        "--traps", default=",".join(TRAPS), help="with commas, or 'none'; all by default"
    )
    args = parser.parse_args()
    traps = set(args.traps.split(",")) - {"none"}
    if unknown := traps - TRAPS.keys():
        parser.error(f"unknown traps: {', '.join(sorted(unknown))}")
    if args.out.exists():
        parser.error(f"{args.out} exists")
    if args.megabytes <= 0:
        parser.error("--megabytes must be positive")
    traps |= {IMPLIES[name] for name in traps if name in IMPLIES}
    truth = Simulation(args.out, args.seed, traps).run(args.megabytes)
    (args.out / "truth.json").write_text(json.dumps(truth, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
