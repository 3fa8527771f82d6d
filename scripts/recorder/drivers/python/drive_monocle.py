"""A provider's SDK under Monocle, with a scope for the session."""

import loops
from monocle_apptrace import monocle_trace, monocle_trace_scope, setup_monocle_telemetry
from stage import Turn, play
from tools import decorated

setup_monocle_telemetry(workflow_name="travel-desk", monocle_exporters_list="otlp")
client, runner = loops.connect(), decorated()


def take(turn: Turn) -> str:
    with monocle_trace_scope("agentic.session", turn.conversation), monocle_trace("travel_desk"):
        return loops.take(client, runner, turn)


play(take)
