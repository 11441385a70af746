"""Servers that speak OpenAI's protocol and store nothing."""

import aiohttp
from msgspec import json

from bench.systems.system import System


class EventStream:
    def __init__(self, api, path):
        self.api, self.path = api, path
        self.reply, self.stopped = None, False

    async def ask(self, answer):
        body = {"model": "mock", "stream": True, "messages": [{"role": "user", "content": answer.question}]}
        self.stopped = False
        async with await self.api.open("POST", self.path, body) as self.reply:
            try:
                async for line in self.reply.content:
                    if line.startswith(b"data: {"):
                        for choice in json.decode(line[6:])["choices"]:
                            answer.receive(choice["delta"].get("content") or "")
            except aiohttp.ClientConnectionError:
                if not self.stopped:
                    raise

    async def stop(self):
        self.stopped = True
        self.reply.close()

    async def new_chat(self):
        """Every request is one."""

    async def aclose(self):
        """It holds nothing open between requests."""


class Relay(System):
    path = "/v1/chat/completions"

    async def new_token(self):
        return self.api.token

    async def connect(self, api):
        return EventStream(api, self.path)


class LiteLLM(Relay):
    name = "LiteLLM"
    health = "/health/liveliness"

    async def sign_in(self, key):
        self.api = self.api.as_user(key)
        await self.api.call("GET", "/v1/models")
