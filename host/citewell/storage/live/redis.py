"""Live state that all nodes share.

Listeners in this process are called directly. Whatever else was appended or published since the last write goes to
Redis as one command, so an event costs about as much as it does in one process.
"""

import asyncio
import uuid
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from msgspec import json, msgpack
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as LostConnection
from redis.exceptions import RedisError

from citewell.base.errors import CannotStart
from citewell.base.tasks import Tasks
from citewell.storage.errors import Unreachable
from citewell.storage.live.state import Listener, LiveState, Part
from citewell.storage.live.subscriber import PING_SECONDS, Subscriber

PREFIX = "citewell:"
CONNECTIONS = 16
TIMEOUT_SECONDS = 3
BATCH = 1_000
BACKLOG = 100_000

# A message that only its sender listens to is not sent back. A repeated entry is refused by XADD, and ignored.
WRITE = """
local prefix, channels = ARGV[1], ARGV[2]
for _, item in ipairs(cmsgpack.unpack(ARGV[3])) do
  if #item == 4 then
    redis.pcall('XADD', prefix .. item[1], item[2] .. '-1', '', item[3])
    redis.call('PEXPIRE', prefix .. item[1], math.ceil(item[4] * 1000))
  elseif redis.call('PUBSUB', 'NUMSUB', channels .. item[1])[2] > (item[3] and 1 or 0) then
    redis.call('PUBLISH', channels .. item[1], item[2])
  end
end
"""
COUNT = """
local count = redis.call('INCR', KEYS[1])
if count == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
if count > tonumber(ARGV[2]) then redis.call('DECR', KEYS[1]) end
return {count, redis.call('PTTL', KEYS[1])}
"""


class RedisState(LiveState):
    def __init__(self, url: str) -> None:
        super().__init__()
        self._pool = _pool(url)
        self._redis: Any = Redis.from_pool(self._pool)
        place = self._pool.connection_kwargs
        self._name = f"Redis at {place.get('path') or place.get('host', 'localhost')}:{place.get('port', 6379)}"
        self._id = uuid.uuid4().hex[:12]
        # Unlike keys, channels are common to all of a server's databases.
        self._subscriber = Subscriber(self._pool, f"{PREFIX}{place.get('db', 0)}:", self._receive)
        self._write = self._redis.register_script(WRITE)
        self._count = self._redis.register_script(COUNT)
        # When Redis falls behind, the oldest are dropped: readers notice a gap, and SQL has the answer.
        self._outbox: deque[tuple[Any, ...]] = deque(maxlen=BACKLOG)
        self._writing = asyncio.Lock()
        self._tasks = Tasks()

    async def open(self) -> None:
        await self.get("ready")
        self._tasks.spawn(self._subscriber.listen())
        self._tasks.repeat(self._flush, PING_SECONDS, self._subscriber.wake)

    def append(self, log: str, seq: int, entry: str, seconds: float) -> None:
        self._outbox.append((log, seq, entry, seconds))
        self._subscriber.wake.set()

    def seal(self, log: str) -> None:
        """A stream is packed as it grows."""

    async def entries(self, log: str, start: int, limit: int) -> list[tuple[int, str]]:
        await self._flush()
        with self._reaching():
            found = await self._redis.xrange(PREFIX + log, start, count=limit)
        return [(int(key.partition("-")[0]), fields[""]) for key, fields in found]

    async def count(self, key: str, seconds: float, most: int = 2**53) -> tuple[int, float]:
        with self._reaching():
            count, left = await self._count([PREFIX + key], [_milliseconds(seconds), most])
        return count, left / 1000

    async def get(self, key: str) -> str | None:
        with self._reaching():
            value: str | None = await self._redis.get(PREFIX + key)
        return value

    async def put(self, key: str, value: str, seconds: float) -> None:
        with self._reaching():
            await self._redis.set(PREFIX + key, value, px=_milliseconds(seconds))

    async def add(self, key: str, value: str, seconds: float) -> bool:
        with self._reaching():
            return bool(await self._redis.set(PREFIX + key, value, px=_milliseconds(seconds), nx=True))

    async def delete(self, key: str) -> None:
        with self._reaching():
            await self._redis.delete(PREFIX + key)

    def publish(self, topic: str, *message: Part) -> None:
        self._outbox.append((topic, json.encode((self._id, message)).decode()))
        self._subscriber.wake.set()
        super().publish(topic, *message)

    @asynccontextmanager
    async def subscribe(self, topic: str, listener: Listener) -> AsyncIterator[None]:
        async with super().subscribe(topic, listener), self._subscriber.following(topic):
            yield

    async def close(self) -> None:
        await self._flush()
        await self._tasks.close()
        await self._redis.aclose()

    def _receive(self, topic: str, payload: str) -> None:
        sender, message = json.decode(payload)
        if sender != self._id:
            super().publish(topic, *message)

    async def _flush(self) -> None:
        """Subscriptions change only between writes, so a write knows which of them Redis counts."""
        async with self._writing:
            with suppress(RedisError, OSError):
                for _ in range(0, len(self._outbox), BATCH):
                    heard = self._subscriber.heard
                    taken = (self._outbox.popleft() for _ in range(min(BATCH, len(self._outbox))))
                    batch = [item if len(item) == 4 else (*item, item[0] in heard) for item in taken]
                    await self._write([], [PREFIX, self._subscriber.prefix, msgpack.encode(batch)])
            await self._subscriber.update()

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as error:
            raise Unreachable(self._name, error) from None


def _pool(url: str) -> BlockingConnectionPool:
    try:
        return BlockingConnectionPool.from_url(
            url,
            max_connections=CONNECTIONS,
            timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            # Once, for a connection that a restart has left stale.
            retry=Retry(NoBackoff(), 1, (LostConnection,)),
            protocol=2,
            decode_responses=True,
        )
    except ValueError:
        raise CannotStart("CITEWELL_REDIS_URL must be a redis://, rediss:// or unix:// URL") from None


def _milliseconds(seconds: float) -> int:
    return max(1, round(seconds * 1000))
