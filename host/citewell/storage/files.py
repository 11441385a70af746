"""Originals and attachments, in the data folder or in S3."""

from contextlib import suppress
from pathlib import Path

from obstore.store import LocalStore, ObjectStore, from_url

from citewell.base.errors import NotFound


class Files:
    def __init__(self, url: str | None, default: Path) -> None:
        self._store: ObjectStore = from_url(url) if url else LocalStore(default, mkdir=True)

    async def put(self, key: str, content: bytes) -> None:
        await self._store.put_async(key, content)

    async def get(self, key: str) -> bytes:
        try:
            stored = await self._store.get_async(key)
        except FileNotFoundError:
            raise NotFound("The stored file is missing") from None
        return bytes(await stored.bytes_async())

    async def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            await self._store.delete_async(key)
