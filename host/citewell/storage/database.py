"""Connections to SQLite, MySQL or PostgreSQL."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from citewell.base.errors import CannotStart
from citewell.base.tasks import uninterrupted
from citewell.storage.servers import server_engine
from citewell.storage.sqlite import SqliteConnection, SqliteEngine

T = TypeVar("T")
Connection: TypeAlias = AsyncConnection | SqliteConnection
Row: TypeAlias = sa.Row[*tuple[Any, ...]]
Query: TypeAlias = sa.Select[*tuple[Any, ...]]
Condition: TypeAlias = sa.ColumnElement[bool]

DRIVERS = {
    "sqlite": "sqlite+pysqlite",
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
    """Reads and transactions outlast a cancellation, which would otherwise cost their connection."""

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self._reader = _engine(url, 4, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True)
        # SQLite takes one writer at a time. A pool of one makes them queue, where they would find it locked.
        # After a server's restart, /readyz renews the readers' stale connections, and a ping renews the writers'.
        self._writer = _engine(url, 1, pool_pre_ping=url.get_backend_name() != "sqlite")

    async def all(self, query: Query, **values: Any) -> Sequence[Row]:
        return await uninterrupted(_run(self._reader, lambda connection: connection.execute(query, values).all()))

    async def first(self, query: Query, **values: Any) -> Row | None:
        return next(iter(await self.all(query, **values)), None)

    async def execute(self, statement: sa.Executable, rows: Sequence[dict[str, Any]] | None = None) -> int:
        """Runs in a transaction of its own, and returns the number of rows that matched."""
        return await self.transact(lambda connection: connection.execute(statement, rows).rowcount)

    async def transact(self, work: Callable[[sa.Connection], T]) -> T:
        """Commits what `work` does, unless it raises. Being a plain function, it can wait for nothing else."""

        def transaction(connection: sa.Connection) -> T:
            with connection.begin():
                return work(connection)

        return await uninterrupted(_run(self._writer, transaction))

    def connect(self) -> AbstractAsyncContextManager[Connection]:
        """For long work in several steps. What it has not committed is rolled back."""
        return self._writer.connect()

    def admit_other_writers(self) -> None:
        """SQLite has no `FOR UPDATE`. With several processes, a transaction takes the write lock before it reads."""
        if self.url.get_backend_name() == "sqlite":
            sa.event.listen(self._writer.sync_engine, "begin", lambda begun: begun.exec_driver_sql("BEGIN IMMEDIATE"))

    async def close(self) -> None:
        await self._reader.dispose()
        await self._writer.dispose()


def _engine(url: sa.URL, sqlite_connections: int, **options: Any) -> AsyncEngine | SqliteEngine:
    # Parameters are users' text and secrets, so they stay out of error messages.
    options["hide_parameters"] = True
    if url.get_backend_name() == "sqlite":
        return SqliteEngine(url, sqlite_connections, **options)
    return server_engine(url, **options)


async def _run(engine: AsyncEngine | SqliteEngine, work: Callable[[sa.Connection], T]) -> T:
    async with engine.connect() as connection:
        return await connection.run_sync(work)
