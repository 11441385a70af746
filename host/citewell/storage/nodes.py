"""Which processes are alive. Work is leased to a node, and is taken back once that node is gone."""

import socket
import uuid
from collections import Counter
from pathlib import Path

import sqlalchemy as sa

from citewell.storage.database import Condition, Database
from citewell.storage.tables import nodes

BEAT_SECONDS = 2
SILENT_BEATS = 4


class Node:
    """Silence is counted in this node's own beats, so neither clocks nor a database outage can fake a death."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        # An id begins with its seat, so a restart knows its dead predecessor without waiting.
        self._seat = uuid.uuid5(uuid.NAMESPACE_URL, f"{socket.gethostname()}:{folder}").hex[:16]
        self.id = self._seat + uuid.uuid4().hex[:16]
        self._silence: Counter[tuple[str, int]] = Counter()

    async def join(self) -> None:
        await self._database.execute(nodes.delete().where(nodes.c.id.startswith(self._seat)))
        await self.beat()

    async def leave(self) -> None:
        await self._database.execute(nodes.delete().where(nodes.c.id == self.id))

    async def beat(self) -> None:
        earlier, self._silence = self._silence, Counter()
        if not await self._database.execute(nodes.update().where(nodes.c.id == self.id).values(beat=nodes.c.beat + 1)):
            await self._database.execute(nodes.insert().values(id=self.id))
        for other, beat in await self._database.all(sa.select(nodes).where(nodes.c.id != self.id)):
            self._silence[other, beat] = earlier[other, beat] + 1
            if self._silence[other, beat] > SILENT_BEATS:
                await self._database.execute(nodes.delete().where(nodes.c.id == other, nodes.c.beat == beat))


def is_gone(node: sa.Column[str]) -> Condition:
    return node.not_in(sa.select(nodes.c.id))
