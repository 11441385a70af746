"""Work on a document is leased in SQL, so it survives a restart and is shared between nodes."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from citewell.base.tasks import persistently
from citewell.storage.database import Condition, Database, Row
from citewell.storage.nodes import Node, is_gone
from citewell.storage.tables import documents

FREE = sa.or_(documents.c.node.is_(None), is_gone(documents.c.node))
UNLEASED = {"node": None, "lease": None}
RESTAMPED = {"stamp": documents.c.stamp + 1}


class Jobs:
    def __init__(self, database: Database, node: Node) -> None:
        self._database = database
        self._node = node
        self.to_read = asyncio.Event()
        self.to_embed = asyncio.Event()

    async def waiting(self, due: Condition, limit: int) -> Sequence[Row]:
        """Those that have been tried least come first, so that one bad document holds up no other."""
        query = sa.select(documents.c.id, documents.c.attempts, documents.c.chunk_count).where(due, FREE)
        return await self._database.all(query.order_by(documents.c.attempts, documents.c.serial).limit(limit))

    async def claim(self, due: Condition, document_ids: Sequence[str]) -> Sequence[Row]:
        """Those that no other node took first, under one lease."""
        lease = str(uuid.uuid4())
        claiming = documents.update().where(documents.c.id.in_(document_ids), due, FREE)

        def take(connection: sa.Connection) -> Sequence[Row]:
            connection.execute(claiming.values(node=self._node.id, lease=lease, attempts=documents.c.attempts + 1))
            return connection.execute(sa.select(documents).filter_by(lease=lease)).all()

        try:
            return await self._database.transact(take)
        except ConnectionError:
            # The commit may have gone through.
            await self.release(lease)
            raise

    async def update(self, job: Row, **values: Any) -> bool:
        """False once the document has been deleted or replaced."""
        return bool(await self._database.execute(_held(job).values(values)))

    async def update_with(
        self, job: Row, values: dict[str, Any], statement: sa.Executable, rows: Sequence[dict[str, Any]] | None = None
    ) -> bool:
        """Like `update`, and runs the statement in the same transaction if the lease holds."""

        def both(connection: sa.Connection) -> bool:
            if holds := bool(connection.execute(_held(job).values(values)).rowcount):
                connection.execute(statement, rows)
            return holds

        return await self._database.transact(both)

    async def release(self, lease: str, **values: Any) -> None:
        releasing = documents.update().filter_by(lease=lease).values(**UNLEASED, **values)
        await persistently(lambda: self._database.execute(releasing))


def _held(job: Row) -> sa.Update:
    return documents.update().filter_by(id=job.id, lease=job.lease)
