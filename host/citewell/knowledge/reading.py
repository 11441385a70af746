"""The first half of ingestion: a queued file becomes chunks that a keyword finds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from citewell.base.errors import NotFound
from citewell.base.tasks import Tasks, uninterrupted
from citewell.knowledge.indexing import Indexing
from citewell.knowledge.jobs import RESTAMPED, Jobs
from citewell.knowledge.parsing import Parsed, Parser
from citewell.knowledge.settings import embedder_of
from citewell.plugins.manager import PluginManager
from citewell.sdk import UnreadableDocument
from citewell.storage.database import Row
from citewell.storage.files import Files
from citewell.storage.tables import chunks, documents

QUEUED = documents.c.status == "queued"
PARSERS = 2
JOBS_AT_ONCE = 16
MOST_ATTEMPTS = 10
CHUNKS_PER_INSERT = 500


class Reading:
    def __init__(self, files: Files, plugins: PluginManager, jobs: Jobs, indexing: Indexing) -> None:
        self._files = files
        self._plugins = plugins
        self._jobs = jobs
        self._indexing = indexing
        self._tasks = Tasks()
        self._slots = asyncio.Semaphore(JOBS_AT_ONCE)
        # Last in, first out: a second worker starts only while the first is busy.
        self._parsers: asyncio.LifoQueue[Parser] = asyncio.LifoQueue()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        parsers = [Parser() for _ in range(PARSERS)]
        for parser in parsers:
            self._parsers.put_nowait(parser)
        self._tasks.repeat(self._dispatch, 2, self._jobs.to_read)
        try:
            yield
        finally:
            await self._tasks.close()
            await asyncio.gather(*(parser.close() for parser in parsers))

    async def _dispatch(self) -> None:
        while waiting := await self._jobs.waiting(QUEUED, JOBS_AT_ONCE):
            for document in waiting:
                async with self._slots:
                    claimed = await self._jobs.claim(QUEUED, [document.id])
                for job in claimed:
                    await self._slots.acquire()
                    self._tasks.spawn(self._read(job)).add_done_callback(lambda _: self._slots.release())

    async def _read(self, job: Row) -> None:
        try:
            parsed = await self._parse(job)
            if await self._store(job, parsed):
                status = "searchable" if embedder_of(self._plugins.current) else "ready"
                await self._jobs.release(job.lease, status=status, error=parsed.warning, attempts=0)
                self._jobs.to_embed.set()
        except (UnreadableDocument, NotFound) as error:
            await self._jobs.release(job.lease, status="failed", error=error.message, attempts=0)
        except Exception:
            await asyncio.sleep(job.attempts)
            await self._jobs.release(job.lease)
            raise

    async def _parse(self, job: Row) -> Parsed:
        if job.attempts > MOST_ATTEMPTS:
            raise UnreadableDocument(f"Reading the file was cut short {MOST_ATTEMPTS} times, and has been given up.")
        parser = await self._parsers.get()
        try:
            content = await self._files.get(job.upload["file_key"])
            with self._plugins.lease() as registry:
                return await parser.parse(content, job.upload["file_name"], registry.readers, registry.recognizer)
        finally:
            self._parsers.put_nowait(parser)

    async def _store(self, job: Row, parsed: Parsed) -> bool:
        """Writes a new edition beside the old one, in pieces that hold up no chat, then swaps the two at a stroke."""
        own = {"document_id": job.id, "edition": job.lease}
        for at in range(0, len(parsed.chunks), CHUNKS_PER_INSERT):
            rows = [msgspec.structs.asdict(chunk) | own for chunk in parsed.chunks[at : at + CHUNKS_PER_INSERT]]
            if not await self._jobs.update_with(job, {"progress": 0}, chunks.insert(), rows):
                return False
        return await uninterrupted(self._swap(job, len(parsed.chunks)))

    async def _swap(self, job: Row, chunk_count: int) -> bool:
        swap = job.upload | RESTAMPED | {"edition": job.lease, "space": None, "chunk_count": chunk_count}
        outdated = chunks.delete().where(chunks.c.document_id == job.id, chunks.c.edition != job.lease)
        async with self._indexing.changing(job.id):
            if not await self._jobs.update_with(job, swap, outdated):
                return False
        if job.file_key != job.upload["file_key"]:
            await self._files.delete(job.file_key)
        return True
