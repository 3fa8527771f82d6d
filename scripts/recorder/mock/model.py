"""Plays the model's and the tools' part of a script, and writes the ledger."""

import json
import random
import string
import time
from dataclasses import asdict
from typing import Protocol

from .caches import CHARACTERS_PER_TOKEN, GenerousCache, PrefixCache
from .exchange import Json, Reply, Request, Response, ToolUse, Usage
from .script import Call, Script, Step, Turn

REASONING_MODELS = ("gpt-5", "gemini-2.5")
# A tool that some agents offer to the model and expect the answer through.
ANSWER_TOOL = "final_answer"


class Api(Protocol):
    RESPONSE_PREFIX: str
    CALL_PREFIX: str

    def read(self, path: str, body: Json) -> Request: ...
    def write(self, request: Request, reply: Reply) -> Response: ...
    def refuse(self, status: int) -> Response: ...


class OffScript(Exception):
    """The library asked for something that the script does not hold."""


class Model:
    def __init__(self, script: Script, cache: GenerousCache | PrefixCache, seed: str) -> None:
        self.script, self.cache, self.random = script, cache, random.Random(seed)
        self.ledger: list[Json] = []
        self.turn: Turn | None = None
        self.steps: list[Step] = []
        self.awaited: list[Call] = []
        # How far a fleet's driver has moved its clock forward.
        self.skipped = 0.0

    def begin_turn(self, place: int) -> None:
        self.turn = self.script.turns[place]
        self.steps = list(self.turn.steps)
        self.skipped += self.turn.pause
        self.note("turn")

    def note(self, event: str, **row: object) -> None:
        conversation, number = (
            (self.turn.conversation, self.turn.number) if self.turn else (None, None)
        )
        self.ledger.append(
            {"event": event, "conversation_id": conversation, "turn_index": number, **row}
        )

    def run_tool(self, name: str, arguments: Json) -> Call:
        for call in self.awaited:
            if (call.tool, call.arguments) == (name, arguments):
                self.awaited.remove(call)
                self.note("tool_call", tool=name, failed=bool(call.error))
                return call
        raise OffScript(f"the model did not ask for {name}({arguments})")

    def answer(self, api: Api, request: Request) -> Response:
        if not self.turn or not self.steps:
            raise OffScript("a request after the turn's last step")
        step = self.steps.pop(0)
        time.sleep(step.seconds)
        if step.status != 200:
            self.note("refusal", model=request.model, status=step.status)
            return api.refuse(step.status)
        self.awaited = list(step.calls)
        text, calls = self.speak(step, request, api.CALL_PREFIX)
        prompt = self.cache.look_up(request, self.turn.conversation, time.time() + self.skipped)
        reasoning = self.random.randint(40, 90) if request.model.startswith(REASONING_MODELS) else 0
        said = text or json.dumps([asdict(call) for call in calls])
        output = len(said) // CHARACTERS_PER_TOKEN + self.random.randint(1, 9) + reasoning
        usage = Usage(prompt.tokens, output, prompt.read, prompt.written, reasoning)
        reply = Reply(self.new_id(api.RESPONSE_PREFIX), text, calls, usage, step.is_truncated)
        self.note(
            "llm_call",
            model=request.model,
            response_id=reply.id,
            streamed=request.stream,
            usage_sent=request.wants_usage,
            **asdict(usage),
        )
        return api.write(request, reply)

    def speak(self, step: Step, request: Request, prefix: str) -> tuple[str, list[ToolUse]]:
        if "[[ ## tool_calls ## ]]" in json.dumps(request.messages):
            return in_dspy_fields(step), []
        if step.text and ANSWER_TOOL in request.tool_names:
            return "", [ToolUse(self.new_id(prefix), ANSWER_TOOL, {"answer": step.text})]
        calls = [
            ToolUse(self.new_id(prefix), offered_name(call.tool, request), call.arguments)
            for call in step.calls
        ]
        return step.text, calls

    def new_id(self, prefix: str) -> str:
        return prefix + "".join(self.random.choices(string.ascii_letters + string.digits, k=24))


def offered_name(tool: str, request: Request) -> str:
    """Some libraries put a plug-in's name before the tool's."""
    for name in request.tool_names:
        if name.endswith(tool):
            return name
    raise OffScript(f"{tool} is not among the request's tools, {request.tool_names}")


def in_dspy_fields(step: Step) -> str:
    """DSPy's ReAct asks for calls in text, and for the answer through `submit`."""
    calls = [{"name": call.tool, "args": call.arguments} for call in step.calls]
    calls = calls or [{"name": "submit", "args": {"answer": step.text}}]
    return (
        "[[ ## next_thought ## ]]\nNext step.\n\n"
        f"[[ ## tool_calls ## ]]\n{json.dumps({'tool_calls': calls})}\n\n[[ ## completed ## ]]"
    )
