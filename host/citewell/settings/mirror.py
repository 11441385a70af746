"""settings.yaml as an editor of the store.

The file is compared with how it was last synced, never with the store. So only what someone edited is committed, and a
stale copy undoes nothing.
"""

import hashlib
import os
import stat
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import structlog

from citewell.base.files import write_atomically
from citewell.settings.document import BrokenFile, Document
from citewell.settings.store import Snapshot

log = structlog.get_logger()
DEFAULT_FILE = files("citewell.settings") / "default.yaml"


class Mirror:
    def __init__(self, path: Path, record: Path) -> None:
        self.path = path
        self._record = record
        self._content: bytes | None = None
        self._glimpsed: bytes | None = None
        # By file, then by section: a digest of the value at the last sync.
        self._synced: dict[str, dict[str, str]] = msgspec.json.decode(record.read_bytes()) if record.exists() else {}

    def has_changed(self) -> bool:
        """True once new content has been seen twice, so that a file is never taken while it is being written."""
        earlier, self._glimpsed = self._glimpsed, self._bytes()
        return self._glimpsed == earlier != self._content

    def read(self) -> Document:
        self._content = self._bytes()
        if self._content is None:
            raise BrokenFile(1, "The file is missing or cannot be read")
        return Document.decode(self._content)

    def edits(self, document: Document, snapshot: Snapshot, served: Collection[str]) -> dict[str, Any]:
        synced = self._synced.get(str(self.path))
        return {
            namespace: value
            for namespace, value in document.sections.items()
            if namespace in served and value != snapshot.values.get(namespace)
            if (namespace not in snapshot.values if synced is None else _digest(value) != synced.get(namespace))
        }

    def write_back(
        self, document: Document, snapshot: Snapshot, served: Collection[str], saved: Collection[str]
    ) -> None:
        """Brings the sections that the file has, and those that were just saved, in line with the store."""
        first_sync = str(self.path) not in self._synced
        updated = document
        for namespace in served:
            wanted = first_sync or namespace in saved or namespace in document.sections
            if (
                wanted
                and namespace in snapshot.values
                and snapshot.values[namespace] != document.sections.get(namespace)
            ):
                updated = updated.with_section(namespace, snapshot.values[namespace])
        if updated is not document:
            if first_sync:
                self._keep_copy()
            document = updated if self._write(updated.text.encode()) else document
        self._remember({name: _digest(value) for name, value in document.sections.items() if name in served})

    def _bytes(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    def _keep_copy(self) -> None:
        copy = self._record.with_name("settings-before-sync.yaml")
        write_atomically(copy, self._content or b"")
        log.warning("the stored settings differ from this new file, and win", file=str(self.path), copy=str(copy))

    def _write(self, content: bytes) -> bool:
        target = self.path.resolve()
        try:
            mode = stat.S_IMODE(target.stat().st_mode)
            if not (mode & stat.S_IWUSR and os.access(target, os.W_OK)) or self._bytes() != self._content:
                return False
            write_atomically(target, content, mode)
        except OSError as error:
            log.warning("settings are saved, but not to the file", file=str(self.path), cause=error.strerror)
            return False
        self._content = content
        return True

    def _remember(self, digests: dict[str, str]) -> None:
        known = self._synced.get(str(self.path))
        if (merged := (known or {}) | digests) != known:
            self._synced[str(self.path)] = merged
            write_atomically(self._record, msgspec.json.encode(self._synced))


def create_if_missing(path: Path) -> None:
    if not path.exists():
        write_atomically(path, DEFAULT_FILE.read_bytes(), 0o644)


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
