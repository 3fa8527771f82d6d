"""Serves the providers' APIs, and under /stage/ the script and its tools for the drivers."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import (
    anthropic_messages,
    bedrock_converse,
    bedrock_invoke,
    gemini,
    openai_chat,
    openai_responses,
)
from .exchange import Response, as_json
from .model import Api, Model, OffScript

APIS_BY_PATH_ENDING: dict[str, Api] = {
    "/chat/completions": openai_chat,
    "/responses": openai_responses,
    "/messages": anthropic_messages,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    "/converse": bedrock_converse,
    "/converse-stream": bedrock_converse,
    "/invoke": bedrock_invoke,
    "/invoke-with-response-stream": bedrock_invoke,
}


def respond(model: Model, path: str, data: bytes) -> Response:
    if path == "/stage/script":
        return as_json(asdict(model.script))
    if path == "/stage/turn":
        model.begin_turn(json.loads(data)["place"])
        return as_json({})
    if path == "/stage/tool":
        call = model.run_tool(**json.loads(data))
        result = json.dumps(call.result)
        return as_json({"result": result, "error": call.error, "seconds": call.seconds})
    for ending, api in APIS_BY_PATH_ENDING.items():
        if path.endswith(ending):
            return model.answer(api, api.read(path, json.loads(data)))
    return as_json({}, 404)


@contextmanager
def serving(model: Model, port: int) -> Iterator[None]:
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            data = self.read_body()
            with one_at_a_time:
                try:
                    response = respond(model, self.path.partition("?")[0], data)
                except OffScript as error:
                    model.note("off_script", problem=str(error))
                    response = as_json({"error": {"message": f"off script: {error}"}}, 400)
            self.send_response(response.status)
            self.send_header("Content-Type", response.content_type)
            self.send_header("Content-Length", str(len(response.body)))
            for name, value in response.headers:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        def read_body(self) -> bytes:
            if self.headers.get("Transfer-Encoding") != "chunked":
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            data = b""
            while size := int(self.rfile.readline(), 16):
                data += self.rfile.read(size)
                self.rfile.readline()
            self.rfile.readline()
            return data

        def log_message(self, format: str, *args: object) -> None:
            """The ledger is the log."""

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
