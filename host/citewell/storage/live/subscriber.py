"""The one connection on which a process hears all its topics from Redis."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog
from redis.asyncio import ConnectionPool
from redis.exceptions import RedisError

log = structlog.get_logger()
PING_SECONDS = 5
PATIENCE_SECONDS = 2
RECONNECT_SECONDS = 0.25


class Subscriber:
    def __init__(self, pool: ConnectionPool, prefix: str, receive: Callable[[str, str], None]) -> None:
        self.prefix = prefix
        self.wake = asyncio.Event()
        """Set when there is something to write, or `update` is due."""
        self.heard: set[str] = set()
        """The topics that Redis is known to send here."""
        self._pool = pool
        self._receive = receive
        self._connection: Any = None
        self._down = False
        self._followers: Counter[str] = Counter()
        self._changed: set[str] = set()
        self._asked: dict[str, asyncio.Event] = {}
        self._in_flight: Counter[str] = Counter()
        self._pinged = 0.0

    @asynccontextmanager
    async def following(self, topic: str) -> AsyncIterator[None]:
        """Waits until the topic is heard. While Redis is down it does not, and the topic is taken up afterwards."""
        self._followers[topic] += 1
        try:
            if topic not in self.heard:
                self._change(topic)
                with suppress(TimeoutError):
                    async with asyncio.timeout(0 if self._down else PATIENCE_SECONDS):
                        await self._asked.setdefault(topic, asyncio.Event()).wait()
            yield
        finally:
            self._followers[topic] -= 1
            if not self._followers[topic]:
                del self._followers[topic]
                self._asked.pop(topic, None)
                self._change(topic)

    async def update(self) -> None:
        """Tells Redis which topics have come and gone. A failure here is `listen`'s to notice."""
        if (connection := self._connection) is None:
            return
        changed, self._changed = self._changed, set()
        wanted = changed & self._followers.keys()
        self.heard -= changed - wanted
        self._in_flight.update(changed)
        commands = [("SUBSCRIBE" if topic in wanted else "UNSUBSCRIBE", self.prefix + topic) for topic in changed]
        if time.monotonic() >= self._pinged + PING_SECONDS:
            commands.append(("PING", ""))
            self._pinged = time.monotonic()
        if commands:
            with suppress(RedisError, OSError):
                await connection.send_packed_command(connection.pack_commands(commands), check_health=False)

    async def listen(self) -> None:
        while True:
            connection: Any = self._pool.make_connection()  # type: ignore[no-untyped-call]
            # Pings are answered, so a longer silence is a dead connection.
            connection.socket_timeout = 3 * PING_SECONDS
            try:
                await connection.connect()
                self._connection, self._down, self._changed = connection, False, set(self._followers)
                self.wake.set()
                while True:
                    self._dispatch(await connection.read_response())
            except Exception as error:
                if not self._down:
                    log.error("the connection to Redis is lost, and will be tried again", cause=type(error).__name__)
                self._down = True
            finally:
                self._connection, self.heard = None, set()
                self._in_flight.clear()
                await connection.disconnect(nowait=True)
            await asyncio.sleep(RECONNECT_SECONDS)

    def _change(self, topic: str) -> None:
        self._changed.add(topic)
        self.wake.set()

    def _dispatch(self, reply: Any) -> None:
        match reply:
            case ["message", channel, payload]:
                self._receive(channel.removeprefix(self.prefix), payload)
            case [("subscribe" | "unsubscribe") as kind, channel, _]:
                topic = channel.removeprefix(self.prefix)
                self._in_flight[topic] -= 1
                # Only the answer to the latest request says how things stand.
                if not self._in_flight[topic]:
                    del self._in_flight[topic]
                    if kind == "subscribe":
                        self.heard.add(topic)
                        self._asked.pop(topic, asyncio.Event()).set()
