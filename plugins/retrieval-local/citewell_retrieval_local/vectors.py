"""Exact search over int8 vectors in memory, among the rows that an audience may see."""

import threading
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import simsimd
from numpy.typing import NDArray

from citewell.sdk import IndexedDocument, Match, Vectors
from citewell.sdk.terms import is_english

Rows: TypeAlias = NDArray[Any]

ROWS_PER_PASS = 8_192
DELETED = 0


def quantise(vectors: Vectors) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Each row as bytes, and the factor that restores it."""
    vectors = np.nan_to_num(np.asarray(vectors, np.float32), posinf=0, neginf=0)
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def row_type(width: int) -> np.dtype[Any]:
    return np.dtype([("chunk", "<i8"), ("scale", "<f4"), ("codes", "i1", (width,))])


class Block(NamedTuple):
    """The vectors of one document's English chunks, or of its other chunks."""

    document: str
    english: bool
    audience: frozenset[str]
    rows: Rows

    @property
    def width(self) -> int:
        return int(self.rows["codes"].shape[1])


def blocks_of(document: IndexedDocument) -> Iterator[Block]:
    if document.vectors is None:
        return
    languages = np.array([is_english(text) for text in document.texts])
    for english in set(languages.tolist()):
        positions = np.flatnonzero(languages == english)
        rows = np.empty(len(positions), row_type(document.vectors.shape[1]))
        rows["chunk"] = np.asarray(document.chunk_ids)[positions]
        for start in range(0, len(rows), ROWS_PER_PASS):
            part = slice(start, start + ROWS_PER_PASS)
            rows["codes"][part], rows["scale"][part] = quantise(document.vectors[positions[part]])
        yield Block(document.id, english, frozenset(document.audience), rows)


class Table:
    """Rows are appended and never changed, so a scan needs no lock. Documents with one audience form a group."""

    def __init__(self, width: int, capacity: int) -> None:
        self.codes = np.empty((capacity, width), np.int8)
        self.scales = np.empty(capacity, np.float32)
        self.chunks = np.empty(capacity, np.int64)
        self.groups = np.empty(capacity, np.intp)
        self.used = self.live = 0
        self.documents: dict[str, tuple[slice, frozenset[str]]] = {}
        self.group_of: dict[frozenset[str], int] = {}
        self.groups_with: dict[str, list[int]] = {}

    def add(self, document: str, audience: frozenset[str], chunks: Rows, scales: Rows, codes: Rows) -> None:
        if audience not in self.group_of:
            self.group_of[audience] = len(self.group_of) + 1
            for key in audience:
                self.groups_with.setdefault(key, []).append(self.group_of[audience])
        span = slice(self.used, self.used + len(chunks))
        self.chunks[span], self.scales[span], self.codes[span] = chunks, scales, codes
        self.groups[span] = self.group_of[audience]
        self.documents[document] = span, audience
        self.used += len(chunks)
        self.live += len(chunks)

    def remove(self, document: str) -> None:
        if entry := self.documents.pop(document, None):
            self.groups[entry[0]] = DELETED
            self.live -= entry[0].stop - entry[0].start

    def without(self, gone: Collection[str], width: int, room: int) -> "Table":
        """A dense copy. Spare capacity costs nothing until it is written to."""
        copy = Table(width, 2 * (self.live + room))
        for document, (span, audience) in self.documents.items():
            if document not in gone:
                copy.add(document, audience, self.chunks[span], self.scales[span], self.codes[span])
        return copy

    def permitted(self, audience: Collection[str]) -> NDArray[np.intp]:
        allowed = np.zeros(len(self.group_of) + 1, np.bool_)
        for key in audience:
            allowed[self.groups_with.get(key, [])] = True
        return np.flatnonzero(allowed[self.groups[: self.used]])

    def dots(self, query: NDArray[np.int8], rows: NDArray[np.intp]) -> NDArray[np.float32]:
        first, last = rows[0], rows[-1]
        # Reading past a few hidden rows is cheaper than copying out the permitted ones.
        dense = last - first < 2 * len(rows)
        codes = self.codes[first : last + 1] if dense else self.codes[rows]
        dots = np.asarray(simsimd.cdist(query, codes, "dot", out_dtype="float32"))[0]
        scaled: NDArray[np.float32] = (dots[rows - first] if dense else dots) * self.scales[rows]
        return scaled


class VectorSet:
    """Safe for one writing thread and any number of searching ones."""

    def __init__(self) -> None:
        self.table = Table(0, 0)
        self.lock = threading.Lock()

    def update(self, added: Sequence[Block], gone: Collection[str]) -> None:
        table = self.table
        room = sum(len(block.rows) for block in added)
        width = added[0].width if added else table.codes.shape[1]
        if table.used + room > len(table.chunks) or width != table.codes.shape[1]:
            table = table.without(gone, width, room)
        with self.lock:
            for document in gone:
                table.remove(document)
            for document, _, audience, rows in added:
                table.add(document, audience, rows["chunk"], rows["scale"], rows["codes"])
            self.table = table
        if table.used > 1.5 * table.live:
            self.table = table.without((), width, 0)

    def nearest(self, vector: Vectors, audience: Collection[str], limit: int) -> list[Match]:
        with self.lock:
            table = self.table
            rows = table.permitted(audience)
        if not len(rows):
            return []
        query, scale = quantise(vector[None])
        passes = range(0, len(rows), ROWS_PER_PASS)
        scores = np.concatenate([table.dots(query, rows[start : start + ROWS_PER_PASS]) for start in passes]) * scale
        best = np.argpartition(-scores, min(limit, len(rows)) - 1)[:limit]
        best = best[np.argsort(-scores[best])]
        return list(map(Match, table.chunks[rows[best]].tolist(), scores[best].tolist()))
