"""Writing turns: the question before the model is called, the answer as it grows, and how it ended."""

from collections.abc import Sequence

import sqlalchemy as sa

from citewell.base.errors import NotFound
from citewell.chat.turn import Turn
from citewell.storage.database import Database, Row
from citewell.storage.nodes import Node, is_gone
from citewell.storage.tables import conversations, turns

TITLE_LENGTH = 50
RUNNING = turns.c.status == "running"
SAVE = turns.update().where(turns.c.id == sa.bindparam("generation"), RUNNING)
BY_ID = sa.select(turns).where(turns.c.id == sa.bindparam("generation"), turns.c.user_id == sa.bindparam("user"))
BY_REQUEST = sa.select(turns.c.id).where(
    turns.c.user_id == sa.bindparam("user"), turns.c.request_id == sa.bindparam("request")
)
ACTIVE = sa.select(turns.c.id).where(RUNNING, turns.c.user_id == sa.bindparam("user")).order_by(turns.c.serial)
RUNNING_AT = sa.select(turns.c.id).where(RUNNING, turns.c.node == sa.bindparam("node"))
_conversation = conversations.update().where(conversations.c.id == sa.bindparam("conversation"))
USE = _conversation.values(title=sa.func.coalesce(conversations.c.title, sa.bindparam("first_title")))
REVIVE = USE.values(status="ACTIVE")
OUTDATE = _conversation.values(version=conversations.c.version + 1)
NEW_CONVERSATION, NEW_TURN = conversations.insert(), turns.insert()


class Turns:
    def __init__(self, database: Database, node: Node) -> None:
        self._database = database
        self._node = node

    async def get(self, user_id: str, generation_id: str) -> Turn | None:
        row = await self._database.first(BY_ID, generation=generation_id, user=user_id)
        return Turn.of(row) if row else None

    async def by_request(self, user_id: str, request_id: str | None) -> str | None:
        row = request_id and await self._database.first(BY_REQUEST, user=user_id, request=request_id)
        return row.id if row else None

    async def active(self, user_id: str) -> list[str]:
        return [row.id for row in await self._database.all(ACTIVE, user=user_id)]

    async def begin(self, turn: Turn, *, new_conversation: bool, revive: bool = True) -> None:
        title = " ".join(turn.question[:1000].split())[:TITLE_LENGTH] or None
        key = {"conversation": turn.conversation_id}
        use = key | {"first_title": title, "updated_at": turn.created_at}

        def store(connection: sa.Connection) -> None:
            if new_conversation:
                connection.execute(
                    NEW_CONVERSATION, {"id": turn.conversation_id, "user_id": turn.user_id, "title": title}
                )
            elif not connection.execute(REVIVE if revive else USE, use).rowcount:
                raise NotFound("No such conversation")
            if turn.replaces:
                replaced = turns.update().filter_by(id=turn.replaces, conversation_id=turn.conversation_id)
                if not connection.execute(replaced.values(superseded=True)).rowcount:
                    raise NotFound("No such generation in this conversation")
                connection.execute(OUTDATE, key)
            connection.execute(NEW_TURN, turn.row() | {"node": self._node.id})

        await self._database.transact(store)

    async def checkpoint(self, running: Sequence[Turn]) -> None:
        if running:
            await self._database.execute(
                SAVE, [turn.progress() | {"generation": turn.generation_id} for turn in running]
            )

    async def finish(self, turn: Turn) -> None:
        def save(connection: sa.Connection) -> None:
            connection.execute(OUTDATE, {"conversation": turn.conversation_id})
            connection.execute(SAVE, turn.progress() | {"generation": turn.generation_id})

        await self._database.transact(save)

    async def running_here(self) -> set[str]:
        return {row.id for row in await self._database.all(RUNNING_AT, node=self._node.id)}

    async def interrupt_orphans(self, forgotten: set[str]) -> Sequence[Row]:
        """Ends the turns whose process has died or has forgotten them, with what they had written."""
        orphaned = is_gone(turns.c.node) | turns.c.id.in_(forgotten)
        orphans = await self._database.all(sa.select(turns).where(RUNNING, orphaned))
        for row in orphans:
            turn = Turn.of(row)
            turn.end("interrupted")
            turn.seq += 1
            await self.finish(turn)
        return orphans
