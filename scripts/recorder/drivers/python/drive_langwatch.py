"""The OpenAI SDK under LangWatch, added to the global tracer provider."""

import langwatch
import loops
from opentelemetry import trace
from stage import URL, Turn, play
from tools import decorated

# LangWatch's own exporter posts to the mock, which has no such path.
langwatch.setup(api_key="mock", endpoint_url=URL, tracer_provider=trace.get_tracer_provider())
client = loops.connect()
runner = decorated(lambda function: langwatch.span(type="tool", name=function.__name__)(function))


def take(turn: Turn) -> object:
    @langwatch.trace(type="agent", metadata={"thread_id": turn.conversation})
    def travel_desk(question: str) -> str:
        langwatch.get_current_trace().autotrack_openai_calls(client)
        return loops.take(client, runner, turn)

    return travel_desk(turn.question)


play(take)
