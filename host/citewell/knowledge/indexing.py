"""Keeps the search index in step with SQL, and replaces it when the engine or the embedder changes."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import sqlalchemy as sa
import structlog

from citewell.base.tasks import Tasks, uninterrupted
from citewell.knowledge.access import audience
from citewell.knowledge.settings import RetrievalSettings, embedder_of, space_of
from citewell.plugins.manager import PluginManager
from citewell.sdk import Index, IndexedDocument, SearchUnavailable, Vectors
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.nodes import Node
from citewell.storage.tables import chunks, documents

log = structlog.get_logger()
CHANGED = "documents"
RECONCILE_SECONDS = 30
PATIENCE_SECONDS = 10
CATCH_UP_SECONDS = 1
DOCUMENTS_PER_READ = 200
CHUNKS_PER_READ = 1_000
CHUNKS_PER_WRITE = 20_000
INDEXABLE = documents.c.edition.is_not(None)


def indexed_text(file_name: str, context: str, text: str) -> str:
    return "\n".join(filter(None, (PurePosixPath(file_name).stem, context, text)))


@dataclass(eq=False)
class Opened:
    index: Index
    place: tuple[str, object]
    space: str
    readers: set[object] = field(default_factory=set)


class Indexing:
    def __init__(self, database: Database, live: LiveState, plugins: PluginManager, node: Node) -> None:
        self._database = database
        self._live = live
        self._plugins = plugins
        self._node = node
        self._opened: Opened | None = None
        self._tried = asyncio.Event()
        self._wake = asyncio.Event()
        self._level = asyncio.Event()
        self._level.set()
        self._writing = asyncio.Lock()
        self._pending: set[str] = set()
        self._changes: set[asyncio.Future[None]] = set()
        self._reconcile_at = 0.0
        self.problem: str | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = Tasks()
        self._plugins.on_swap.append(self._wake.set)
        tasks.repeat(self._follow, 2, self._wake)
        try:
            async with self._live.subscribe(CHANGED, self._changed_elsewhere):
                yield
        finally:
            await tasks.close()
            if self._opened:
                await self._opened.index.close()

    async def opened(self) -> Opened:
        if not self._tried.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._tried.wait(), PATIENCE_SECONDS)
        if self._opened is None:
            raise SearchUnavailable("Search is unavailable: the index is not open yet")
        return self._opened

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Opened]:
        opened = await self.opened()
        opened.readers.add(reader := object())
        try:
            yield opened
        finally:
            opened.readers.remove(reader)

    @asynccontextmanager
    async def changing(self, *document_ids: str) -> AsyncIterator[None]:
        """Wraps a change to these documents in SQL. When the block has ended, the index has it too."""
        self._changes.add(change := asyncio.get_running_loop().create_future())
        try:
            yield
            self._pending.update(document_ids)
            self._live.publish(CHANGED, self._node.id, *document_ids)
            # While the engine is down SQL still has the last word, and the index catches up later.
            with suppress(SearchUnavailable):
                await uninterrupted(self._flush())
        finally:
            self._changes.remove(change)
            change.set_result(None)

    async def settle(self) -> None:
        """Waits for the changes that are under way."""
        if self._changes:
            await asyncio.wait(self._changes, timeout=PATIENCE_SECONDS)
        await uninterrupted(self._flush())

    async def catch_up(self) -> None:
        """Waits briefly for what other nodes have changed, so that it does not matter which node a user reaches."""
        if not self._level.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._level.wait(), CATCH_UP_SECONDS)

    async def probe(self) -> None:
        """Raises while the engine is down."""
        if self._opened and self._opened.index.shared:
            async with self.reading() as opened:
                await opened.index.match_words("probe", ["nobody"], 1)
        elif self.problem:
            raise SearchUnavailable(self.problem)

    async def rebuild(self) -> int:
        """Writes every document anew, and returns their number."""
        async with self.reading() as opened:
            stamps = await self._stamps()
            await self._copy(opened, stamps.keys() | (await opened.index.stamps()).keys())
        self._live.publish(CHANGED, self._node.id, *stamps)
        return len(stamps)

    def _changed_elsewhere(self, node: str, *document_ids: str) -> None:
        if node != self._node.id and not (self._opened and self._opened.index.shared):
            self._pending.update(document_ids)
            self._level.clear()
            self._wake.set()

    async def _flush(self) -> None:
        # Whoever gets the lock writes for all who wait, so a burst of changes costs one commit.
        async with self._writing:
            if self._opened and self._pending:
                taken, self._pending = self._pending, set()
                try:
                    await self._write(self._opened, taken)
                except BaseException:
                    self._pending |= taken
                    raise

    async def _follow(self) -> None:
        try:
            await self._switch_if_needed()
            await self._flush()
            if not self._pending:
                self._level.set()
            if self._opened and time.monotonic() >= self._reconcile_at:
                await self._reconcile(self._opened)
                self._reconcile_at = time.monotonic() + RECONCILE_SECONDS
            self.problem = None
        except SearchUnavailable as error:
            if error.message != self.problem:
                log.error("the search engine is unavailable", cause=error.message)
            self.problem, self._reconcile_at = error.message, 0
        finally:
            self._tried.set()

    async def _switch_if_needed(self) -> None:
        with self._plugins.lease() as registry:
            name = registry.settings(RetrievalSettings).engine
            if (engine := registry.engines.get(name)) is None:
                raise SearchUnavailable(f"No plugin offers the search engine {name}")
            old, place, space = self._opened, (name, engine.location), space_of(embedder_of(registry))
            if old and (old.place, old.space) == (place, space):
                return
            new = Opened(await engine.open(space), place, space)
        try:
            # The old index answers while the new one fills.
            await self._reconcile(new)
        except BaseException:
            await new.index.close()
            raise
        self._opened = new
        try:
            await self._reconcile(new)
        finally:
            while old and old.readers:
                await asyncio.sleep(0.05)
            if old:
                await old.index.close()
        await new.index.promote()

    async def _stamps(self) -> dict[str, int]:
        rows = await self._database.all(sa.select(documents.c.id, documents.c.stamp).where(INDEXABLE))
        return {row.id: row.stamp for row in rows}

    async def _reconcile(self, opened: Opened) -> None:
        differing = (await opened.index.stamps()).items() ^ (await self._stamps()).items()
        await self._copy(opened, {document_id for document_id, _ in differing})

    async def _copy(self, opened: Opened, document_ids: Collection[str]) -> None:
        for batch in _batches(document_ids):
            async with self._writing:
                await self._write(opened, batch)

    async def _write(self, opened: Opened, document_ids: Collection[str]) -> None:
        for batch in _batches(document_ids):
            rows = await self._database.all(sa.select(documents).where(documents.c.id.in_(batch), INDEXABLE))
            loaded: list[IndexedDocument] = []
            for row in rows:
                if sum(len(each.texts) for each in loaded) > CHUNKS_PER_WRITE:
                    await opened.index.write(loaded, ())
                    loaded = []
                loaded.append(await self._load(row, with_vectors=row.space == opened.space))
            await opened.index.write(loaded, set(batch) - {row.id for row in rows})

    async def _load(self, document: Row, *, with_vectors: bool) -> IndexedDocument:
        ids: list[int] = []
        texts: list[str] = []
        vectors: list[bytes] = []
        async for page in chunk_pages(self._database, document, CHUNKS_PER_READ):
            ids += (chunk.id for chunk in page)
            texts += (indexed_text(document.file_name, chunk.context, chunk.text) for chunk in page)
            vectors += (chunk.vector for chunk in page if with_vectors and chunk.space == document.space)
        matrix = unpack(vectors) if vectors and len(vectors) == len(ids) else None
        return IndexedDocument(document.id, document.stamp, audience(document), ids, texts, matrix)


_CHUNK_PAGE = (
    sa.select(chunks)
    .where(chunks.c.document_id == sa.bindparam("document"), chunks.c.edition == sa.bindparam("edition"))
    .where(chunks.c.id > sa.bindparam("after"))
    .order_by(chunks.c.id)
    .limit(sa.bindparam("size"))
)


async def chunk_pages(database: Database, document: Row, size: int) -> AsyncIterator[list[Row]]:
    after = 0
    while page := await database.all(
        _CHUNK_PAGE, document=document.id, edition=document.edition, after=after, size=size
    ):
        yield list(page)
        if len(page) < size:
            return
        after = page[-1].id


def pack(vectors: Vectors) -> list[bytes]:
    """Half precision halves the database, and moves no ranking."""
    return [row.tobytes() for row in vectors.astype("<f2")]


def unpack(vectors: list[bytes]) -> Vectors:
    import numpy as np

    return np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1).astype(np.float32)


def _batches(document_ids: Iterable[str]) -> list[list[str]]:
    ordered = list(document_ids)
    return [ordered[at : at + DOCUMENTS_PER_READ] for at in range(0, len(ordered), DOCUMENTS_PER_READ)]
