"""Reading turns back. Whenever stored citations leave here, they have been checked against the reader."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from citewell.accounts.users import User
from citewell.base.errors import NotFound
from citewell.chat.feedback import Rating
from citewell.chat.sources import place
from citewell.chat.turn import UNAVAILABLE, Citation, Turn
from citewell.knowledge.catalog import Catalog
from citewell.sdk import Passage
from citewell.storage.database import Database
from citewell.storage.paging import Page, Paging
from citewell.storage.tables import conversations, feedback, turns, users

RATED_TURNS = sa.select(turns, feedback.c.rating).outerjoin_from(turns, feedback, feedback.c.turn_id == turns.c.id)


class Filter(Struct):
    user_id: str | None
    conversation_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    newest_first: bool = False


class Opened(Struct):
    citation: Citation
    source: Literal["current", "changed", "removed"]


class Verdict(Struct, rename="camel"):
    rating: Rating
    reason: str | None
    username: str
    created_at: datetime
    turn: Turn


class History:
    def __init__(self, database: Database, catalog: Catalog) -> None:
        self._database = database
        self._catalog = catalog

    async def get(self, user: User, generation_id: str) -> Turn:
        row = await self._database.first(RATED_TURNS.where(turns.c.id == generation_id, turns.c.user_id == user.id))
        if row is None:
            raise NotFound("No such generation")
        return (await self.checked(user, [Turn.of(row)]))[0]

    async def page(self, reader: User, wanted: Filter, paging: Paging) -> Page[Turn]:
        query = RATED_TURNS
        if wanted.conversation_id:
            query = query.where(turns.c.conversation_id == wanted.conversation_id)
        if wanted.user_id and wanted.conversation_id:
            # Asked of the conversation, or the database would walk through all of the user's turns.
            query = query.where(
                sa.exists().where(
                    conversations.c.id == wanted.conversation_id, conversations.c.user_id == wanted.user_id
                )
            )
        elif wanted.user_id:
            query = query.where(turns.c.user_id == wanted.user_id)
        if wanted.since:
            query = query.where(turns.c.created_at >= wanted.since)
        if wanted.until:
            query = query.where(turns.c.created_at <= wanted.until)
        rows, cursor = await paging.read(self._database, query, turns.c.serial, descending=wanted.newest_first)
        return Page(await self.checked(reader, [Turn.of(row) for row in rows]), cursor)

    async def verdicts(self, reader: User, rating: Rating | None, paging: Paging) -> Page[Verdict]:
        given = *feedback.c["serial", "rating", "reason"], feedback.c.created_at.label("rated_at"), users.c.username
        query = sa.select(turns, *given).join_from(feedback, turns).join(users, users.c.id == feedback.c.user_id)
        query = query.where(feedback.c.rating == rating) if rating else query
        rows, cursor = await paging.read(self._database, query, feedback.c.serial, descending=True)
        rated = zip(rows, await self.checked(reader, [Turn.of(row) for row in rows]), strict=True)
        return Page([Verdict(row.rating, row.reason, row.username, row.rated_at, turn) for row, turn in rated], cursor)

    async def checked(self, reader: User, stored: Sequence[Turn]) -> list[Turn]:
        cited = {each["documentId"] for turn in stored for each in (*turn.citations.values(), *(turn.passages or ()))}
        if not cited:
            return list(stored)
        readable = await self._catalog.fingerprints(reader, cited)

        def check(citation: Citation) -> Citation:
            return citation if citation["documentId"] in readable else UNAVAILABLE

        return [
            msgspec.structs.replace(
                turn,
                citations={number: check(citation) for number, citation in turn.citations.items()},
                passages=turn.passages and [check(passage) for passage in turn.passages],
            )
            for turn in stored
        ]

    async def open_citation(self, reader: User, turn: Turn, number: str) -> Opened:
        """Of a turn that has been checked."""
        if (citation := turn.citations.get(number)) is None:
            raise NotFound("No such citation")
        document_id = citation.get("documentId", "")
        if not (fingerprint := (await self._catalog.fingerprints(reader, [document_id])).get(document_id)):
            return Opened(UNAVAILABLE, "removed")
        return Opened(citation, "current" if fingerprint == citation["fingerprint"] else "changed")

    async def markdown(self, user: User, conversation_id: str, title: str) -> str:
        parts, paging = [f"# {title}"], Paging()
        while True:
            page = await self.page(user, Filter(user.id, conversation_id), paging)
            for turn in page.items:
                parts += [] if turn.superseded else _as_markdown(turn)
            if not page.next:
                return "\n\n".join(filter(None, parts)) + "\n"
            paging = Paging(page.next)


def _as_markdown(turn: Turn) -> list[str]:
    sources = [
        f"- [{number}] " + ("(unavailable)" if citation == UNAVAILABLE else place(msgspec.convert(citation, Passage)))
        for number, citation in turn.citations.items()
    ]
    ending = "" if turn.status == "completed" else f"*({turn.status})*"
    return ["---", "> " + turn.question.replace("\n", "\n> "), turn.answer, ending, "\n".join(sources)]
