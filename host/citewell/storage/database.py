"""Connections to SQLite, MySQL or PostgreSQL."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from citewell.base.errors import CannotStart
from citewell.base.tasks import uninterrupted
from citewell.storage.servers import server_engine

Row: TypeAlias = sa.Row[*tuple[Any, ...]]
Query: TypeAlias = sa.Select[*tuple[Any, ...]]
Condition: TypeAlias = sa.ColumnElement[bool]

DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "mysql": "mysql+asyncmy",
    "mariadb": "mysql+asyncmy",
    "postgres": "postgresql+asyncpg",
    "postgresql": "postgresql+asyncpg",
}


def database_url(configured: str | None, default: Path) -> sa.URL:
    if configured is None:
        return sa.URL.create(DRIVERS["sqlite"], database=str(default))
    try:
        url = sa.make_url(configured)
        return url.set(drivername=DRIVERS[url.get_backend_name()])
    except (sa.exc.ArgumentError, KeyError, ValueError):
        raise CannotStart("CITEWELL_DATABASE_URL must be a mysql:// or postgresql:// URL") from None


class Database:
    """Single statements outlast a cancellation, which would otherwise cost their connection."""

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self._reader = _engine(url, 4, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True)
        # SQLite takes one writer at a time. A pool of one makes them queue, where they would find it locked.
        # After a server's restart, /readyz renews the readers' stale connections, and a ping renews the writers'.
        self._writer = _engine(url, 1, pool_pre_ping=url.get_backend_name() != "sqlite")

    async def all(self, query: Query, **values: Any) -> Sequence[Row]:
        async def read() -> Sequence[Row]:
            async with self._reader.connect() as connection:
                return (await connection.execute(query, values)).all()

        return await uninterrupted(read())

    async def first(self, query: Query, **values: Any) -> Row | None:
        return next(iter(await self.all(query, **values)), None)

    async def execute(self, statement: sa.Executable, rows: Sequence[dict[str, Any]] | None = None) -> int:
        """Runs in a transaction of its own, and returns the number of rows that matched."""

        async def write() -> int:
            async with self.transaction() as connection:
                return (await connection.execute(statement, rows)).rowcount

        return await uninterrupted(write())

    def transaction(self) -> AbstractAsyncContextManager[AsyncConnection]:
        return self._writer.begin()

    def connect(self) -> AsyncConnection:
        """For a long read, in a transaction that is never committed."""
        return self._writer.connect()

    def admit_other_writers(self) -> None:
        """SQLite has no `FOR UPDATE`. With several processes, a transaction takes the write lock before it reads."""
        if self.url.get_backend_name() == "sqlite":
            sa.event.listen(self._writer.sync_engine, "begin", lambda begun: begun.exec_driver_sql("BEGIN IMMEDIATE"))

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def _engine(url: sa.URL, sqlite_connections: int, **options: Any) -> AsyncEngine:
    # Parameters are users' text and secrets, so they stay out of error messages.
    options["hide_parameters"] = True
    if url.get_backend_name() != "sqlite":
        return server_engine(url, **options)
    engine = create_async_engine(url, pool_size=sqlite_connections, max_overflow=0, **options)

    @sa.event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        cursor = connection.cursor()
        for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            cursor.execute(f"PRAGMA {pragma}")
        cursor.close()

    return engine
