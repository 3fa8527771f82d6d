"""Ten times the spans, in the shapes that would show up a quadratic step or a recursion."""

from collections.abc import Callable, Iterator
from functools import partial

from bench import Bench, Input
from measure import Totals, race
from spans import AGENT, CHAT, Attributes, lines, span, tool
from tables import cells, ratio, table

Shape = Callable[[int], Iterator[str]]


def root(count: int) -> str:
    return span(count + 1, 0, (0, 2 * count + 2), AGENT)


def one_trace(count: int) -> Iterator[str]:
    for turn in range(1, count, 3):
        yield span(turn + 1, turn, (turn, turn + 1), CHAT)
        yield span(turn + 2, turn, (turn + 1, turn + 2), tool(turn))
        yield span(turn, 0, (turn, turn + 2), AGENT)


def chain(count: int) -> Iterator[str]:
    for number in range(1, count + 1):
        yield span(number, number + 1, (count + 1 - number, count + number), tool(number))
    yield root(count)


def siblings(count: int) -> Iterator[str]:
    for number in range(1, count + 1):
        yield span(number, count + 1, (number, count + number), tool(number))
    yield root(count)


def attempts(count: int) -> Iterator[str]:
    failed: Attributes = {**tool(0), "error.type": "timeout"}
    for number in range(1, count + 1):
        yield span(number, count + 1, (2 * number, 2 * number + 1), failed)
    yield root(count)


def orphans(count: int) -> Iterator[str]:
    for number in range(1, count + 1):
        yield span(number, count + number, (number, number + 1), tool(number))


SHAPES: dict[Shape, Callable[[int], Totals]] = {
    one_trace: lambda n: {"spans": n, "turns": n // 3, "input_tokens": n // 3},
    chain: lambda n: {"spans": n + 1, "turns": 1, "tool_calls": n},
    siblings: lambda n: {"spans": n + 1, "turns": 1, "tool_calls": n},
    attempts: lambda n: {"spans": n + 1, "tool_calls": 1, "tool_attempts": n},
    orphans: lambda n: {"spans": n, "orphans": n, "tool_calls": n},
}


def shaped(bench: Bench, shape: Shape, count: int) -> Input:
    path = bench.cached(f"{shape.__name__}-{count}.jsonl", lambda: lines(shape(count)))
    return Input(path, SHAPES[shape](count))


def compare(bench: Bench, title: str, pairs: dict[str, tuple[Input, Input]]) -> None:
    rows = []
    for name, (small, large) in pairs.items():
        one, ten = race({"1×": bench.report(small), "10×": bench.report(large)}).values()
        rows.append(
            [
                name,
                f"{small.spans} and {large.spans}",
                *(", ".join(cells(cost)) for cost in (one, ten)),
                ratio(ten.seconds / one.seconds, 12),
                ratio(ten.megabytes / one.megabytes, 10),
            ]
        )
    table(title, ["shape", "spans", "1×", "10×", "time", "memory"], rows)


def run(bench: Bench) -> None:
    makers: dict[str, Callable[[int], Input]] = {
        "one conversation": lambda count: bench.conversation(max(1, count // 10)),
        **{shape.__name__.replace("_", " "): partial(shaped, bench, shape) for shape in SHAPES},
        "one span a line": lambda count: bench.workload(count, "--batch=1"),
    }
    count = 30 * bench.scaled(1_000)
    compare(bench, "Scaling", {name: (of(count), of(10 * count)) for name, of in makers.items()})


def huge(bench: Bench) -> None:
    lean = bench.lean()
    compare(bench, "Scaling the lean file", {"lean": (lean, bench.repeated("lean", lean, 10))})
