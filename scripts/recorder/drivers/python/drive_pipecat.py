"""A Pipecat pipeline for each conversation, in text and with no transport."""

import asyncio
from typing import Any

from pipecat.adapters.schemas.function_schema import FunctionSchema
from pipecat.adapters.schemas.tools_schema import ToolsSchema
from pipecat.frames.frames import EndFrame, LLMMessagesAppendFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.runner import PipelineRunner
from pipecat.pipeline.task import PipelineParams, PipelineTask
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.services.openai.llm import OpenAILLMService
from stage import MODEL, PROMPT, Turn, play_async
from tools import ServiceError, declarations, run


async def call_tool(params: Any) -> None:
    try:
        result = await asyncio.to_thread(run, params.function_name, dict(params.arguments))
    except ServiceError as error:
        result = f"Error: {error}"
    await params.result_callback(result)


class Call:
    def __init__(self, conversation: str) -> None:
        llm = OpenAILLMService(
            api_key="mock",
            settings=OpenAILLMService.Settings(model=MODEL, system_instruction=PROMPT),
        )
        llm.register_function(None, call_tool)
        tools = [
            FunctionSchema(
                each["name"], each["description"], each["in"]["properties"], each["in"]["required"]
            )
            for each in declarations("in")
        ]
        self.context = LLMContext(tools=ToolsSchema(tools))
        pair = LLMContextAggregatorPair(self.context)
        self.task = PipelineTask(
            Pipeline([pair.user(), llm, pair.assistant()]),
            params=PipelineParams(enable_metrics=True, enable_usage_metrics=True),
            enable_tracing=True,
            conversation_id=conversation,
        )
        self.running = asyncio.create_task(PipelineRunner(handle_sigint=False).run(self.task))

    async def ask(self, question: str) -> object:
        known = len(self.context.messages)
        await self.task.queue_frame(
            LLMMessagesAppendFrame([{"role": "user", "content": question}], run_llm=True)
        )
        while True:
            await asyncio.sleep(0.1)
            for message in self.context.messages[known:]:
                if message["role"] == "assistant" and message.get("content"):
                    return message["content"]


calls: dict[str, Call] = {}


async def take(turn: Turn) -> object:
    if turn.conversation not in calls:
        calls[turn.conversation] = Call(turn.conversation)
    return await asyncio.wait_for(calls[turn.conversation].ask(turn.question), 60)


async def main() -> None:
    await play_async(take)
    for call in calls.values():
        await call.task.queue_frame(EndFrame())
        await call.running


asyncio.run(main())
