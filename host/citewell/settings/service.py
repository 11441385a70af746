"""The one path by which settings change: validate, commit, put in force, mirror, announce."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any, Protocol

import msgspec
import structlog

from citewell.base.errors import NotFound, TooLarge
from citewell.sdk import InvalidSetting, Section
from citewell.settings.document import LARGEST_FILE, BrokenFile, Document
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

    def section_types_with(self, snapshot: Snapshot) -> Mapping[str, type[Section]]:
        """Also those of the plugins that `snapshot` would enable."""

    def verify(self, snapshot: Snapshot, changed: Collection[str]) -> None:
        """Raises `InvalidSection` for a changed section that could not be served."""

    def adopt(self, snapshot: Snapshot) -> None: ...

    def has_changed(self) -> bool:
        """Whether a `rescan` may change which sections are served."""

    def rescan(self) -> None: ...


def validate(changes: Mapping[str, Any], base: Snapshot, consumer: Consumer) -> None:
    section_types = consumer.section_types_with(base.changed(changes))
    for namespace, value in changes.items():
        try:
            parse(value, section_types[namespace])
        except InvalidSetting as error:
            raise InvalidSection(namespace, error) from None
    consumer.verify(base.changed(changes), changes.keys())


def validate_edits(document: Document, edits: Mapping[str, Any], base: Snapshot, consumer: Consumer) -> None:
    try:
        validate(edits, base, consumer)
    except InvalidSection as error:
        raise document.fault(document.line_of(error.namespace, error.path), error.message) from None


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
        async with self._turn():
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

        def changes() -> dict[str, Any]:
            self._require_section(namespace)
            if expected_revision not in (None, self.snapshot.revision(namespace)):
                raise SettingsConflict
            changed = {namespace: change(self.snapshot.values.get(namespace, {}))}
            self._require_room(changed)
            validate(changed, self.snapshot, self._consumer)
            return changed

        async with self._turn():
            await self._catch_up()
            await self._commit(changes, author)
            await self._sync_file()
            return self.snapshot.revision(namespace)

    async def restore(self, namespace: str, revision: int, author: str) -> int:
        self._require_section(namespace)
        return await self.replace(namespace, await self.store.value(namespace, revision), author)

    async def set_credential(self, ref: str, value: str | None, author: str) -> None:
        async with self._turn():
            await self._catch_up()
            await self._commit(lambda: {CREDENTIALS + ref: value}, author)

    async def rotate(self, key: str | None) -> None:
        async with self._turn():
            await self.store.rotate(key)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        async with self._lock, self.mirror.locked():
            yield

    def _require_room(self, changes: Mapping[str, Any]) -> None:
        """The sections have to fit into a file that can be read back."""
        sections = {name: self.snapshot.values.get(name) for name in self._consumer.section_types} | dict(changes)
        if len(msgspec.json.encode(sections)) > LARGEST_FILE // 2:
            raise TooLarge("All sections together may hold at most 512 KiB")

    def _require_section(self, namespace: str) -> None:
        if namespace not in (known := self._consumer.section_types):
            raise NotFound(f"There is no section {namespace}{suggestion(namespace, known)}")

    async def _catch_up(self) -> None:
        await self._read_store()
        if self._consumer.has_changed():
            self._consumer.rescan()
        await self._sync_file()

    async def _read_store(self) -> bool:
        latest = await self.store.read(self.snapshot)
        if moved := latest.revisions != self.snapshot.revisions:
            self._adopt(latest)
        return moved

    async def _commit(self, prepare: Callable[[], Mapping[str, Any]], author: str) -> None:
        """`prepare` is asked again whenever another node commits first."""
        while changes := prepare():
            try:
                await self.store.write(self.snapshot, changes, author)
            except SettingsConflict:
                if await self._read_store():
                    continue
                raise
            self._adopt(self.snapshot.changed(changes))
            for namespace in changes:
                self._live.publish(UPDATED, namespace, self.snapshot.revision(namespace))
            return

    def _adopt(self, snapshot: Snapshot) -> None:
        if self.snapshot.revisions:
            self._unmirrored |= {name for name, at in snapshot.revisions.items() if at != self.snapshot.revision(name)}
        self.snapshot = snapshot
        self._consumer.adopt(snapshot)

    async def _sync_file(self) -> None:
        try:
            document = await asyncio.to_thread(self.mirror.read)
            await self._commit(lambda: self._edits(document), self.mirror.path.name)
            served = self._consumer.section_types
            if await asyncio.to_thread(self.mirror.write_back, document, self.snapshot, served, self._unmirrored):
                self._unmirrored.clear()
        except BrokenFile as problem:
            if str(problem) != str(self.problem):
                log.error(f"{self.mirror.path}, {problem}. The last good settings stay in force.")
            self.problem = problem
            return
        self.problem = None
        for namespace in document.sections.keys() - served.keys() - self._unserved:
            log.warning(f"{self.mirror.path}: no plugin serves the section {namespace}{suggestion(namespace, served)}")
        self._unserved = document.sections.keys() - served.keys()

    def _edits(self, document: Document) -> dict[str, Any]:
        if edits := self.mirror.edits(document, self.snapshot, self._consumer.section_types):
            # An edit may enable a plugin whose own section was edited too.
            served = self._consumer.section_types_with(self.snapshot.changed(edits))
            edits = self.mirror.edits(document, self.snapshot, served)
            validate_edits(document, edits, self.snapshot, self._consumer)
        return edits
