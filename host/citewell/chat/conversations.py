"""A user's conversations, and which of them is the current one."""

import uuid
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

import msgspec
import sqlalchemy as sa
from msgspec import UNSET, Meta, Struct, UnsetType

from citewell.base.errors import BadRequest, NotFound
from citewell.chat.prompts import PromptSettings
from citewell.plugins.manager import PluginManager
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.paging import Paging
from citewell.storage.tables import conversations, turns

CURRENT_SECONDS = 7 * 86_400
STOP = "stop"
"""The topic that carries the id of a generation to stop."""
ConversationStatus = Literal["ACTIVE", "ARCHIVED"]
BY_ID = sa.select(conversations).where(
    conversations.c.id == sa.bindparam("id"), conversations.c.user_id == sa.bindparam("user")
)


class Conversation(Struct, rename="camel"):
    conversation_id: str
    title: str
    status: ConversationStatus
    template: str | None
    updated_at: datetime

    @classmethod
    def of(cls, row: Row, chinese: bool) -> "Conversation":
        return cls(row.id, row.title or ("新对话" if chinese else "New chat"), row.status, row.template, row.updated_at)


class ConversationChanges(Struct, forbid_unknown_fields=True):
    title: Annotated[str, Meta(pattern=r"\S", max_length=200)] | UnsetType = UNSET
    status: ConversationStatus | UnsetType = UNSET
    template: str | UnsetType | None = UNSET


def window_key(conversation_id: str) -> str:
    return f"window:{conversation_id}"


def programs_conversation(user_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"citewell:programs:{user_id}"))


class Conversations:
    def __init__(self, database: Database, live: LiveState, plugins: PluginManager) -> None:
        self._database = database
        self._live = live
        self._plugins = plugins

    async def get(self, user_id: str, conversation_id: str) -> Row:
        if row := await self._database.first(BY_ID, id=conversation_id, user=user_id):
            return row
        raise NotFound("No such conversation")

    async def current(self, user_id: str) -> Row | None:
        conversation_id = await self._live.get(f"current:{user_id}")
        row = await self._database.first(BY_ID, id=conversation_id, user=user_id) if conversation_id else None
        return row if row and row.status == "ACTIVE" else None

    async def make_current(self, user_id: str, conversation_id: str) -> None:
        await self._live.put(f"current:{user_id}", conversation_id, CURRENT_SECONDS)

    async def switch(self, user_id: str, conversation_id: str) -> Row:
        row = await self.change(user_id, conversation_id, ConversationChanges(status="ACTIVE"))
        await self.make_current(user_id, conversation_id)
        return row

    async def create(self, user_id: str, template: str | None = None) -> Row:
        self._require_template(template)
        conversation_id = str(uuid.uuid4())
        await self._database.execute(
            conversations.insert(), [{"id": conversation_id, "user_id": user_id, "template": template}]
        )
        return await self.get(user_id, conversation_id)

    async def for_programs(self, user_id: str) -> Row:
        """Where the questions of the OpenAI-compatible API are kept."""
        conversation_id = programs_conversation(user_id)
        if row := await self._database.first(BY_ID, id=conversation_id, user=user_id):
            return row
        with suppress(sa.exc.IntegrityError):
            new = {"id": conversation_id, "user_id": user_id, "title": "API", "status": "ARCHIVED"}
            await self._database.execute(conversations.insert(), [new])
        return await self.get(user_id, conversation_id)

    async def page(
        self, user_id: str, status: ConversationStatus, words: str, paging: Paging
    ) -> tuple[list[Row], str | None]:
        query = sa.select(conversations).filter_by(user_id=user_id, status=status)
        if words:
            said = turns.c.question.icontains(words, autoescape=True) | turns.c.answer.icontains(words, autoescape=True)
            in_turns = sa.exists().where(turns.c.conversation_id == conversations.c.id, said)
            query = query.where(conversations.c.title.icontains(words, autoescape=True) | in_turns)
        rows, cursor = await paging.read(self._database, query, conversations.c.updated_at, descending=True)
        return list(rows), cursor

    async def change(self, user_id: str, conversation_id: str, changes: ConversationChanges) -> Row:
        if values := msgspec.to_builtins(changes):
            self._require_template(values.get("template"))
            await self._database.execute(
                conversations.update().filter_by(id=conversation_id, user_id=user_id).values(values)
            )
        return await self.get(user_id, conversation_id)

    async def delete(self, user_id: str, conversation_id: str) -> None:
        await self.get(user_id, conversation_id)
        running = sa.select(turns.c.id).filter_by(conversation_id=conversation_id, status="running")
        for turn in await self._database.all(running):
            self._live.publish(STOP, turn.id)
        await self._database.execute(conversations.delete().filter_by(id=conversation_id))
        await self._live.delete(window_key(conversation_id))

    def _require_template(self, template: str | None) -> None:
        if template is not None and self._plugins.current.settings(PromptSettings).template(template).id != template:
            raise BadRequest(f"There is no prompt template {template}")
