"""Which processes are alive. Work is leased to a node, and is taken back once that node is gone."""

import asyncio
import socket
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
import structlog

from citewell.storage.database import Condition, Database
from citewell.storage.tables import nodes

log = structlog.get_logger()
BEAT_SECONDS = 2
SILENT_BEATS = 4
LOOK_SECONDS = 0.2
RESTORE = "restore"
"""While a node of this name is there, all others stand aside."""


class Node:
    """Silence is counted in this node's own beats, so neither clocks nor a database outage can fake a death."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        # An id begins with its seat, so a restart knows its dead predecessor without waiting.
        self.seat = uuid.uuid5(uuid.NAMESPACE_URL, f"{socket.gethostname()}:{folder}").hex[:16]
        self.id = self.seat + uuid.uuid4().hex[:16]
        self.recalled = False
        """A restore waits for this node to leave."""
        self._silence: Counter[tuple[str, int]] = Counter()

    async def join(self) -> None:
        while True:
            await self.wait_out_restore()
            await self.clear_seat()
            await self.beat()
            if not self.recalled:
                return
            await self.leave()

    async def clear_seat(self) -> None:
        """For the holder of the folder's lock."""
        await self._database.execute(nodes.delete().where(nodes.c.id.startswith(self.seat)))

    async def leave(self) -> None:
        # With the database down, the others find out by its silence.
        with suppress(OSError):
            await self._database.execute(nodes.delete().where(nodes.c.id == self.id))

    async def beat(self) -> None:
        earlier, self._silence = self._silence, Counter()
        if not await self._database.execute(nodes.update().where(nodes.c.id == self.id).values(beat=nodes.c.beat + 1)):
            await self._database.execute(nodes.insert().values(id=self.id))
        others = await self.others()
        self.recalled = RESTORE in others
        for other, beat in others.items():
            self._silence[other, beat] = earlier[other, beat] + 1
            if self._silence[other, beat] > SILENT_BEATS:
                await self._remove(other, beat)

    async def others(self) -> dict[str, int]:
        """How often each has beaten."""
        return {row.id: row.beat for row in await self._database.all(sa.select(nodes).where(nodes.c.id != self.id))}

    async def wait_out_restore(self) -> None:
        looks: Counter[int] = Counter()
        while (beat := (await self.others()).get(RESTORE)) is not None:
            if not looks:
                log.warning("waiting for a restore to end")
            looks[beat] += 1
            if looks[beat] * LOOK_SECONDS > SILENT_BEATS * BEAT_SECONDS:
                # It has died, or else it is in its transaction, which holds this row until it ends.
                with suppress(sa.exc.OperationalError):
                    await self._remove(RESTORE, beat)
            await asyncio.sleep(LOOK_SECONDS)

    async def _remove(self, other: str, beat: int) -> None:
        await self._database.execute(nodes.delete().where(nodes.c.id == other, nodes.c.beat == beat))


def is_gone(node: sa.Column[str]) -> Condition:
    return node.not_in(sa.select(nodes.c.id))
