"""A Semantic Kernel agent with a thread for each conversation."""

import asyncio
import logging
from typing import Any

from semantic_kernel.agents import ChatCompletionAgent, ChatHistoryAgentThread
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.functions import KernelPlugin, kernel_function
from stage import MODEL, PROMPT, Turn, play_async
from tools import FUNCTIONS

# Its messages are log records.
logging.getLogger("semantic_kernel.utils.telemetry").setLevel(logging.INFO)
agent = ChatCompletionAgent(
    service=OpenAIChatCompletion(ai_model_id=MODEL),
    name="travel_desk",
    instructions=PROMPT,
    plugins=[KernelPlugin(name="travel", functions=list(map(kernel_function, FUNCTIONS)))],
)
threads: dict[str, Any] = {}


async def take(turn: Turn) -> object:
    thread = threads.setdefault(
        turn.conversation, ChatHistoryAgentThread(thread_id=turn.conversation)
    )
    if turn.stream:
        chunks = agent.invoke_stream(messages=turn.question, thread=thread)
        return "".join([str(chunk.content) async for chunk in chunks])
    return (await agent.get_response(messages=turn.question, thread=thread)).content


asyncio.run(play_async(take))
