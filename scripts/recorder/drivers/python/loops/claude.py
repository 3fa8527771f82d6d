"""The loop over Anthropic's messages, whichever service carries them."""

from collections.abc import Callable

from stage import PROMPT, Json, Turn
from tools import Call, Runner, declarations, run_all

FIXED = {
    "max_tokens": 1024,
    "system": [{"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}],
    "tools": declarations("input_schema"),
}


def take(
    send: Callable[[Json], list[Json]], runner: Runner, turn: Turn, history: list[Json]
) -> str:
    history.append({"role": "user", "content": turn.question})
    while True:
        blocks = send(FIXED | {"messages": list(history)})
        history.append({"role": "assistant", "content": blocks})
        calls = [Call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        if not calls:
            return str(blocks[0]["text"])
        results = [
            {
                "type": "tool_result",
                "tool_use_id": each.call.id,
                "content": each.text,
                "is_error": each.failed,
            }
            for each in run_all(runner, calls)
        ]
        history.append({"role": "user", "content": results})
