"""Scores the configured search on a labelled set in the BEIR layout, in an index of its own."""

import asyncio
import math
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import msgspec

from citewell.base.errors import BadRequest
from citewell.knowledge.chunks import chunk
from citewell.knowledge.embedding import BATCH
from citewell.knowledge.indexing import Indexing, indexed_text
from citewell.knowledge.ranking import rank
from citewell.knowledge.settings import RetrievalSettings, embedder_of
from citewell.plugins.registry import Registry
from citewell.sdk import Embedder, Index, IndexedDocument, Prose

EVERYONE = ["public"]
DEPTH = 50


class Record(msgspec.Struct):
    id: str | int = msgspec.field(name="_id")
    text: str = ""
    title: str | None = None


class LabelledSet:
    def __init__(self, folder: Path) -> None:
        self.gains: dict[str, dict[str, float]] = defaultdict(dict)
        judgements = next(
            (
                path
                for path in (folder / "qrels.tsv", *sorted(folder.glob("qrels/*.tsv"), key=_test_first))
                if path.exists()
            ),
            folder / "qrels/test.tsv",
        )
        for number, line in enumerate(_lines(judgements)):
            try:
                query, document, gain = line.split("\t")
                if float(gain) > 0:
                    self.gains[query][document] = float(gain)
            except ValueError:
                if number:
                    raise BadRequest(
                        f"{judgements.name}: expected query-id, corpus-id and score between tabs: {line}"
                    ) from None
        self.queries = {str(q.id): q.text for q in _records(folder / "queries.jsonl") if str(q.id) in self.gains}
        self.chunks = [
            (str(record.id), indexed_text("", piece.context, piece.text))
            for record in _records(folder / "corpus.jsonl")
            for piece in chunk(
                Prose(record.text or record.title or "", headings=[record.title] if record.title else [])
            )
        ]
        if not self.queries:
            raise BadRequest(f"No query of queries.jsonl has a relevant document in {judgements.name}")


async def evaluate(folder: Path, registry: Registry, indexing: Indexing) -> dict[str, float]:
    labelled = await asyncio.to_thread(LabelledSet, folder)
    embedder = embedder_of(registry)
    # Once the real index is open: taking over, it would drop this one.
    await indexing.opened()
    engine = registry.engines[registry.settings(RetrievalSettings).engine]
    index, scores = await engine.open(f"scratch{uuid.uuid4().hex[:8]}"), []
    try:
        await _fill(index, embedder, [text for _, text in labelled.chunks])
        for query, text in labelled.queries.items():
            matches = (await rank(index, embedder, text, EVERYONE, DEPTH)).matches
            found = list(dict.fromkeys(labelled.chunks[match.chunk_id][0] for match in matches))
            scores.append((ndcg(found, labelled.gains[query], 10), recall(found, labelled.gains[query], 5)))
    finally:
        await index.drop()
    return {"ndcg@10": fmean(score for score, _ in scores), "recall@5": fmean(score for _, score in scores)}


def ndcg(found: list[str], gains: dict[str, float], depth: int) -> float:
    def discounted(values: list[float]) -> float:
        return sum(value / math.log2(place + 2) for place, value in enumerate(values[:depth]))

    return discounted([gains.get(each, 0) for each in found]) / discounted(sorted(gains.values(), reverse=True))


def recall(found: list[str], gains: dict[str, float], depth: int) -> float:
    return len(gains.keys() & found[:depth]) / len(gains)


async def _fill(index: Index, embedder: Embedder | None, texts: list[str]) -> None:
    documents = []
    for at in range(0, len(texts), BATCH):
        batch = texts[at : at + BATCH]
        vectors = await embedder.embed_passages(batch) if embedder else None
        documents.append(IndexedDocument(str(at), 1, EVERYONE, range(at, at + len(batch)), batch, vectors))
    await index.write(documents, ())


def _test_first(path: Path) -> bool:
    return path.stem != "test"


def _lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").split("\n") if line.strip()]
    except OSError as error:
        raise BadRequest(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadRequest(f"{path} is not UTF-8") from None


def _records(path: Path) -> list[Record]:
    try:
        return [msgspec.json.decode(line, type=Record) for line in _lines(path)]
    except msgspec.DecodeError as error:
        raise BadRequest(f"{path}: {error}") from None
