"""Markdown output. A missed goal is marked, but only a wrong result fails the run."""

from collections.abc import Iterable, Sequence
from statistics import median

from measure import Cost


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    print(f"\n## {title}\n", *lines, sep="\n", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def spread(samples: Sequence[float]) -> str:
    return f"{duration(median(samples))} (worst {duration(max(samples))})"


def cells(cost: Cost) -> tuple[str, str]:
    return duration(cost.seconds), f"{cost.megabytes:,.0f} MB"


def verdict(figure: str, goal: str, is_met: bool) -> str:
    return f"{figure} ({goal}: {'met' if is_met else '**missed**'})"


def ratio(value: float, at_most: float | None = None) -> str:
    figure = f"{value:.2f}×"
    return figure if at_most is None else verdict(figure, f"≤ {at_most:g}×", value <= at_most)


def latency(samples: Sequence[float], aim: float) -> str:
    return verdict(spread(samples), f"median < {aim * 1000:g} ms", median(samples) < aim)
