"""Nodes of one database must share their live state and their files. Each leaves a mark in both."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from citewell.base.errors import CannotStart, NotFound
from citewell.base.tasks import Tasks
from citewell.storage.files import Files
from citewell.storage.live import LiveState
from citewell.storage.nodes import BEAT_SECONDS, LOOK_SECONDS, RESTORE, SILENT_BEATS, Node

MARK_SECONDS = 600
ANOTHER = "Another node is running on this database, and does not share this one's"
NO_LIVE_STATE = f"{ANOTHER} live state: give all nodes the same CITEWELL_REDIS_URL"
NO_FILES = f"{ANOTHER} files: give all nodes the same bucket or shared folder in CITEWELL_FILES_URL"


@asynccontextmanager
async def sharing(node: Node, live: LiveState, files: Files) -> AsyncIterator[None]:
    """The node has joined, and is beating."""

    async def mark() -> None:
        # Again and again, since Redis may restart empty.
        with suppress(OSError):
            await live.put(f"node:{node.id}", "", MARK_SECONDS)

    async def unshared(other: str) -> str | None:
        if await live.get(f"node:{other}") is None:
            return NO_LIVE_STATE
        try:
            await files.get(f"nodes/{other[: len(node.seat)]}")
        except NotFound:
            return NO_FILES
        return None

    tasks = Tasks()
    await files.put(f"nodes/{node.seat}", node.id.encode())
    try:
        tasks.repeat(mark, BEAT_SECONDS)
        # One whose marks are missing may just have died, or just have come. Two more beats show that it has not.
        first = await node.others()
        for _ in range(int(SILENT_BEATS * BEAT_SECONDS / LOOK_SECONDS)):
            beats = await node.others()
            doubts = {other: why for other in (beats.keys() & first) - {RESTORE} if (why := await unshared(other))}
            if not doubts:
                break
            for other, why in doubts.items():
                if beats[other] >= first[other] + 2:
                    raise CannotStart(why)
            await asyncio.sleep(LOOK_SECONDS)
        yield
    finally:
        await tasks.close()
        with suppress(OSError):
            await files.delete(f"nodes/{node.seat}")
