"""A plain tool loop for each provider's own SDK. The set-up's `api` says which is used."""

import importlib
from collections import defaultdict
from typing import Any

from stage import API, Turn
from tools import Runner

_histories: dict[str, list[Any]] = defaultdict(list)


def _api() -> Any:
    return importlib.import_module(f"loops.{API}")


def connect() -> Any:
    return _api().connect()


def take(client: Any, runner: Runner, turn: Turn) -> str:
    return str(_api().take(client, runner, turn, _histories[turn.conversation]))
