"""Open WebUI: the stored chat of its own page, its pass-through API, and its retrieval."""

import asyncio
import time
import uuid

from msgspec import json

from bench.systems.relays import Relay
from bench.systems.system import System
from bench.web import Refused

COMPLETIONS = "/api/chat/completions"
ADMIN = "bench@example.com"
NO_EXTRA_CALLS = {"title_generation": False, "tags_generation": False, "follow_up_generation": False}
# The packet types of Socket.IO, after those of Engine.IO.
PING, PONG, CONNECT, EVENT = "2", "3", "40", "42"


class Page:
    """A question is an HTTP request, and its answer comes over Socket.IO."""

    def __init__(self, api):
        self.api = api
        self.chat = self.answer = self.ended = None
        self.in_room = asyncio.Event()

    async def open(self):
        url = f"{self.api.url}/ws/socket.io/?EIO=4&transport=websocket"
        self.socket = await self.api.http.ws_connect(url, compress=15)
        await self.socket.receive_str()
        auth = {"token": self.api.token}
        await self.socket.send_str(CONNECT + json.encode(auth).decode())
        self.session = json.decode((await self.socket.receive_str()).removeprefix(CONNECT))["sid"]
        await self._emit("user-join", {"auth": auth})
        self.reader = asyncio.create_task(self._read())
        return self

    async def ask(self, answer):
        self.answer, self.ended = answer, asyncio.get_running_loop().create_future()
        message = {"id": uuid.uuid4().hex, "role": "user", "content": answer.question, "timestamp": int(time.time())}
        message |= {"parentId": None, "childrenIds": [answer.id], "models": ["mock"]}
        body = {"model": "mock", "stream": True, "session_id": self.session, "background_tasks": NO_EXTRA_CALLS}
        body |= {"id": answer.id, "parent_id": None, "user_message": message}
        body |= {"params": {}, "features": {}, "variables": {}, "tool_servers": []}
        self.chat = (await self.api.call("POST", COMPLETIONS, body))["chat_id"]
        await self._room("join")
        self.in_room.set()
        if error := await self.ended:
            raise RuntimeError(error)

    async def stop(self):
        await self.in_room.wait()
        await self.api.call("POST", f"/api/tasks/chat/{self.chat}/stop")

    async def new_chat(self):
        self.in_room.clear()
        await self._room("leave")

    async def aclose(self):
        self.reader.cancel()
        await self.socket.close()

    async def _room(self, move):
        await self._emit("events:chat", {"chat_id": self.chat, "data": {"type": move}})

    async def _emit(self, name, payload):
        await self.socket.send_str(EVENT + json.encode([name, payload]).decode())

    async def _read(self):
        async for packet in self.socket:
            if packet.data == PING:
                await self.socket.send_str(PONG)
                await self._emit("heartbeat", {})
            elif packet.data.startswith(f'{EVENT}["events"'):
                event = json.decode(packet.data.removeprefix(EVENT))[1]
                if self.answer and event.get("message_id") == self.answer.id:
                    self._take(event["data"])
        self._end("The socket closed")

    def _take(self, event):
        match event:
            case {"type": "response:completion", "data": {"type": "response.output_text.delta", "delta": text}}:
                self.answer.receive(text)
            case {"type": "chat:message:error"}:
                self._end(str(event))
            case {"type": "chat:tasks:cancel"} | {"data": {"done": True}}:
                self._end()

    def _end(self, error=None):
        if self.ended and not self.ended.done():
            self.ended.set_result(error)


class OpenWebUI(System):
    name = "Open WebUI"
    health = "/health"
    has_library = True

    async def sign_in(self, password):
        """The first account of a new instance is its admin."""
        account = {"name": "Bench", "email": ADMIN, "password": password}
        try:
            admin = await self.api.call("POST", "/api/v1/auths/signin", account)
        except Refused:
            admin = await self.api.call("POST", "/api/v1/auths/signup", account)
        self.api = self.api.as_user(admin["token"])

    async def new_token(self):
        name = uuid.uuid4().hex
        account = {"name": name, "email": f"{name}@example.com", "password": uuid.uuid4().hex, "role": "user"}
        return (await self.api.call("POST", "/api/v1/auths/add", account))["token"]

    async def connect(self, api):
        return await Page(api).open()

    async def open_library(self):
        about = {"name": "Bench", "description": "Made by a benchmark"}
        self.knowledge = (await self.api.call("POST", "/api/v1/knowledge/create", about))["id"]

    async def add(self, files):
        """Its files become searchable and get their vectors in one step."""
        metadata = json.encode({"knowledge_id": self.knowledge}).decode()
        for name, content in files.items():
            await self.api.upload("/api/v1/files/?process_in_background=false", name, content, metadata=metadata)

    async def await_vectors(self):
        """`add` has waited for them."""

    async def searches(self):
        for name, hybrid in (("hybrid-search", True), ("vector-search", False)):
            await self.api.call("POST", "/api/v1/retrieval/config/update", {"ENABLE_RAG_HYBRID_SEARCH": hybrid})
            yield name

    async def search(self, query, count):
        body = {"collection_names": [self.knowledge], "query": query, "k": count}
        return (await self.api.call("POST", "/api/v1/retrieval/query/collection", body))["documents"][0]


class PassThrough(Relay):
    name = "Open WebUI, pass-through"
    path = COMPLETIONS

    def __init__(self, server):
        super().__init__(server.api.http, server.api.url)
        self.server = server

    @property
    def family(self):
        return self.server.family

    async def new_token(self):
        return self.server.api.token
