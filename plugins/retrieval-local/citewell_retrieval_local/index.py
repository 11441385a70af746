"""The embedded index.

Everything on disk is one tantivy index, so one atomic commit covers words, vectors and stamps. Each chunk is an entry,
and a document's first entry also stores a `Record`, from which the vectors are loaded into memory. When only its
vectors or its stamp change, that entry alone is written again.
"""

import asyncio
import hashlib
import logging
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import tantivy
from tantivy import Occur, Query

from citewell.sdk import Index, IndexedDocument, Match, SearchUnavailable, Vectors
from citewell.sdk.terms import is_english, query_terms, text_terms
from citewell_retrieval_local.vectors import VectorSet, pack, row_type

T = TypeVar("T")
log = logging.getLogger(__name__)

WRITER_MEMORY = 32_000_000
RECORDS_PER_LOAD = 1_000
LANGUAGES = (False, True)

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("document", tokenizer_name="raw", index_option="basic")
    .add_text_field("audience", tokenizer_name="raw", index_option="basic")
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_integer_field("chunk", fast=True)
    .add_text_field("first_of", tokenizer_name="raw", index_option="basic")
    .add_boolean_field("first", indexed=True)
    .add_bytes_field("record", stored=True)
    .build()
)


class Record(msgspec.Struct, array_like=True):
    id: str
    stamp: int
    audience: frozenset[str]
    digest: bytes
    """Of all that the document's entries are made from."""
    width: int = 0
    rows: tuple[bytes, ...] = (b"", b"")
    """Packed vectors: first those of chunks that are not English, then those that are."""

    @classmethod
    def of(cls, document: IndexedDocument) -> "Record":
        digest = hashlib.sha256(msgspec.msgpack.encode([sorted(document.audience), list(document.chunk_ids)]))
        for text in document.texts:
            digest.update(text.encode(errors="replace") + b"\xff")
        record = cls(document.id, document.stamp, frozenset(document.audience), digest.digest())
        if document.vectors is not None and document.texts:
            rows = pack(document.chunk_ids, document.vectors)
            english = np.array([is_english(text) for text in document.texts])
            record.width = document.vectors.shape[1]
            record.rows = tuple(rows[english == language].tobytes() for language in LANGUAGES)
        return record


def entries(document: IndexedDocument, record: Record) -> Iterator[tantivy.Document]:
    chunks = list(zip(document.chunk_ids, document.texts, strict=True)) or [(0, "")]
    for position, (chunk_id, text) in enumerate(chunks):
        entry = tantivy.Document(document=document.id, audience=list(document.audience))
        entry.add_text("terms", " ".join(text_terms(text)))
        entry.add_integer("chunk", chunk_id)
        if position == 0:
            entry.add_text("first_of", document.id)
            entry.add_boolean("first", True)
            entry.add_bytes("record", msgspec.msgpack.encode(record))
        yield entry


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
        return await self._run(self.writing, lambda: {name: stamp for name, (stamp, _) in self.known.items()})

    async def write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        await self._run(self.writing, lambda: self._write(documents, removed))

    async def match_words(
        self, query: str, audience: Collection[str], limit: int, whole_words: bool = False
    ) -> list[Match]:
        return await self._run(self.reading, lambda: self._match(query_terms(query, whole_words), audience, limit))

    async def match_vector(
        self, vector: Vectors, audience: Collection[str], limit: int, english: bool | None = None
    ) -> list[Match]:
        sets = [
            vectors for vectors in (self.vectors if english is None else [self.vectors[english]]) if vectors.table.live
        ]
        if not sets:
            return []
        found = await self._run(
            self.reading, lambda: [m for each in sets for m in each.nearest(vector, audience, limit)]
        )
        return sorted(found, key=lambda match: -match.score)[:limit]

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
        await asyncio.to_thread(self._close)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
        if self.closed:
            raise SearchUnavailable("The search index is closed.")
        return await asyncio.get_running_loop().run_in_executor(threads, guarded, work)

    def _load(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.words = tantivy.Index(SCHEMA, str(self.folder))
        self.words.config_reader("manual")
        self.writer: tantivy.IndexWriter | None = None
        self.known: dict[str, tuple[int, bytes]] = {}
        self.vectors = [VectorSet() for _ in LANGUAGES]
        searcher = self.words.searcher()
        firsts = Query.term_query(SCHEMA, "first", True, "basic")
        hits = searcher.search(firsts, searcher.doc_freq("first", True) + 1, count=False).hits
        decode = msgspec.msgpack.Decoder(Record).decode
        for start in range(0, len(hits), RECORDS_PER_LOAD):
            batch = hits[start : start + RECORDS_PER_LOAD]
            self._remember([decode(searcher.doc(address)["record"][0]) for _, address in batch], ())

    def _write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        gone = {*removed, *(document.id for document in documents)}
        records = [Record.of(document) for document in documents]
        same = {record.id for record in records if record.digest in self.known.get(record.id, ())}
        # A writer that fails is dropped, and its uncommitted changes with it.
        writer, self.writer = self.writer or self.words.writer(WRITER_MEMORY, 1), None
        try:
            for document_id in gone & self.known.keys():
                writer.delete_documents_by_term("first_of" if document_id in same else "document", document_id)
            for document, record in zip(documents, records, strict=True):
                for entry in islice(entries(document, record), 1 if document.id in same else None):
                    writer.add_document(entry)
            writer.commit()
            self.writer = writer
        finally:
            del writer
        self.words.reload()
        self._remember(records, gone)

    def _remember(self, records: Sequence[Record], gone: Collection[str]) -> None:
        for english, vectors in enumerate(self.vectors):
            added = [
                (record.id, record.audience, np.frombuffer(record.rows[english], row_type(record.width)))
                for record in records
                if record.rows[english]
            ]
            vectors.update(added, gone)
        for document_id in gone:
            self.known.pop(document_id, None)
        self.known.update((record.id, (record.stamp, record.digest)) for record in records)

    def _match(self, terms: list[str], audience: Collection[str], limit: int) -> list[Match]:
        if not terms or not audience:
            return []
        wanted = Query.boolean_query(
            [(Occur.Should, Query.term_query(SCHEMA, "terms", term, "freq")) for term in terms]
        )
        permitted = Query.const_score_query(Query.term_set_query(SCHEMA, "audience", list(audience)), 0)
        searcher = self.words.searcher()
        hits = searcher.search(Query.boolean_query([(Occur.Must, wanted), (Occur.Must, permitted)]), limit, False).hits
        chunk_ids = searcher.fast_field_values("chunk", [address for _, address in hits])
        return [Match(int(chunk_id or 0), score) for chunk_id, (score, _) in zip(chunk_ids, hits, strict=True)]

    def _close(self) -> None:
        self.reading.shutdown()
        self.writing.shutdown()
        writer, self.writer = self.writer, None
        if writer:
            guarded(writer.wait_merging_threads)
