"""A provider's SDK under OpenLLMetry, with its decorators for the agent and the tools."""

import os

import loops
from stage import Turn, play
from tools import decorated
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import agent, tool

Traceloop.init(app_name="travel-desk", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"])
client, runner = loops.connect(), decorated(tool())


def take(turn: Turn) -> object:
    @agent(name="travel_desk")
    def travel_desk(question: str) -> str:
        return loops.take(client, runner, turn)

    Traceloop.set_association_properties({"session_id": turn.conversation})
    return travel_desk(turn.question)


play(take)
