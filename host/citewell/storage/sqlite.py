"""Connections to SQLite. A whole transaction goes to a thread at once; aiosqlite would go there for every call."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from citewell.base.tasks import uninterrupted

T = TypeVar("T")
PRAGMAS = ("busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON")


@dataclass(frozen=True)
class SqliteConnection:
    _connection: sa.Connection
    _threads: ThreadPoolExecutor

    async def run_sync(self, work: Callable[..., T], *arguments: Any) -> T:
        # A thread cannot be cancelled, and its connection must not go back to the pool under it.
        loop = asyncio.get_running_loop()
        return await uninterrupted(loop.run_in_executor(self._threads, work, self._connection, *arguments))


class SqliteEngine:
    """As much of SQLAlchemy's `AsyncEngine` as `Database` uses."""

    def __init__(self, url: sa.URL, connections: int, **options: Any) -> None:
        self.sync_engine = sa.create_engine(url, pool_size=connections, **options)
        sa.event.listen(self.sync_engine, "connect", _configure)
        self._free = asyncio.Semaphore(connections)
        self._threads = ThreadPoolExecutor(connections, "sqlite")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[SqliteConnection]:
        async with self._free:
            with self.sync_engine.connect() as connection:
                yield SqliteConnection(connection, self._threads)

    async def dispose(self) -> None:
        self.sync_engine.dispose()


def _configure(connection: Any, _: Any) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
