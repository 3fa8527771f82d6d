"""The Google GenAI SDK."""

from typing import Any

from google.genai import Client, types
from stage import MODEL, PROMPT, Turn
from tools import Call, Runner, declarations, run_all

TOOLS = [{"function_declarations": declarations("parameters_json_schema")}]


def connect() -> Any:
    return Client()


def take(client: Any, runner: Runner, turn: Turn, history: list[Any]) -> str:
    history.append(types.Content(role="user", parts=[types.Part(text=turn.question)]))
    while True:
        config = types.GenerateContentConfig(system_instruction=PROMPT, tools=TOOLS)
        options = {"model": MODEL, "contents": list(history), "config": config}
        if turn.stream:
            chunks = list(client.models.generate_content_stream(**options))
        else:
            chunks = [client.models.generate_content(**options)]
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts]
        calls = [Call(f.id or "", f.name, f.args) for part in parts if (f := part.function_call)]
        if not calls:
            text = "".join(part.text for part in parts)
            history.append(types.Content(role="model", parts=[types.Part(text=text)]))
            return text
        results = [
            types.Part.from_function_response(
                name=each.call.name, response={"error" if each.failed else "output": each.text}
            )
            for each in run_all(runner, calls)
        ]
        history += [
            types.Content(role="model", parts=parts),
            types.Content(role="user", parts=results),
        ]
