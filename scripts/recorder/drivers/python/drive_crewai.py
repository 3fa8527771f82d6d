"""A crew of one for each turn. The variant names a tracer other than OpenInference."""

import os

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from sessions import session
from stage import MODEL, PROMPT, VARIANT, Turn, play
from tools import FUNCTIONS

if VARIANT == "openllmetry":
    from traceloop.sdk import Traceloop

    Traceloop.init(app_name="travel-desk", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"])


def take(turn: Turn) -> object:
    agent = Agent(
        role="Travel desk",
        goal="Help travellers",
        backstory=PROMPT,
        llm=LLM(model=f"openai/{MODEL}", stream=turn.stream),
        tools=list(map(tool, FUNCTIONS)),
    )
    task = Task(description=turn.question, expected_output="A short answer", agent=agent)
    with session(turn):
        return Crew(agents=[agent], tasks=[task], cache=False).kickoff()


play(take)
