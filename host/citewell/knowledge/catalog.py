"""The documents as one user may see them."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from pathlib import PurePosixPath

import sqlalchemy as sa
from msgspec import Struct

from citewell.accounts.org_tags import OrgTags
from citewell.accounts.users import User
from citewell.base.errors import Forbidden, NotFound
from citewell.knowledge.access import Access, Visibility
from citewell.knowledge.embedding import Embedding
from citewell.knowledge.indexing import INDEXABLE
from citewell.knowledge.settings import NONE, embedder_of, space_of
from citewell.plugins.manager import PluginManager
from citewell.sdk import KnowledgeStats
from citewell.storage.database import Condition, Database, Row
from citewell.storage.paging import Page, Paging
from citewell.storage.tables import chunks, documents


class Document(Struct, rename="camel"):
    id: str
    file_name: str
    size: int
    fingerprint: str
    status: str
    error: str | None
    progress: float
    stalled: str | None
    visibility: Visibility
    org_tag: str | None
    editable: bool
    created_at: datetime


class Excerpt(Struct):
    page: int | None
    anchor: str | None
    text: str


class Catalog:
    def __init__(self, database: Database, plugins: PluginManager, tags: OrgTags, embedding: Embedding) -> None:
        self._database = database
        self._plugins = plugins
        self._tags = tags
        self._embedding = embedding

    async def readable(self, user: User, document_id: str) -> Row:
        if row := await self._database.first(
            sa.select(documents).filter_by(id=document_id).where(await self._of(user))
        ):
            return row
        raise NotFound("No such document")

    async def editable(self, user: User, document_id: str) -> Row:
        row = await self.readable(user, document_id)
        if row.folder:
            raise Forbidden("This document follows a watched folder: change the file, or the folder's settings")
        if row.owner_id != user.id:
            raise Forbidden("Only its owner may change a document")
        return row

    async def deletable(self, user: User, document_id: str) -> Row:
        """Admins may also clear away what `--docs` left behind, which has no owner."""
        row = await self.readable(user, document_id)
        return row if user.is_admin and row.owner_id is None else await self.editable(user, document_id)

    async def get(self, user: User, document_id: str) -> Document:
        return self._view(user, await self.readable(user, document_id))

    async def page(self, user: User, paging: Paging, name_part: str = "", ids: Collection[str] = ()) -> Page[Document]:
        query = sa.select(documents).where(await self._of(user))
        if name_part:
            query = query.where(documents.c.file_name.icontains(name_part, autoescape=True))
        if ids:
            query = query.where(documents.c.id.in_(ids))
        rows, cursor = await paging.read(self._database, query, documents.c.serial, descending=True)
        return Page([self._view(user, row) for row in rows], cursor)

    async def excerpts(self, user: User, document_id: str, paging: Paging) -> Page[Excerpt]:
        document = await self.readable(user, document_id)
        query = sa.select(*chunks.c["id", "page", "anchor", "text"]).filter_by(
            document_id=document.id, edition=document.edition
        )
        rows, cursor = await paging.read(self._database, query, chunks.c.id)
        return Page([Excerpt(*row[1:]) for row in rows], cursor)

    async def fingerprints(self, user: User, document_ids: Collection[str]) -> dict[str, str]:
        """Of those that the user may read."""
        query = sa.select(documents.c.id, documents.c.fingerprint).where(documents.c.id.in_(document_ids))
        return {row.id: row.fingerprint for row in await self._database.all(query.where(await self._of(user)))}

    async def stats(self, user: User) -> KnowledgeStats:
        query = sa.select(documents.c.file_name, documents.c.chunk_count).where(INDEXABLE, await self._of(user))
        rows = await self._database.all(query)
        formats = Counter(PurePosixPath(row.file_name).suffix[1:].lower() for row in rows)
        return KnowledgeStats(len(rows), sum(row.chunk_count for row in rows), dict(formats.most_common()))

    async def _of(self, user: User) -> Condition:
        return (await Access.of(user, self._tags)).condition

    def _view(self, user: User, row: Row) -> Document:
        status = row.status
        if status in ("searchable", "ready"):
            space = space_of(embedder_of(self._plugins.current))
            status = "ready" if space == NONE or (status, row.space) == ("ready", space) else "searchable"
        return Document(
            row.id,
            row.file_name,
            row.size,
            row.fingerprint,
            status,
            row.error,
            1 if status == "ready" else row.progress,
            self._embedding.problem if status == "searchable" else None,
            row.visibility,
            row.org_tag,
            row.owner_id == user.id and not row.folder,
            row.created_at,
        )
