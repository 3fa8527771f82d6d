"""Agent and tool spans made by the application, as docs/frameworks.md advises for a bare SDK."""

from typing import Any

from opentelemetry import trace
from stage import Turn
from tools import Call, decorated

tracer = trace.get_tracer("travel_desk")
run_untraced = decorated()


def agent_span(turn: Turn) -> Any:
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.conversation.id": turn.conversation,
        "gen_ai.turn.index": turn.number,
    }
    return tracer.start_as_current_span("invoke_agent app", attributes=attributes)


def run_tool(call: Call) -> str:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.name}
    attributes |= {"gen_ai.tool.call.id": call.id} if call.id else {}
    with tracer.start_as_current_span(f"execute_tool {call.name}", attributes=attributes):
        return run_untraced(call)
