"""Reads setups.toml: what can be installed and recorded."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEFAULT_MODELS = {
    "chat": "gpt-5-mini",
    "responses": "gpt-5-mini",
    "anthropic": "claude-sonnet-4-5",
    "gemini": "gemini-2.5-flash",
    "converse": "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "invoke": "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
}


@dataclass(frozen=True)
class Environment:
    """Packages that are installed together; several set-ups may share them."""

    name: str
    runtime: str
    packages: list[str]

    @property
    def lock(self) -> Path:
        return HERE / "locks" / f"{self.name}.txt"


@dataclass(frozen=True)
class Limits:
    """What the spans cannot give, judged from the raw spans and never from tracetail's output."""

    why: str = ""
    # Totals that the spans say nothing about.
    absent: list[str] = field(default_factory=list)
    # Token totals of which the spans hold only a part, so that a lower bound is right.
    partial: list[str] = field(default_factory=list)
    # Tool spans for each turn that are the library's own, such as its way to hand in an answer.
    own_calls: int = 0
    has_text: bool = True


@dataclass(frozen=True)
class Setup:
    name: str
    environment: Environment
    driver: str
    api: str = "chat"
    model: str = ""
    # Tells a driver which of several ways to trace it is to use.
    variant: str = ""
    # Whether to start it under `opentelemetry-instrument`.
    auto: bool = False
    # Whether to give `tracetail run` its flag `--content`.
    content: bool = True
    env: dict[str, str] = field(default_factory=dict)
    # A fleet's plans by file name; with none, the travel script is played.
    fleet: dict[str, list[str]] = field(default_factory=dict)
    limits: Limits = Limits()

    @property
    def model_id(self) -> str:
        return self.model or DEFAULT_MODELS[self.api]


def load_setups() -> dict[str, Setup]:
    tables = tomllib.loads((HERE / "setups.toml").read_text(encoding="utf-8"))
    environments = {
        name: Environment(name, runtime, packages.split())
        for runtime, table in tables["environment"].items()
        for name, packages in table.items()
    }
    setups = {}
    for name, row in tables["setup"].items():
        environment = environments[row.pop("environment", name)]
        limits = Limits(**row.pop("limits", {}))
        setups[name] = Setup(name, environment, limits=limits, **row)
    return setups
