"""What a fleet's drivers share: a clock that skips the waits, and the script's tools."""

import time
from collections.abc import Callable

import stage
import time_machine
import tools
from stage import SCRIPT, Json, Turn

CLEARED = "[older output removed]"
# A day back, so that the skipped waits do not carry the spans into the future.
clock = time_machine.travel(time.time() - 86_400, tick=True).start()


def play(take: Callable[[Turn], object]) -> None:
    for turn in stage.turns():
        clock.shift(turn.pause)
        turn.check(take(turn))


def run_tool(name: str, arguments: Json) -> str:
    return tools.run(name, arguments, wait=clock.shift)


def offered_tools[T](turn: Turn, make: Callable[[str, str, Json], T]) -> list[T]:
    made = [
        make(tool["name"], tool["description"], tools.schema(tool["parameters"]))
        for tool in SCRIPT["tools"]
    ]
    return made[turn.tool_rotation :] + made[: turn.tool_rotation]
