"""Lists that cost the same on every page, however long they are."""

import base64
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa

from citewell.base.errors import BadRequest
from citewell.storage.database import Database, Query, Row

T = TypeVar("T")


class Page(msgspec.Struct, Generic[T]):
    items: list[T]
    next: str | None = None


class Paging(msgspec.Struct):
    cursor: str | None = None
    limit: int = 100

    async def read(
        self, database: Database, query: Query, key: sa.Column[Any], *, descending: bool = False
    ) -> tuple[Sequence[Row], str | None]:
        """A page of rows in the order of `key`, and the cursor of the next page."""
        if self.cursor:
            last = self._position(key)
            query = query.where(key < last if descending else key > last)
        rows = await database.all(query.order_by(key.desc() if descending else key).limit(self.limit + 1))
        if len(rows) <= self.limit:
            return rows, None
        position = msgspec.msgpack.encode(rows[self.limit - 1]._mapping[key])
        return rows[: self.limit], base64.urlsafe_b64encode(position).decode()

    def _position(self, key: sa.Column[Any]) -> Any:
        try:
            position = msgspec.msgpack.decode(base64.urlsafe_b64decode(self.cursor or ""), type=key.type.python_type)
            if isinstance(position, int):
                position.to_bytes(8, signed=True)
        except (ValueError, OverflowError, msgspec.DecodeError):
            raise BadRequest("That cursor does not belong to this list") from None
        return position
