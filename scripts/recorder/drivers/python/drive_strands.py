"""A Strands agent on Bedrock for each conversation."""

from typing import Any

from stage import MODEL, PROMPT, VARIANT, Turn, play
from strands import Agent, tool
from strands.telemetry import StrandsTelemetry
from tools import FUNCTIONS

telemetry = StrandsTelemetry()
if VARIANT == "openinference":
    from openinference.instrumentation.strands_agents import StrandsAgentsToOpenInferenceProcessor

    telemetry.tracer_provider.add_span_processor(StrandsAgentsToOpenInferenceProcessor())
telemetry.setup_otlp_exporter()
agents: dict[str, Any] = {}


def take(turn: Turn) -> object:
    if turn.conversation not in agents:
        agents[turn.conversation] = Agent(
            MODEL,
            name="travel_desk",
            system_prompt=PROMPT,
            tools=list(map(tool, FUNCTIONS)),
            callback_handler=None,
            trace_attributes={"session.id": turn.conversation},
        )
    agent = agents[turn.conversation]
    agent.model.update_config(streaming=turn.stream)
    return agent(turn.question)


play(take)
