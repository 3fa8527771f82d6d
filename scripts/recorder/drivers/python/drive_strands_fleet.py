"""Strands Agents on Bedrock, with a new agent object for each turn as in a stateless server."""

from collections import defaultdict
from typing import Any

from botocore.config import Config
from fleet_stage import CLEARED, offered_tools, play, run_tool
from stage import MODEL, PROMPT, Json, Turn
from strands import Agent, ModelRetryStrategy
from strands.agent.conversation_manager import NullConversationManager
from strands.models import BedrockModel, CacheConfig
from strands.telemetry import StrandsTelemetry
from strands.tools import PythonAgentTool
from tools import ServiceError

StrandsTelemetry().setup_otlp_exporter()
histories: dict[str, list[Json]] = defaultdict(list)
models: dict[str, Any] = {}


def make_tool(name: str, description: str, schema: Json) -> Any:
    def run(use: Json, **_: object) -> Json:
        try:
            status, text = "success", run_tool(name, use["input"])
        except ServiceError as error:
            status, text = "error", f"Error: {error}"
        return {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": text}]}

    spec = {"name": name, "description": description, "inputSchema": {"json": schema}}
    return PythonAgentTool(name, spec, run)


def model(name: str) -> Any:
    if name not in models:
        # Strands retries by itself, where the spans can show it.
        no_retries = Config(retries={"total_max_attempts": 1})
        caching = CacheConfig(strategy="auto")
        models[name] = BedrockModel(
            model_id=name, cache_config=caching, boto_client_config=no_retries
        )
    return models[name]


def take(turn: Turn) -> object:
    history = histories[turn.conversation]
    if turn.rewrites_history:
        for block in (block for message in history for block in message["content"]):
            if "toolResult" in block:
                block["toolResult"]["content"] = [{"text": CLEARED}]
    agent = Agent(
        model(turn.model or MODEL),
        name="on_call",
        messages=history,
        tools=offered_tools(turn, make_tool),
        system_prompt=PROMPT,
        callback_handler=None,
        conversation_manager=NullConversationManager(),
        retry_strategy=ModelRetryStrategy(initial_delay=1),
        trace_attributes={"session.id": turn.conversation, "user.id": turn.user},
    )
    answer = agent(turn.question)
    histories[turn.conversation] = agent.messages
    return answer


play(take)
