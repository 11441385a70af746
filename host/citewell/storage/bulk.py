"""The database as ingestion uses it: behind anyone who is waiting for an answer to begin."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import sqlalchemy as sa

from citewell.storage.database import Database, Query, Row

T = TypeVar("T")
PAUSE_SECONDS = 0.015


class BulkDatabase(Database):
    """It shares the connections of another. Each step waits for one pause at most, so it is never starved."""

    def __init__(self, database: Database) -> None:
        self.url, self._reader, self._writer = database.url, database._reader, database._writer
        self._one_writer = asyncio.Lock()
        self._resume_at = 0.0

    def give_way(self) -> None:
        """For about as long as it takes to admit a question and call the model."""
        self._resume_at = time.monotonic() + PAUSE_SECONDS

    async def all(self, query: Query, **values: Any) -> Sequence[Row]:
        await self._wait()
        return await super().all(query, **values)

    async def transact(self, work: Callable[[sa.Connection], T]) -> T:
        # They queue here, so that a question finds at most one of them ahead of it. A cancelled one leaves the queue.
        async with self._one_writer:
            await self._wait()
            return await super().transact(work)

    async def _wait(self) -> None:
        if (left := self._resume_at - time.monotonic()) > 0:
            await asyncio.sleep(left)
