"""A script: what the user asks, what the model answers and what the tools return."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: list[str]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, str]
    result: object = None
    error: str = ""
    seconds: float = 0.08


@dataclass(frozen=True)
class Step:
    """One response: text, tool calls, or a refusal with an HTTP status."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    status: int = 200
    is_truncated: bool = False
    seconds: float = 0.05


@dataclass(frozen=True)
class Turn:
    conversation: str
    number: int
    question: str
    steps: list[Step]
    stream: bool = False
    # The rest tells a fleet's driver how to behave, or misbehave.
    user: str = ""
    pause: float = 0
    model: str = ""
    tool_rotation: int = 0
    rewrites_history: bool = False


@dataclass(frozen=True)
class Script:
    prompt: str
    tools: list[Tool]
    turns: list[Turn]
