"""A provider's SDK under OpenInference, with its decorators for the agent and the tools."""

import loops
from openinference.instrumentation import OITracer, TraceConfig, using_session
from opentelemetry import trace
from stage import Turn, play
from tools import decorated

tracer = OITracer(trace.get_tracer("travel_desk"), TraceConfig())
client, runner = loops.connect(), decorated(tracer.tool)


def take(turn: Turn) -> object:
    @tracer.agent
    def travel_desk(question: str) -> str:
        return loops.take(client, runner, turn)

    with using_session(turn.conversation):
        return travel_desk(turn.question)


play(take)
