"""The one path by which settings change: validate, commit, put in force, mirror, announce."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

import structlog

from citewell.base.errors import NotFound
from citewell.sdk import InvalidSetting, Section
from citewell.settings.document import BrokenFile, Document
from citewell.settings.mirror import Mirror
from citewell.settings.sections import InvalidSection, parse, suggestion
from citewell.settings.store import CREDENTIALS, SettingsConflict, Snapshot, Store
from citewell.storage.live import LiveState

log = structlog.get_logger()
UPDATED = "settings"
"""The topic that carries each commit's namespace and revision."""


class Consumer(Protocol):
    """What runs on the settings."""

    @property
    def section_types(self) -> Mapping[str, type[Section]]: ...

    def verify(self, snapshot: Snapshot, changed: Collection[str]) -> None:
        """Raises `InvalidSection` for a changed section that could not be served."""

    def adopt(self, snapshot: Snapshot) -> None: ...

    def has_changed(self) -> bool:
        """Whether a `rescan` may change which sections are served."""

    def rescan(self) -> None: ...


def validate(changes: Mapping[str, Any], base: Snapshot, consumer: Consumer) -> None:
    for namespace, value in changes.items():
        try:
            parse(value, consumer.section_types[namespace])
        except InvalidSetting as error:
            raise InvalidSection(namespace, error) from None
    consumer.verify(base.changed(changes), changes.keys())


def validate_edits(document: Document, edits: Mapping[str, Any], base: Snapshot, consumer: Consumer) -> None:
    try:
        validate(edits, base, consumer)
    except InvalidSection as error:
        raise BrokenFile(document.line_of(error.namespace, error.path), error.message) from None


class Settings:
    def __init__(self, store: Store, mirror: Mirror, live: LiveState, consumer: Consumer) -> None:
        self.store = store
        self.mirror = mirror
        self.snapshot = Snapshot()
        self.problem: BrokenFile | None = None
        self._live = live
        self._consumer = consumer
        self._lock = asyncio.Lock()
        self._unmirrored: set[str] = set()
        self._unserved: set[str] = set()

    async def refresh(self) -> None:
        """Takes up what other nodes have committed, what was installed, and what was edited in the file."""
        async with self._lock:
            await self._catch_up()

    async def follow_store(self) -> None:
        if (await self.store.read(self.snapshot)).revisions != self.snapshot.revisions:
            await self.refresh()

    async def follow_file(self) -> None:
        if self.mirror.has_changed() or self._consumer.has_changed():
            await self.refresh()

    async def replace(self, namespace: str, value: Any, author: str, expected_revision: int | None = None) -> int:
        return await self.update(namespace, lambda _: value, author, expected_revision)

    async def update(
        self, namespace: str, change: Callable[[Any], Any], author: str, expected_revision: int | None = None
    ) -> int:
        """Commits `change` of the section's latest value, and returns its revision."""
        async with self._lock:
            await self._catch_up()
            self._require_section(namespace)
            if expected_revision not in (None, self.snapshot.revision(namespace)):
                raise SettingsConflict
            changes = {namespace: change(self.snapshot.values.get(namespace, {}))}
            validate(changes, self.snapshot, self._consumer)
            await self._commit(changes, author)
            await self._sync_file()
            return self.snapshot.revision(namespace)

    async def restore(self, namespace: str, revision: int, author: str) -> int:
        self._require_section(namespace)
        return await self.replace(namespace, await self.store.value(namespace, revision), author)

    async def set_credential(self, ref: str, value: str | None, author: str) -> None:
        async with self._lock:
            await self._catch_up()
            await self._commit({CREDENTIALS + ref: value}, author)

    async def rotate(self, key: str | None) -> None:
        async with self._lock:
            await self.store.rotate(key)

    def _require_section(self, namespace: str) -> None:
        if namespace not in (known := self._consumer.section_types):
            raise NotFound(f"There is no section {namespace}{suggestion(namespace, known)}")

    async def _catch_up(self) -> None:
        latest = await self.store.read(self.snapshot)
        if latest.revisions != self.snapshot.revisions:
            self._adopt(latest)
        if self._consumer.has_changed():
            self._consumer.rescan()
        await self._sync_file()

    async def _commit(self, changes: Mapping[str, Any], author: str) -> None:
        await self.store.write(self.snapshot, changes, author)
        self._adopt(self.snapshot.changed(changes))
        for namespace in changes:
            self._live.publish(UPDATED, namespace, self.snapshot.revision(namespace))

    def _adopt(self, snapshot: Snapshot) -> None:
        if self.snapshot.revisions:
            self._unmirrored |= {name for name, at in snapshot.revisions.items() if at != self.snapshot.revision(name)}
        self.snapshot = snapshot
        self._consumer.adopt(snapshot)

    async def _sync_file(self) -> None:
        try:
            document = await asyncio.to_thread(self.mirror.read)
            await self._commit_edits(document)
        except BrokenFile as problem:
            if str(problem) != str(self.problem):
                log.error(f"{self.mirror.path}, {problem}. The last good settings stay in force.")
            self.problem = problem
            return
        self.problem = None
        served = self._consumer.section_types
        await asyncio.to_thread(self.mirror.write_back, document, self.snapshot, served, self._unmirrored)
        self._unmirrored.clear()
        for namespace in document.sections.keys() - served.keys() - self._unserved:
            log.warning(f"{self.mirror.path}: no plugin serves the section {namespace}{suggestion(namespace, served)}")
        self._unserved = document.sections.keys() - served.keys()

    async def _commit_edits(self, document: Document) -> None:
        # More than once where an edit enables a plugin whose own section was edited too.
        while edits := self.mirror.edits(document, self.snapshot, self._consumer.section_types):
            validate_edits(document, edits, self.snapshot, self._consumer)
            await self._commit(edits, self.mirror.path.name)
