"""Folders whose files are documents: the library follows their adds, edits and deletes."""

import asyncio
import hashlib
import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Self

import sqlalchemy as sa
import structlog

from citewell.accounts.users import Users
from citewell.base.environment import Environment
from citewell.base.errors import NotFound
from citewell.base.files import LARGEST_FILE, files_under
from citewell.base.tasks import Tasks
from citewell.knowledge.access import Sharing, Visibility
from citewell.knowledge.library import Library, origin_of
from citewell.knowledge.parsing import reader_for
from citewell.plugins.manager import PluginManager
from citewell.plugins.registry import HostSection, Registry
from citewell.sdk import InvalidSetting, Name, Section, about
from citewell.storage.database import Database
from citewell.storage.tables import documents

log = structlog.get_logger()
RESCAN_SECONDS = 30
SAVING_SECONDS = 2
FROM_SETTINGS, FROM_COMMAND = "s", "c"


class WatchedFolder(Section):
    path: Annotated[str, about("A folder under one of CITEWELL_DOCS_ROOTS", "位于 CITEWELL_DOCS_ROOTS 之下的文件夹")]
    owner: Annotated[Name | None, about("A username; by default, the first admin", "用户名；默认为第一位管理员")] = None
    visibility: Annotated[Visibility, about("Who may read its files", "谁可以阅读其中的文件")] = "private"
    org_tag: Annotated[Name | None, about("For the visibility org", "可见范围为 org 时的组织标签")] = None

    def __post_init__(self) -> None:
        if self.visibility == "org" and not self.org_tag:
            raise InvalidSetting("The visibility org needs an orgTag", "orgTag")

    @property
    def allowed(self) -> bool:
        roots = Environment.read().watchable_roots
        return "\0" not in self.path and any(Path(self.path).resolve().is_relative_to(root) for root in roots)


class FolderSettings(HostSection):
    namespace = "folders"
    watch: Annotated[tuple[WatchedFolder, ...], about("Folders to keep indexed", "持续索引的文件夹")] = ()

    def verify(self, registry: Registry, before: Self) -> None:
        for at, folder in enumerate(self.watch):
            if folder not in before.watch and not folder.allowed:
                raise InvalidSetting(
                    "The operator must first allow this folder in CITEWELL_DOCS_ROOTS", f"watch[{at}].path"
                )
            if any((folder.path, folder.owner) == (other.path, other.owner) for other in self.watch[:at]):
                raise InvalidSetting("This folder is listed twice", f"watch[{at}].path")


class Folders:
    def __init__(self, database: Database, plugins: PluginManager, users: Users, library: Library, data: Path) -> None:
        self.database = database
        self.plugins = plugins
        self.users = users
        self.library = library
        self.data = data
        self._configured: Sequence[WatchedFolder] | None = None
        self._watches = Tasks()

    @asynccontextmanager
    async def running(self, docs: Path | None) -> AsyncIterator[None]:
        tasks, swapped = Tasks(), asyncio.Event()
        self.plugins.on_swap.append(swapped.set)
        tasks.repeat(self._follow_settings, RESCAN_SECONDS, swapped)
        if docs:
            Watch(self, WatchedFolder(path=str(docs), visibility="public"), FROM_COMMAND).start(tasks)
        try:
            yield
        finally:
            await tasks.close()
            await self._watches.close()

    async def _follow_settings(self) -> None:
        configured = self.plugins.current.settings(FolderSettings).watch
        # An unreadable section is no wish to drop its folders' documents.
        if configured == self._configured or FolderSettings.namespace in self.plugins.current.unreadable:
            return
        await self._watches.close()
        watches = [Watch(self, folder, FROM_SETTINGS) for folder in configured]
        dropped = documents.c.folder.startswith(FROM_SETTINGS) & documents.c.folder.not_in([w.key for w in watches])
        await self.library.delete([row.id for row in await self.database.all(sa.select(documents.c.id).where(dropped))])
        for watch in watches:
            await self.library.share(documents.c.folder == watch.key, watch.sharing)
            if watch.folder.allowed:
                watch.start(self._watches)
            else:
                log.error("a folder is not followed, since CITEWELL_DOCS_ROOTS leaves it out", folder=watch.folder.path)
        self._configured = configured


class Watch:
    def __init__(self, folders: Folders, folder: WatchedFolder, kind: str) -> None:
        self.folder = folder
        self.sharing = Sharing(folder.visibility, folder.org_tag)
        self.key = kind + hashlib.sha256(ascii((folder.path, folder.owner)).encode()).hexdigest()[:32]
        self._folders = folders
        self._root = Path(folder.path)
        self._changed = asyncio.Event()
        self._seen: dict[Path, tuple[int, int]] = {}
        self._disk: tuple[int, int] | None = None

    def start(self, tasks: Tasks) -> None:
        tasks.repeat(self._listen, 2)
        tasks.repeat(self._scan, RESCAN_SECONDS, self._changed)

    async def _listen(self) -> None:
        from watchfiles import awatch

        # It can be cancelled only when it times out.
        events = awatch(self._root, watch_filter=None, debounce=1000, rust_timeout=200, yield_on_timeout=True)
        try:
            await anext(events)
            # It listens now, but has missed what happened before.
            self._changed.set()
            async for changes in events:
                if changes:
                    self._changed.set()
        except* (OSError, RuntimeError):
            # It starts anew. Where the system sends no events, as on a network drive, the regular scan has to do.
            pass

    async def _scan(self) -> None:
        try:
            owner_id = await self._owner_id()
            disk, present = await asyncio.to_thread(self._list)
        except (OSError, NotFound) as error:
            self._disk = None
            log.warning("a watched folder is left as it was", folder=self.folder.path, cause=str(error))
            return
        for path, version in present.items():
            if self._seen.get(path) != version:
                await self._add(path, owner_id)
                self._seen[path] = version
        # An unmounted folder looks empty. Only one that was seen with files, on this very disk, has been emptied.
        if present or disk == self._disk:
            self._disk, self._seen = disk, {path: self._seen[path] for path in present}
            origins = {origin_of(owner_id, self._source(path)) for path in present}
            known = await self._folders.database.all(sa.select(*documents.c["id", "origin"]).filter_by(folder=self.key))
            await self._folders.library.delete([row.id for row in known if row.origin not in origins])

    async def _owner_id(self) -> str | None:
        if self.key.startswith(FROM_COMMAND):
            return None
        return (await self._folders.users.named_or_first_admin(self.folder.owner)).id

    def _list(self) -> tuple[tuple[int, int], dict[Path, tuple[int, int]]]:
        root, readers = self._root.stat(), self._folders.plugins.current.readers
        versions = {}
        for path in files_under(self._root, self._folders.data):
            with suppress(FileNotFoundError):
                status = path.stat()
                # An emptied file counts as gone, or its old text would go on answering.
                emptied = not status.st_size and time.time() - status.st_mtime > SAVING_SECONDS
                if reader_for(path.name, readers) and not emptied:
                    versions[path] = (status.st_mtime_ns, status.st_size)
        if not os.path.samestat(root, self._root.stat()):
            raise OSError("It was unmounted or replaced while it was listed")
        return (root.st_dev, root.st_ino), versions

    async def _add(self, path: Path, owner_id: str | None) -> None:
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise OSError(f"It is larger than {LARGEST_FILE >> 20} MiB")
            content = await asyncio.to_thread(path.read_bytes)
        except OSError as error:
            log.warning("a watched file is skipped", file=str(path), cause=str(error))
        else:
            name = os.fsencode(path.name).decode(errors="replace")
            await self._folders.library.add(
                owner_id, name, content, self.sharing, source=self._source(path), folder=self.key
            )

    def _source(self, path: Path) -> str:
        return f"{self.key}/{path.relative_to(self._root).as_posix()}"
