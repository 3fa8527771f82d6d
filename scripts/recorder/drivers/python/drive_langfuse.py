"""Langfuse's OpenAI wrapper and decorators."""

import os

import loops
from langfuse import Langfuse, observe, propagate_attributes
from langfuse.openai import OpenAI
from stage import VARIANT, Turn, play
from tools import decorated

base_url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] if VARIANT == "own-exporter" else None
langfuse = Langfuse(base_url=base_url)
client, runner = OpenAI(), decorated(observe(as_type="tool"))


def take(turn: Turn) -> object:
    @observe(as_type="agent")
    def travel_desk(question: str) -> str:
        with propagate_attributes(session_id=turn.conversation):
            return loops.take(client, runner, turn)

    return travel_desk(turn.question)


play(take)
langfuse.flush()
