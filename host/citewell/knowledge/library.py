"""Adding, replacing, sharing and deleting documents."""

import asyncio
import hashlib
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import sqlalchemy as sa

from citewell.base.errors import BadRequest, TooLarge
from citewell.base.files import LARGEST_FILE
from citewell.base.tasks import uninterrupted
from citewell.base.text import storable
from citewell.knowledge.access import Sharing
from citewell.knowledge.indexing import Indexing
from citewell.knowledge.jobs import RESTAMPED, UNLEASED, Jobs
from citewell.storage.database import Condition, Database, Row
from citewell.storage.files import Files
from citewell.storage.tables import documents

LONGEST_NAME = 255
REQUEUED = {**UNLEASED, "status": "queued", "error": None, "attempts": 0, "progress": 0}
BY_SOURCE, BY_CONTENT = "s", "c"


def origin_of(owner_id: str | None, source: str) -> str:
    return BY_SOURCE + _digest(owner_id, source)


class Library:
    """It checks no permission: callers get their rows from the `Catalog`."""

    def __init__(self, database: Database, files: Files, jobs: Jobs, indexing: Indexing) -> None:
        self._database = database
        self._files = files
        self._jobs = jobs
        self._indexing = indexing

    async def add(
        self,
        owner_id: str | None,
        file_name: str,
        content: bytes,
        sharing: Sharing | None = None,
        *,
        source: str | None = None,
        folder: str | None = None,
    ) -> str:
        """Returns the document's id. A known source is replaced, and a known file is not added twice."""
        upload = await _describe(file_name, content)
        by_content = BY_CONTENT + _digest(owner_id, upload["file_name"], upload["fingerprint"])
        origin = origin_of(owner_id, source) if source else by_content
        same_origin = sa.select(documents).filter_by(origin=origin)
        known = await self._database.first(same_origin)
        if known and known.fingerprint != upload["fingerprint"] and sharing and sharing.opens(known):
            # The old version would answer until the new one is read, and was not meant for these readers.
            await self.delete([known.id])
            known = None
        while not known:
            row = {"id": str(uuid.uuid4()), "owner_id": owner_id, "origin": origin, "folder": folder, "upload": upload}
            await self._files.put(upload["file_key"], content)
            try:
                await self._database.execute(
                    documents.insert(), [row | upload | REQUEUED | (sharing or Sharing()).columns()]
                )
            except sa.exc.IntegrityError:
                await self._files.delete(upload["file_key"])
                known = await self._database.first(same_origin)
            else:
                self._jobs.to_read.set()
                return str(row["id"])
        if sharing:
            await self.share(documents.c.id == known.id, sharing)
        await self._replace(known, upload, content)
        return str(known.id)

    async def replace(self, document: Row, file_name: str, content: bytes) -> None:
        """The old version answers until the new one does."""
        await self._replace(document, await _describe(file_name, content), content)

    async def retry(self, document: Row) -> None:
        await self._requeue(document)

    async def share(self, which: Condition, sharing: Sharing) -> None:
        differs = sa.or_(*(documents.c[name].is_distinct_from(value) for name, value in sharing.columns().items()))
        if rows := await self._database.all(sa.select(documents.c.id).where(which, differs)):
            async with self._indexing.changing(*(row.id for row in rows)):
                await self._database.execute(
                    documents.update().where(which, differs).values(sharing.columns() | RESTAMPED)
                )

    async def delete(self, document_ids: Sequence[str]) -> None:
        for at in range(0, len(document_ids), 500):
            await uninterrupted(self._erase(document_ids[at : at + 500]))

    async def _erase(self, document_ids: Sequence[str]) -> None:
        async with self._indexing.changing(*document_ids):
            rows = await self._database.transact(partial(_delete, document_ids))
        for key in {key for row in rows for key in (row.file_key, row.upload["file_key"])}:
            await self._files.delete(key)

    async def _replace(self, document: Row, upload: dict[str, Any], content: bytes) -> None:
        if all(upload[field] == document.upload[field] for field in ("fingerprint", "file_name")):
            if document.status == "failed":
                await self._requeue(document)
            return
        await uninterrupted(self._queue(document, upload, content))

    async def _queue(self, document: Row, upload: dict[str, Any], content: bytes) -> None:
        await self._files.put(upload["file_key"], content)
        row = await self._database.transact(partial(_queue_upload, document.id, upload))
        self._jobs.to_read.set()
        if not row or not row.edition or row.file_key != row.upload["file_key"]:
            await self._files.delete((row.upload if row else upload)["file_key"])

    async def _requeue(self, document: Row) -> None:
        await self._database.execute(documents.update().filter_by(id=document.id).values(REQUEUED))
        self._jobs.to_read.set()


def _delete(document_ids: Sequence[str], connection: sa.Connection) -> Sequence[Row]:
    doomed = documents.c.id.in_(document_ids)
    rows = connection.execute(sa.select(documents).where(doomed).with_for_update()).all()
    connection.execute(documents.delete().where(doomed))
    return rows


def _queue_upload(document_id: str, upload: dict[str, Any], connection: sa.Connection) -> Row | None:
    """Returns the document as it was."""
    if row := connection.execute(sa.select(documents).filter_by(id=document_id).with_for_update()).first():
        # With no edition there is no old version to keep. Nor may its old content name this document any more.
        values = REQUEUED | {"upload": upload} | ({} if row.edition else upload)
        values["origin"] = row.origin if row.origin.startswith(BY_SOURCE) else BY_CONTENT + uuid.uuid4().hex
        connection.execute(documents.update().filter_by(id=row.id).values(values))
    return row


async def _describe(file_name: str, content: bytes) -> dict[str, Any]:
    # A Windows path splits at either kind of slash.
    name = " ".join(storable(PureWindowsPath(f"./{file_name}").name).splitlines()).strip()
    if not 0 < len(name) <= LONGEST_NAME:
        raise BadRequest(f"A file needs a name of 1 to {LONGEST_NAME} characters")
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"{name} is larger than {LARGEST_FILE >> 20} MiB")
    fingerprint = (await asyncio.to_thread(hashlib.sha256, content)).hexdigest()
    return {
        "file_name": name,
        "size": len(content),
        "fingerprint": fingerprint,
        "file_key": f"documents/{uuid.uuid4()}",
    }


def _digest(*parts: str | None) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:60]
