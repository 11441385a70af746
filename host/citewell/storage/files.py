"""Originals and attachments, in the data folder or in S3."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, S3Store

from citewell.base.errors import CannotStart, NotFound
from citewell.storage.errors import Unreachable

PATIENCE = timedelta(seconds=5)
URL_RULE = (
    "CITEWELL_FILES_URL must be file:///FOLDER or s3://BUCKET/PREFIX; "
    "S3's endpoint and keys go in AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
)


class Files:
    def __init__(self, url: str | None, default: Path) -> None:
        self._name = f"the files in {url or default}"
        with self._reaching():
            self._store = _store(url) if url else LocalStore(default, mkdir=True)

    async def put(self, key: str, content: bytes) -> None:
        with self._reaching():
            await self._store.put_async(key, content)

    async def get(self, key: str) -> bytes:
        with self._reaching(), suppress(FileNotFoundError):
            return bytes(await (await self._store.get_async(key)).bytes_async())
        raise NotFound("The stored file is missing")

    async def delete(self, key: str) -> None:
        with self._reaching(), suppress(FileNotFoundError):
            await self._store.delete_async(key)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            raise Unreachable(self._name, error) from None


def _store(url: str) -> ObjectStore:
    parts = urlsplit(url)
    if parts.scheme == "file" and parts.netloc in ("", "localhost") and parts.path:
        return LocalStore(url2pathname(parts.path), mkdir=True)
    if parts.scheme != "s3" or not parts.netloc or parts.query or "@" in url or ":" in parts.netloc:
        raise CannotStart(URL_RULE)
    # By default it tries for three minutes, while someone waits for their upload.
    return S3Store.from_url(url, retry_config={"max_retries": 3, "retry_timeout": PATIENCE})
