"""Org tags form a tree. Holding a tag opens what was shared with it, or with any of its ancestors."""

from collections.abc import Collection
from typing import Annotated

import sqlalchemy as sa
from msgspec import Meta, Struct

from citewell.base.errors import BadRequest, Conflict, NotFound
from citewell.storage.database import Database
from citewell.storage.tables import org_tags, users

TagId = Annotated[str, Meta(min_length=1, max_length=64)]


class OrgTag(Struct):
    id: TagId
    parent: TagId | None = None


class OrgTags:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self) -> list[OrgTag]:
        return [OrgTag(*row) for row in await self._database.all(sa.select(org_tags).order_by(org_tags.c.id))]

    async def add(self, tag: OrgTag) -> None:
        if tag.id != tag.id.strip() or "/" in tag.id or "\n" in tag.id:
            raise BadRequest("An org tag's id is one line, with no / in it and no space at either end")
        # A parent must exist first and never changes, so there can be no cycle.
        await self.require([tag.parent] if tag.parent else [])
        try:
            await self._database.execute(org_tags.insert().values(id=tag.id, parent=tag.parent))
        except sa.exc.IntegrityError:
            raise Conflict(f"The org tag {tag.id} exists already") from None

    async def remove(self, tag: str) -> None:
        def withdraw(connection: sa.Connection) -> None:
            if connection.scalar(sa.select(org_tags.c.id).filter_by(parent=tag).limit(1)):
                raise Conflict(f"The org tag {tag} has children; remove those first")
            if not connection.execute(org_tags.delete().filter_by(id=tag)).rowcount:
                raise NotFound("No such org tag")
            for user in connection.execute(sa.select(users.c.id, users.c.org_tags).where(users.c.org_tags != [])).all():
                if tag in user.org_tags:
                    left = [held for held in user.org_tags if held != tag]
                    connection.execute(users.update().filter_by(id=user.id).values(org_tags=left))

        await self._database.transact(withdraw)

    async def require(self, tags: Collection[str]) -> None:
        if unknown := set(tags) - await self.with_ancestors(tags):
            raise BadRequest(f"There is no org tag {min(unknown)}; create it first")

    async def with_ancestors(self, tags: Collection[str]) -> frozenset[str]:
        if not tags:
            return frozenset()
        return frozenset(row.id for row in await self._database.all(_WITH_ANCESTORS, tags=list(tags)))


_held = sa.select(org_tags).where(org_tags.c.id.in_(sa.bindparam("tags"))).cte(recursive=True)
_WITH_ANCESTORS = sa.select(_held.union(sa.select(org_tags).join(_held, org_tags.c.id == _held.c.parent)).c.id)
