"""A provider's SDK under whichever instrumentation `opentelemetry-instrument` finds installed."""

import loops
from own_spans import agent_span, run_tool
from stage import Turn, play

client = loops.connect()


def take(turn: Turn) -> str:
    with agent_span(turn):
        return loops.take(client, run_tool, turn)


play(take)
