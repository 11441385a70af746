"""A real OpenAI-compatible server on loopback that does as it is told."""

import json
import selectors
import socket
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from citewell.sdk.openai import Json
from citewell.sdk.testing.answer import Answer, Script

POLL_SECONDS = 0.01


@dataclass
class Received:
    path: str
    headers: dict[str, str]
    """With names in lower case."""
    body: Json
    client_port: int
    hung_up: threading.Event = field(default_factory=threading.Event)
    """Set if the client left before the answer's end."""


class ScriptedServer(Script[Json]):
    """It runs on threads of its own, so it serves sync tests, async tests and other processes alike.

    with ScriptedServer() as server:
        server.queue(Answer(calls=[("search_knowledge", {"query": "leave"})]), "Ten days [1].")
        ...  # use server.url as a baseURL
        assert server.requests[-1].body["messages"][-1]["role"] == "tool"

    A queued HTTP error also answers /models or /embeddings, if one of those is asked next.
    """

    def __init__(self, respond: Callable[[Json], Answer | str] | None = None) -> None:
        super().__init__(respond)
        self.requests: list[Received] = []
        self.models: list[Json] = [{"id": "scripted", "max_model_len": 32_768}]
        self.embed: Callable[[str], list[float]] = _count_pairs
        self._listener = _Listener(self)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}/v1"
        threading.Thread(target=self._listener.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def reset(self) -> None:
        """Forgets its script and its requests."""
        super().__init__()
        self.requests = []

    def close(self) -> None:
        self._listener.shutdown()
        self._listener.server_close()
        for connection in list(self._listener.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def answer_to(self, request: Received) -> Answer | Json:
        if request.path.endswith("/chat/completions"):
            return self.next_answer(request.body)
        if self._queued and isinstance(self._queued[0], Answer) and self._queued[0].status != 200:
            return self.next_answer(request.body)
        if request.path.endswith("/models"):
            return {"object": "list", "data": self.models}
        if request.path.endswith("/embeddings"):
            texts = request.body["input"]
            vectors = map(self.embed, [texts] if isinstance(texts, str) else texts)
            return {"object": "list", "data": [{"index": at, "embedding": row} for at, row in enumerate(vectors)]}
        return Answer(status=404, error="No such path")


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, script: ScriptedServer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.connections: set[socket.socket] = set()


class _Handler(BaseHTTPRequestHandler):
    server: _Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the tests' output clean."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or b"{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path, headers, body, self.client_address[1])
        script = self.server.script
        script.requests.append(request)
        try:
            answer = script.answer_to(request)
            if isinstance(answer, Answer):
                self._perform(answer, len(script.requests))
            else:
                self._send_json(Answer(), answer)
        except OSError:
            request.hung_up.set()
            raise

    do_GET = do_POST

    def _perform(self, answer: Answer, number: int) -> None:
        self._wait(answer.wait_before)
        self.close_connection = answer.fault in ("break", "drop")
        if answer.status != 200:
            self._send_json(answer, answer.error_body)
        elif answer.fault != "drop":
            self._send_head(answer, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
            self._stream(answer, number)

    def _stream(self, answer: Answer, number: int) -> None:
        for piece in answer.opening(number) if answer.raw is None else answer.raw:
            self._send_chunk(piece)
            self._wait(answer.wait_midway)
            if answer.pace:
                time.sleep(1 / answer.pace)
        if answer.fault == "stall":
            self._wait(threading.Event())
        if answer.raw is None:
            for piece in answer.closing():
                self._send_chunk(piece)
        if not self.close_connection:
            self._send_chunk(b"")

    def _wait(self, event: threading.Event | None) -> None:
        while event and not event.wait(POLL_SECONDS):
            with selectors.DefaultSelector() as selector:
                selector.register(self.connection, selectors.EVENT_READ)
                if selector.select(0) and not self.connection.recv(1, socket.MSG_PEEK):
                    raise ConnectionResetError

    def _send_head(self, answer: Answer, headers: dict[str, str]) -> None:
        self.send_response(answer.status)
        for name, value in {**headers, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send_json(self, answer: Answer, body: Json) -> None:
        data = json.dumps(body).encode()
        self._send_head(answer, {"Content-Type": "application/json", "Content-Length": str(len(data))})
        self.wfile.write(data)

    def _send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def _count_pairs(text: str) -> list[float]:
    """A vector of hashed character pairs, so that texts which look alike are near each other."""
    vector = [0.0] * 64
    for at in range(len(text)):
        vector[zlib.crc32(text[at : at + 2].lower().encode()) % len(vector)] += 1
    return vector
