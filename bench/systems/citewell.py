"""A Citewell of the bench's own, on a scratch data folder."""

import asyncio
import tempfile
import time
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec import json

from bench.process import Family
from bench.systems.system import System
from bench.web import until
from tests.support.server import PASSWORD, Server, settings_for


def settings(mock_url, embedder):
    """The defaults, less the rate limits. The embedder is `local`, `mock` or `none`."""
    mock = {"baseURL": f"{mock_url}/v1"}
    provider = {"endpoints": [mock | {"name": "bench", "models": [{"id": "mock"}]}]}
    if embedder == "mock":
        embedder, provider["embedder"] = "openai", mock | {"model": "mock"}
    return settings_for(chat={"model": "bench/mock"}, retrieval={"embedder": embedder}, **{"llm-openai": provider})


class Tab:
    def __init__(self, api):
        self.api, self.started = api, None

    async def open(self):
        # Compression is offered, as a browser offers it.
        self.socket = await self.api.http.ws_connect(f"{self.api.url}/ws/chat?token={self.api.token}", compress=15)
        await self.socket.receive_str()
        self.frames = asyncio.Queue()
        self.reader = asyncio.create_task(self._read())
        return self

    async def ask(self, answer):
        await self.socket.send_json({"type": "chat", "text": answer.question, "requestId": answer.id})
        while True:
            match await self.frames.get():
                case {"type": "delta", "text": text, "generationId": of} if of == self._generation(answer):
                    answer.receive(text)
                case {"type": "started"} as frame:
                    self.started = frame
                case {"type": "error"} | {"type": "done", "status": "failed" | "interrupted"} as frame:
                    raise RuntimeError(str(frame)[:300])
                case {"type": "done", "generationId": of} if of == self._generation(answer):
                    return

    async def stop(self):
        await self.socket.send_json({"type": "stop"} | {k: self.started[k] for k in ("generationId", "stopToken")})

    async def new_chat(self):
        """With no current conversation, the next question has to create one, as it does in Open WebUI."""
        if self.started:
            path, self.started = f"/api/v1/conversations/{self.started['conversationId']}", None
            await self.api.call("PATCH", path, {"status": "ARCHIVED"})

    async def leave(self):
        self.reader.cancel()
        await self.socket.close()

    async def aclose(self):
        await self.leave()
        await self.new_chat()

    def _generation(self, answer):
        return self.started and self.started["requestId"] == answer.id and self.started["generationId"]

    async def _read(self):
        """Always reading, so that the server's pings are answered."""
        async for message in self.socket:
            self.frames.put_nowait(json.decode(message.data))
        self.frames.put_nowait({"type": "error", "message": "The socket closed"})


class Citewell(System):
    name = "Citewell"
    has_library = True

    def __init__(self, http, server):
        super().__init__(http, server.url)
        self.server, self.added = server, []

    @classmethod
    @asynccontextmanager
    async def running(cls, mock, embedder, variables=None):
        with tempfile.TemporaryDirectory(prefix="citewell-bench-") as folder:
            server = Server(Path(folder), settings(mock.url, embedder), environment=variables, start=False)
            try:
                await asyncio.to_thread(server.start)
                system = cls(mock.http, server)
                system.api = system.api.as_user(await system.sign_in("admin"))
                yield system
            finally:
                # In good order, so that a shared database is not left with a dead node's work.
                await asyncio.to_thread(server.stop)
                server.close()

    @property
    def family(self):
        return Family(self.server.process.pid)

    @asynccontextmanager
    async def stopped(self):
        await asyncio.to_thread(self.server.stop)
        yield
        await asyncio.to_thread(self.server.start)

    async def restart(self):
        async with self.stopped():
            began = time.monotonic()
        return time.monotonic() - began

    async def sign_in(self, username):
        account = {"username": username, "password": PASSWORD}
        return (await self.api.call("POST", "/api/v1/auth/login", account))["token"]

    async def new_token(self):
        account = {"username": uuid.uuid4().hex, "password": PASSWORD, "role": "user", "orgTags": []}
        await self.api.call("POST", "/api/v1/users", account)
        return await self.sign_in(account["username"])

    async def connect(self, api):
        return await Tab(api).open()

    async def open_library(self):
        """A new owner, since a file that someone already has is not ingested again."""
        self.owner = self.api.as_user(await self.new_token())

    async def add(self, files):
        """Returns when all of them are found by keyword."""
        self.added = [(await self.owner.upload("/api/v1/documents", *file))["id"] for file in files.items()]
        await self._reach("searchable", "ready")

    async def await_vectors(self):
        await self._reach("ready")

    async def searches(self):
        yield "hybrid-search"

    async def search(self, query, count, user=None):
        results = await (user or self.owner).call("POST", "/api/v1/search", {"query": query, "topK": count})
        if results["degraded"]:
            raise RuntimeError("The search was by keyword alone")
        return results["hits"]

    async def _reach(self, *statuses):
        async def waiting(ids):
            page = await self.owner.call("GET", "/api/v1/documents", params=[("id", each) for each in ids])
            if errors := [document["error"] for document in page["items"] if document["status"] == "failed"]:
                raise RuntimeError(errors[0])
            return any(document["status"] not in statuses for document in page["items"])

        async def reached():
            # The last one first, as that is cheap to ask often.
            for ids in (self.added[-1:], *(self.added[at : at + 50] for at in range(0, len(self.added), 50))):
                if await waiting(ids):
                    return False
            return True

        await until(reached)
