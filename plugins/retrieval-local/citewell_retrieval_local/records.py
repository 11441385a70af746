"""What the index knows of each document besides its words, in a SQLite file."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from citewell.sdk import IndexedDocument
from citewell_retrieval_local.vectors import ROWS_PER_PASS, Block, row_type

VOID = -1

TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA journal_size_limit = 8000000;
    CREATE TABLE IF NOT EXISTS documents (id TEXT PRIMARY KEY, stamp INT, chunks INT, digest BLOB) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS vectors (document TEXT, english INT, audience BLOB, width INT, packed BLOB);
    CREATE INDEX IF NOT EXISTS vectors_by_document ON vectors (document, english);
"""


class Record(NamedTuple):
    stamp: int = VOID
    chunks: int = 0
    digest: bytes = b""
    """Of all that the document's keyword entries are made from."""

    @classmethod
    def of(cls, document: IndexedDocument) -> "Record":
        digest = hashlib.sha256(msgspec.msgpack.encode([sorted(document.audience), list(document.chunk_ids)]))
        for text in document.texts:
            digest.update(text.encode(errors="replace") + b"\xff")
        return cls(document.stamp, len(document.texts), digest.digest())


class Records:
    """For one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.database = sqlite3.connect(path, check_same_thread=False)
        try:
            self.database.executescript(TABLES)
            self.known = {row[0]: Record(*row[1:]) for row in self.database.execute("SELECT * FROM documents")}
        except sqlite3.Error:
            self.close()
            raise

    def blocks(self) -> Iterator[Block]:
        found = self.database.execute("SELECT * FROM vectors ORDER BY document, english")
        for (document, english, audience, width), parts in groupby(found, lambda row: row[:-1]):
            rows = np.frombuffer(b"".join(part[-1] for part in parts), row_type(width))
            yield Block(document, bool(english), frozenset(msgspec.msgpack.decode(audience)), rows)

    def write(self, records: dict[str, Record], blocks: Sequence[Block], removed: Collection[str]) -> None:
        gone = [(document,) for document in (*records, *removed)]
        with self.database:
            self.database.executemany("DELETE FROM documents WHERE id = ?", gone)
            self.database.executemany("DELETE FROM vectors WHERE document = ?", gone)
            rows = [(document, *record) for document, record in records.items()]
            self.database.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", rows)
            self.database.executemany("INSERT INTO vectors VALUES (?, ?, ?, ?, ?)", _parts(blocks))
        for document in removed:
            self.known.pop(document, None)
        self.known |= records

    def close(self) -> None:
        self.database.close()


def _parts(blocks: Sequence[Block]) -> Iterator[tuple[str, bool, bytes, int, bytes]]:
    for block in blocks:
        audience = msgspec.msgpack.encode(block.audience)
        for start in range(0, len(block.rows), ROWS_PER_PASS):
            yield block.document, block.english, audience, block.width, block.rows[start:][:ROWS_PER_PASS].tobytes()
