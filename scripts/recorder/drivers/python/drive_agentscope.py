"""An AgentScope agent for each conversation, with its tracing middleware."""

import asyncio
from typing import Any

from agentscope.agent import Agent
from agentscope.credential import AnthropicCredential
from agentscope.message import UserMsg
from agentscope.middleware import TracingMiddleware
from agentscope.model import AnthropicChatModel
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.state import AgentState
from agentscope.tool import FunctionTool, Toolkit
from stage import MODEL, PROMPT, Turn, play_async
from tools import FUNCTIONS

ALLOWED = PermissionDecision(behavior=PermissionBehavior.ALLOW, message="allowed")
agents: dict[str, Any] = {}


def new_agent(conversation: str) -> Any:
    return Agent(
        name="travel_desk",
        system_prompt=PROMPT,
        model=AnthropicChatModel(AnthropicCredential(api_key="mock"), MODEL),
        toolkit=Toolkit(
            tools=[FunctionTool(function, permission=ALLOWED) for function in FUNCTIONS]
        ),
        middlewares=[TracingMiddleware()],
        state=AgentState(session_id=conversation),
    )


async def take(turn: Turn) -> object:
    if turn.conversation not in agents:
        agents[turn.conversation] = new_agent(turn.conversation)
    agent = agents[turn.conversation]
    agent.model.stream = turn.stream
    return (await agent.reply(UserMsg("user", turn.question))).get_text_content()


asyncio.run(play_async(take))
