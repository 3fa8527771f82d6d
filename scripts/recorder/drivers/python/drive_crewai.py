"""A crew of one for each turn, under OpenInference."""

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from openinference.instrumentation import using_session
from stage import MODEL, PROMPT, Turn, play
from tools import FUNCTIONS


def take(turn: Turn) -> object:
    agent = Agent(
        role="Travel desk",
        goal="Help travellers",
        backstory=PROMPT,
        llm=LLM(model=f"openai/{MODEL}", stream=turn.stream),
        tools=list(map(tool, FUNCTIONS)),
    )
    task = Task(description=turn.question, expected_output="A short answer", agent=agent)
    with using_session(turn.conversation):
        return Crew(agents=[agent], tasks=[task], cache=False).kickoff()


play(take)
