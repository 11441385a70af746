"""Live state inside one process."""

import math
import time
import zlib
from collections.abc import Callable
from typing import Any

from msgspec import msgpack

from citewell.storage.live.state import LiveState

SWEEP_SECONDS = 60


class LocalState(LiveState):
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._values: dict[str, tuple[Any, float]] = {}
        self._next_sweep = -math.inf

    async def open(self) -> None:
        """There is nothing to connect to."""

    def append(self, log: str, seq: int, entry: str, seconds: float) -> None:
        held: tuple[int, list[str]] = self._read(log) or (seq, [])
        held[1].append(entry)
        self._write(log, held, seconds)

    def seal(self, log: str) -> None:
        if log in self._values:
            (first, entries), expiry = self._values[log]
            self._values[log] = ((first, zlib.compress(msgpack.encode(entries), 1)), expiry)

    async def entries(self, log: str, start: int, limit: int) -> list[tuple[int, str]]:
        first, entries = self._read(log) or (0, [])
        if isinstance(entries, bytes):
            entries = msgpack.decode(zlib.decompress(entries))
        skipped = max(0, start - first)
        return list(enumerate(entries[skipped : skipped + limit], first + skipped))

    async def count(self, key: str, seconds: float, most: int = 2**53) -> tuple[int, float]:
        count = self._read(key) or 0
        if count:
            seconds = self._values[key][1] - self._clock()
        if count < most:
            self._write(key, count + 1, seconds)
        return count + 1, seconds

    async def get(self, key: str) -> str | None:
        value: str | None = self._read(key)
        return value

    async def put(self, key: str, value: str, seconds: float) -> None:
        self._write(key, value, seconds)

    async def add(self, key: str, value: str, seconds: float) -> bool:
        if absent := self._read(key) is None:
            self._write(key, value, seconds)
        return absent

    async def delete(self, key: str) -> None:
        self._values.pop(key, None)

    async def close(self) -> None:
        self._values.clear()

    def _read(self, key: str) -> Any:
        value, expiry = self._values.get(key, (None, 0.0))
        return value if expiry > self._clock() else None

    def _write(self, key: str, value: Any, seconds: float) -> None:
        now = self._clock()
        if now >= self._next_sweep:
            self._values = {key: held for key, held in self._values.items() if held[1] > now}
            self._next_sweep = now + SWEEP_SECONDS
        self._values[key] = (value, now + seconds)
