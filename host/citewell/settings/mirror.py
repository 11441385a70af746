"""settings.yaml as an editor of the store.

The file is compared with how it was last synced, never with the store. So only what someone edited is committed, and a
stale copy undoes nothing.
"""

import asyncio
import hashlib
import os
import stat
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import structlog
from filelock import FileLock, Timeout

from citewell.base.files import write_atomically
from citewell.settings.document import BrokenFile, Document
from citewell.settings.editing import with_section
from citewell.settings.store import Snapshot

log = structlog.get_logger()
DEFAULT_FILE = files("citewell.settings") / "default.yaml"


class Mirror:
    def __init__(self, path: Path, record: Path) -> None:
        self.path = path
        self._record = record
        self._content: bytes | None = None
        self._glimpsed: bytes | None = None
        self._parsed: tuple[bytes, Document] | None = None
        self._lock = FileLock(record.with_suffix(".lock"), thread_local=False)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Keeps out the folder's other processes, which could take a save on its way to the file for an edit."""
        while True:
            try:
                self._lock.acquire(blocking=False)
                break
            except Timeout:
                await asyncio.sleep(0.01)
        try:
            yield
        finally:
            self._lock.release()

    def create_if_missing(self) -> None:
        if not self.path.exists():
            # Or its defaults would pass for edits of the file that was here before.
            self._remember(None)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, DEFAULT_FILE.read_bytes(), 0o644)

    def has_changed(self) -> bool:
        """True once new content has been seen twice, so that a file is never taken while it is being written."""
        earlier, self._glimpsed = self._glimpsed, self._bytes()
        return self._glimpsed == earlier != self._content

    def read(self) -> Document:
        self._content = self._bytes()
        if self._content is None:
            raise BrokenFile(1, "The file is missing or cannot be read")
        if not self._parsed or self._parsed[0] != self._content:
            self._parsed = self._content, Document.decode(self._content)
        return self._parsed[1]

    def edits(self, document: Document, snapshot: Snapshot, served: Collection[str]) -> dict[str, Any]:
        synced = self._synced()

        def is_edit(namespace: str, value: Any) -> bool:
            if namespace not in snapshot.values:
                return True
            if synced is not None:
                return _digest(value) != synced.get(namespace)
            # A command may have run before this file was first named. What the default file seeded is nobody's choice.
            default = Document(DEFAULT_FILE.read_text("utf-8")).sections.get(namespace)
            return snapshot.revision(namespace) == 1 and snapshot.values[namespace] == default

        return {
            namespace: value
            for namespace, value in document.sections.items()
            if namespace in served and value != snapshot.values.get(namespace) and is_edit(namespace, value)
        }

    def write_back(
        self, document: Document, snapshot: Snapshot, served: Collection[str], saved: Collection[str]
    ) -> bool:
        """Brings the sections that the file has, and those that were just saved, in line with the store, if it can."""
        synced, updated = self._synced(), document
        first_sync = synced is None
        for namespace in served:
            wanted = first_sync or namespace in saved or namespace in document.sections
            if (
                wanted
                and namespace in snapshot.values
                and snapshot.values[namespace] != document.sections.get(namespace)
            ):
                updated = with_section(updated, namespace, snapshot.values[namespace])
        if updated is not document:
            if first_sync:
                self._keep_copy()
            document = updated if self._write(updated) else document
        digests = {name: _digest(value) for name, value in document.sections.items() if name in served}
        self._remember((synced or {}) | digests)
        return document is updated

    def _bytes(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    def _keep_copy(self) -> None:
        copy = self._record.with_name("settings-before-sync.yaml")
        write_atomically(copy, self._content or b"")
        log.warning("the stored settings differ from this new file, and win", file=str(self.path), copy=str(copy))

    def _write(self, document: Document) -> bool:
        target, content = self.path.resolve(), document.encode()
        try:
            mode = stat.S_IMODE(target.stat().st_mode)
            if not (mode & stat.S_IWUSR and os.access(target, os.W_OK)) or self._bytes() != self._content:
                return False
            write_atomically(target, content, mode)
        except OSError as error:
            log.warning("settings are saved, but not to the file", file=str(self.path), cause=error.strerror)
            return False
        self._content, self._parsed = content, (content, document)
        return True

    def _synced(self) -> dict[str, str] | None:
        """A digest of each section as it was last synced. None for a file that never was."""
        return self._records().get(str(self.path))

    def _remember(self, digests: dict[str, str] | None) -> None:
        if digests != self._synced():
            write_atomically(self._record, msgspec.json.encode(self._records() | {str(self.path): digests}))

    def _records(self) -> dict[str, dict[str, str] | None]:
        return msgspec.json.decode(self._record.read_bytes()) if self._record.exists() else {}


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
