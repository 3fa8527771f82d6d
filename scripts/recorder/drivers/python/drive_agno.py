"""An Agno agent with its history in memory."""

from agno.agent import Agent
from agno.db.in_memory import InMemoryDb
from agno.models.anthropic import Claude
from stage import MODEL, PROMPT, Turn, play
from tools import FUNCTIONS

agent = Agent(
    name="travel_desk",
    model=Claude(id=MODEL, cache_system_prompt=True),
    instructions=PROMPT,
    tools=FUNCTIONS,
    db=InMemoryDb(),
    add_history_to_context=True,
    telemetry=False,
)


def take(turn: Turn) -> object:
    run = agent.run(turn.question, session_id=turn.conversation, stream=turn.stream)
    return "".join(event.content or "" for event in run) if turn.stream else run.content


play(take)
