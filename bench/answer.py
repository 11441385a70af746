"""One answer from the mock model: what to ask for, and what arrived when."""

import asyncio
import time
import uuid

# Each token is the millisecond at which it left the mock. It wraps, to stay as short as a word.
WRAP = 100_000


def stamp():
    return int(time.monotonic() * 1000) % WRAP


class Answer:
    """`pace` is in tokens a second. A held answer waits in the mock until all of them are released together."""

    def __init__(self, tokens, pace=50, *, held=False):
        self.id, self.tokens = uuid.uuid4().hex, tokens
        self.question = f"bench {self.id} {tokens} {pace} {'held' if held else 'now'}"
        self.begun = asyncio.Event()
        self.asked_at = self.first_token_ms = None
        self.lags = []

    def receive(self, text):
        now = stamp()
        self.lags += [(now - int(token)) % WRAP for token in text.split()]
        if self.lags and not self.begun.is_set():
            self.first_token_ms = 1000 * (time.monotonic() - self.asked_at)
            self.begun.set()

    async def ask(self, client):
        self.asked_at = time.monotonic()
        await client.ask(self)

    async def complete(self, client, delay=0):
        """A system earns no figure by dropping tokens."""
        await asyncio.sleep(delay)
        await self.ask(client)
        if len(self.lags) != self.tokens:
            raise RuntimeError(f"{len(self.lags)} of {self.tokens} tokens arrived")
        return self
