"""One agent turn, a log record and a metric. Run under `opentelemetry-instrument`."""

from opentelemetry._logs import get_logger
from opentelemetry.metrics import get_meter
from opentelemetry.trace import get_tracer

tracer = get_tracer("interop")


def usage(operation: str, tokens_in: int, tokens_out: int) -> dict[str, str | int]:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.usage.input_tokens": tokens_in,
        "gen_ai.usage.output_tokens": tokens_out,
    }


def chat(tokens_in: int, tokens_out: int) -> None:
    attributes = {**usage("chat", tokens_in, tokens_out), "gen_ai.request.model": "gpt-4o"}
    with tracer.start_as_current_span("chat gpt-4o", attributes=attributes):
        get_logger("interop").emit(
            event_name="gen_ai.user.message", body={"content": "Weather in Zürich?\n"}
        )


agent = {**usage("invoke_agent", 300, 50), "gen_ai.conversation.id": "trip-1"}
tool = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "weather",
    "gen_ai.tool.call.id": "call_1",
}
with tracer.start_as_current_span("invoke_agent planner", attributes=agent):
    chat(100, 20)
    tracer.start_span("execute_tool weather", attributes=tool).end()
    chat(200, 30)
get_meter("interop").create_counter("turns").add(1)
