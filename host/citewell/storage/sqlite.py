"""Connections to SQLite. A whole transaction goes to a thread at once; aiosqlite would go there for every call."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

T = TypeVar("T")
WAIT_SECONDS = 30
PRAGMAS = (f"busy_timeout={WAIT_SECONDS * 1000}", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON")


@dataclass(frozen=True)
class SqliteConnection:
    _connection: sa.Connection
    _threads: ThreadPoolExecutor

    async def run_sync(self, work: Callable[..., T], *arguments: Any) -> T:
        running = asyncio.get_running_loop().run_in_executor(self._threads, work, self._connection, *arguments)
        try:
            return await asyncio.shield(running)
        finally:
            # However often it is cancelled: closing a connection under its thread can crash the process.
            while not running.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([running])


class SqliteEngine:
    """As much of SQLAlchemy's `AsyncEngine` as `Database` uses."""

    def __init__(self, url: sa.URL, connections: int, **options: Any) -> None:
        self.sync_engine = sa.create_engine(url, pool_size=connections, **options)
        sa.event.listen(self.sync_engine, "connect", _configure)
        self._free = asyncio.Semaphore(connections)
        self._threads = ThreadPoolExecutor(connections, "sqlite")

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[SqliteConnection]:
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await self._free.acquire()
        except TimeoutError:
            raise sa.exc.TimeoutError(f"The database was busy for {WAIT_SECONDS} s") from None
        try:
            with self.sync_engine.connect() as connection:
                yield SqliteConnection(connection, self._threads)
        finally:
            self._free.release()

    async def dispose(self) -> None:
        self.sync_engine.dispose()


def _configure(connection: Any, _: Any) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
