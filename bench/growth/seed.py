"""Fills a stopped server's database faster than its API could, with variations on rows that it wrote itself."""

import random
import sqlite3
import uuid
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime

import numpy as np

from bench.web import until
from citewell.storage.folder import DataFolder

TURNS_PER_CONVERSATION = 10
CHUNK_WORDS, QUESTION_WORDS = 100, 8
FIRST_PUBLIC, PUBLIC_EVERY = 5, 100


class Seed:
    def __init__(self, database, babble):
        self.database, self.babble = database, babble

    def documents(self, total, chunks_each):
        """Up to this total. One in a hundred is public, and every chunk has a random vector of the embedder's width."""
        vector = self._first("chunks")["vector"]
        for number in range(self._count("documents"), total):
            document = str(uuid.uuid4())
            visibility = "public" if number % PUBLIC_EVERY == FIRST_PUBLIC else "private"
            columns = {"id": document, "origin": document, "visibility": visibility, "chunk_count": chunks_each}
            self._clone("documents", [columns])
            chunks = [{"document_id": document, "text": self.babble.text(CHUNK_WORDS)} for _ in range(chunks_each)]
            if vector:
                matrix = np.random.default_rng(number).standard_normal((chunks_each, len(vector) // 2))
                matrix = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).astype("<f2")
                chunks = [chunk | {"vector": row.tobytes()} for chunk, row in zip(chunks, matrix, strict=True)]
            self._clone("chunks", chunks, serial="id")

    def questions(self, count):
        """Words from the first public document, so that every user has something to find at every size."""
        first = "SELECT id FROM documents WHERE visibility = 'public' ORDER BY serial LIMIT 1"
        texts = [row["text"] for row in self.database.execute(f"SELECT text FROM chunks WHERE document_id = ({first})")]
        chance, questions = random.Random(0), []
        for text in chance.choices(texts, k=count):
            width, start = len(text) // CHUNK_WORDS, chance.randrange(CHUNK_WORDS - QUESTION_WORDS)
            questions.append(text[width * start : width * (start + QUESTION_WORDS)])
        return questions

    def turns(self, total):
        for _ in range(self._count("turns"), total, TURNS_PER_CONVERSATION):
            conversation, said = str(uuid.uuid4()), {"question": self.babble.text(10), "answer": self.babble.text(150)}
            used = datetime.now(UTC).strftime("%F %T.%f")
            self._clone("conversations", [{"id": conversation, "status": "ACTIVE", "updated_at": used}])
            turn = said | {"conversation_id": conversation, "request_id": None, "created_at": used}
            self._clone("turns", [turn | {"id": str(uuid.uuid4())} for _ in range(TURNS_PER_CONVERSATION)])

    def _count(self, table):
        return self.database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    def _first(self, table):
        return dict(self.database.execute(f"SELECT * FROM {table} LIMIT 1").fetchone())

    def _clone(self, table, changes, serial="serial"):
        model = {column: value for column, value in self._first(table).items() if column != serial}
        insert = f"INSERT INTO {table} ({', '.join(model)}) VALUES ({', '.join(f':{column}' for column in model)})"
        self.database.executemany(insert, (model | change for change in changes))


@asynccontextmanager
async def seeding(citewell, babble):
    """It needs one document. Afterwards the server runs again, and has indexed all that is new."""
    async with citewell.stopped():
        with closing(sqlite3.connect(DataFolder(citewell.server.data).database)) as database, database:
            database.row_factory = sqlite3.Row
            yield Seed(database, babble)
    await until(lambda: citewell.owner.answers("POST", "/api/v1/search", {"query": "ready"}), 7200)
    await citewell.family.settle()
