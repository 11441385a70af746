"""The embedded index: words in tantivy, vectors in memory, and a record of both on disk.

A document's record is voided before its words change and set after, so a write that breaks off is seen and made again.
When only its vectors or its stamp change, its words are left alone.
"""

import asyncio
import logging
import shutil
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

from citewell.sdk import Index, IndexedDocument, Match, SearchUnavailable, Vectors
from citewell.sdk.terms import query_terms
from citewell_retrieval_local.records import VOID, Record, Records
from citewell_retrieval_local.vectors import Block, VectorSet, blocks_of
from citewell_retrieval_local.words import Words

T = TypeVar("T")
log = logging.getLogger(__name__)

BLOCKS_PER_LOAD = 200


def guarded(work: Callable[[], T]) -> T:
    try:
        return work()
    except BaseException as error:  # A panic in tantivy is not an Exception.
        raise SearchUnavailable(f"The search index failed: {error}") from error


class LocalIndex(Index):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.closed = False
        # Threads of its own, so that a search never queues behind other work.
        self.reading = ThreadPoolExecutor(4, "index-read")
        self.writing = ThreadPoolExecutor(1, "index-write")
        try:
            guarded(self._load)
        except SearchUnavailable as error:
            log.warning("Rebuilding the search index. %s", error)
            shutil.rmtree(folder, ignore_errors=True)
            guarded(self._load)

    async def stamps(self) -> dict[str, int]:
        return await self._run(self.writing, lambda: {name: each.stamp for name, each in self.records.known.items()})

    async def write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        await self._run(self.writing, lambda: self._write(documents, removed))

    async def match_words(
        self, query: str, audience: Collection[str], limit: int, whole_words: bool = False
    ) -> list[Match]:
        return await self._run(self.reading, lambda: self.words.match(query_terms(query, whole_words), audience, limit))

    async def match_vector(
        self, vector: Vectors, audience: Collection[str], limit: int, english: bool | None = None
    ) -> list[Match]:
        sets = [each for language, each in self.vectors.items() if english in (language, None) and each.table.live]
        if not sets:
            return []
        found = await self._run(self.reading, lambda: [each.nearest(vector, audience, limit) for each in sets])
        return sorted((match for matches in found for match in matches), key=lambda match: -match.score)[:limit]

    async def promote(self) -> None:
        def drop_others() -> None:
            for other in self.folder.parent.iterdir():
                if other != self.folder:
                    shutil.rmtree(other, ignore_errors=True)

        await self._run(self.writing, drop_others)

    async def drop(self) -> None:
        await self.close()
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)

    async def close(self) -> None:
        self.closed = True
        await asyncio.to_thread(guarded, self._close)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        if self.closed:
            raise SearchUnavailable("The search index is closed.")
        return await asyncio.get_running_loop().run_in_executor(threads, guarded, work)

    def _load(self) -> None:
        self.words = Words(self.folder / "words")
        self.records = Records(self.folder / "records.db")
        self.vectors = {english: VectorSet() for english in (False, True)}
        try:
            known, entries = self.records.known.values(), len(self.words)
            surplus = entries - sum(record.chunks for record in known)
            if surplus < 0 or (surplus and all(record.stamp != VOID for record in known)):
                raise ValueError("its files do not belong together")
            blocks = self.records.blocks()
            while batch := list(islice(blocks, BLOCKS_PER_LOAD)):
                self._hold(batch, ())
        except BaseException:
            self.records.close()
            raise

    def _write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        known = self.records.known
        records = {document.id: Record.of(document) for document in documents}
        reworded = [each for each in documents if records[each.id].digest != known.get(each.id, Record()).digest]
        stale = [name for name in (*removed, *(document.id for document in reworded)) if name in known]
        if reworded or stale:
            self.records.write(dict.fromkeys((*stale, *(document.id for document in reworded)), Record()), (), ())
            self._hold((), stale)
            self.words.write(reworded, stale)
        blocks = [block for document in documents for block in blocks_of(document)]
        self.records.write(records, blocks, removed)
        self._hold(blocks, records)

    def _hold(self, blocks: Sequence[Block], gone: Collection[str]) -> None:
        for english, vectors in self.vectors.items():
            vectors.update([block for block in blocks if block.english == english], gone)

    def _close(self) -> None:
        self.reading.shutdown()
        self.writing.shutdown()
        self.records.close()
        self.words.close()
