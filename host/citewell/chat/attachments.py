"""Images that go with a question. Only their owner can read them."""

import asyncio
import uuid

import sqlalchemy as sa

from citewell.base.errors import NotFound
from citewell.models.images import inspect_image
from citewell.sdk import Image
from citewell.storage.database import Database
from citewell.storage.files import Files
from citewell.storage.tables import attachments


class Attachments:
    def __init__(self, database: Database, files: Files) -> None:
        self._database = database
        self._files = files

    async def add(self, user_id: str, content: bytes) -> str:
        row = {
            "id": str(uuid.uuid4()),
            "user_id": user_id,
            "media_type": await asyncio.to_thread(inspect_image, content),
        }
        await self._files.put(f"attachments/{row['id']}", content)
        await self._database.execute(attachments.insert(), [row])
        return row["id"]

    async def get(self, user_id: str, attachment_id: str) -> Image:
        row = await self._database.first(sa.select(attachments).filter_by(id=attachment_id, user_id=user_id))
        if row is None:
            raise NotFound("No such attachment")
        return Image(row.media_type, await self._files.get(f"attachments/{row.id}"))
