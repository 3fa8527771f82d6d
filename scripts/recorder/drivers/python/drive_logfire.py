"""A provider's SDK under Logfire, whose decorator does not mark a function as a tool."""

import logfire
import loops
from stage import API, Turn, play
from tools import decorated

logfire.configure(send_to_logfire=False, console=False)
client, runner = loops.connect(), decorated(logfire.instrument(record_return=True))
instrument = logfire.instrument_anthropic if API == "anthropic" else logfire.instrument_openai
instrument(client)


def take(turn: Turn) -> str:
    with logfire.span("turn", **{"gen_ai.conversation.id": turn.conversation}):
        return loops.take(client, runner, turn)


play(take)
