"""A provider's SDK under Laminar, which exports by OTLP when it has no key of its own."""

import loops
from lmnr import Laminar, observe
from stage import Turn, play
from tools import decorated

Laminar.initialize()
client, runner = loops.connect(), decorated(observe(span_type="TOOL"))


def take(turn: Turn) -> object:
    @observe(session_id=turn.conversation)
    def travel_desk(question: str) -> str:
        return loops.take(client, runner, turn)

    return travel_desk(turn.question)


play(take)
Laminar.flush()
