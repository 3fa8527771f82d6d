"""A Google ADK agent on Gemini."""

import asyncio

from google.adk.agents import Agent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.telemetry.setup import maybe_set_otel_providers
from google.genai import types
from stage import MODEL, PROMPT, VARIANT, Turn, play_async
from tools import FUNCTIONS

if VARIANT != "instrumented":
    maybe_set_otel_providers()
agent = Agent(
    name="travel_desk",
    model=MODEL,
    instruction=PROMPT,
    tools=FUNCTIONS,
    on_tool_error_callback=lambda error, **_: {"error": str(error)},
)
runner = Runner(
    app_name="travel",
    agent=agent,
    session_service=InMemorySessionService(),
    auto_create_session=True,
)


async def take(turn: Turn) -> object:
    events = runner.run_async(
        user_id="traveller",
        session_id=turn.conversation,
        new_message=types.UserContent(turn.question),
        run_config=RunConfig(
            streaming_mode=StreamingMode.SSE if turn.stream else StreamingMode.NONE
        ),
    )
    return [event async for event in events][-1].content.parts[0].text


asyncio.run(play_async(take))
