"""The second half of ingestion: chunks get their vectors. A new embedder sends every document through it again."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import accumulate

import sqlalchemy as sa
import structlog

from citewell.base.tasks import Tasks
from citewell.knowledge.indexing import INDEXABLE, Indexing, chunk_pages, indexed_text, pack
from citewell.knowledge.jobs import RESTAMPED, Jobs
from citewell.knowledge.settings import embedder_of, space_of
from citewell.plugins.manager import PluginManager
from citewell.sdk import Embedder, EmbedderUnavailable
from citewell.storage.database import Condition, Database, Row
from citewell.storage.tables import chunks, documents

log = structlog.get_logger()
BATCH = 128
STORE_VECTOR = chunks.update().where(chunks.c.id == sa.bindparam("chunk"))


class Embedding:
    def __init__(self, database: Database, plugins: PluginManager, jobs: Jobs, indexing: Indexing) -> None:
        self._database = database
        self._plugins = plugins
        self._jobs = jobs
        self._indexing = indexing
        self._complete_space: str | None = None
        self.problem: str | None = None
        """Why no vectors are being made."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = Tasks()
        self._plugins.on_swap.append(self._jobs.to_embed.set)
        tasks.repeat(self._work, 10, self._jobs.to_embed)
        try:
            yield
        finally:
            await tasks.close()

    async def is_rebuilding(self, space: str) -> bool:
        """Whether documents that were ready still lack vectors of this space."""
        if space != self._complete_space:
            self._complete_space = None
            stale = sa.select(documents.c.id).where(documents.c.status == "ready", _lacks(space))
            if await self._database.first(stale.limit(1)):
                return True
            self._complete_space = space
        return False

    async def _work(self) -> None:
        while True:
            with self._plugins.lease() as registry:
                try:
                    if not (embedder := embedder_of(registry)):
                        self.problem = self._complete_space = None
                        return
                    if not await self._embed_some(embedder):
                        return
                    self.problem = None
                except EmbedderUnavailable as error:
                    if error.message != self.problem:
                        log.warning("documents are searched by keyword alone for now", cause=error.message)
                    self.problem = error.message
                    return

    async def _embed_some(self, embedder: Embedder) -> bool:
        space = space_of(embedder)
        due = INDEXABLE & (documents.c.status != "queued") & ((documents.c.status == "searchable") | _lacks(space))
        waiting = await self._jobs.waiting(due, BATCH)
        # Small documents go together, unless they have failed before.
        totals = accumulate(row.chunk_count for row in waiting)
        together = [row for row, total in zip(waiting, totals, strict=True) if total <= BATCH and not row.attempts]
        jobs = waiting and await self._jobs.claim(due, [row.id for row in together or waiting[:1]])
        if not jobs:
            return bool(waiting)
        outcome = {}
        try:
            if await self._embed(jobs, embedder):
                async with self._indexing.changing(*(job.id for job in jobs)):
                    embedded = documents.update().filter_by(lease=jobs[0].lease).values(space=space, **RESTAMPED)
                    await self._database.execute(embedded)
                status = sa.case((documents.c.status == "failed", "failed"), else_="ready")
                outcome = {"status": status, "attempts": 0, "progress": 0}
        finally:
            await asyncio.shield(self._jobs.release(jobs[0].lease, **outcome))
        return True

    async def _embed(self, jobs: Sequence[Row], embedder: Embedder) -> bool:
        """False if it was overtaken: by a new embedder, a new version or a deletion."""
        space = space_of(embedder)
        texts: dict[int, str] = {}
        for job in jobs:
            done = 0
            async for page in chunk_pages(self._database, job, BATCH):
                texts |= {c.id: indexed_text(job.file_name, c.context, c.text) for c in page if c.space != space}
                done += len(page)
                if done < job.chunk_count:
                    await self._store(texts, embedder)
                    still_wanted = space == space_of(embedder_of(self._plugins.current))
                    if not (still_wanted and await self._jobs.update(job, progress=done / job.chunk_count)):
                        return False
        await self._store(texts, embedder)
        return True

    async def _store(self, texts: dict[int, str], embedder: Embedder) -> None:
        if texts:
            vectors = pack(await embedder.embed_passages(list(texts.values())))
            space = space_of(embedder)
            rows = [{"chunk": chunk, "vector": v, "space": space} for chunk, v in zip(texts, vectors, strict=True)]
            await self._database.execute(STORE_VECTOR, rows)
            texts.clear()


def _lacks(space: str) -> Condition:
    return documents.c.space.is_distinct_from(space)
