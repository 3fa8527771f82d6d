"""The Google GenAI SDK's chats, where the SDK itself calls the functions."""

from collections import defaultdict
from typing import Any

from google.genai import Client, types
from own_spans import agent_span
from stage import MODEL, PROMPT, Turn, play
from tools import FUNCTIONS

client = Client()
config = types.GenerateContentConfig(system_instruction=PROMPT, tools=FUNCTIONS)
chats: dict[str, Any] = defaultdict(lambda: client.chats.create(model=MODEL, config=config))


def take(turn: Turn) -> object:
    chat = chats[turn.conversation]
    with agent_span(turn):
        if turn.stream:
            return "".join(chunk.text or "" for chunk in chat.send_message_stream(turn.question))
        return chat.send_message(turn.question).text


play(take)
