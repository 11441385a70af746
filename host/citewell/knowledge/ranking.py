"""Hybrid search: one ranking from an index's keyword and vector matches, whatever the engine."""

import asyncio
from collections.abc import Collection

from msgspec import Struct

from citewell.sdk import Embedder, EmbedderUnavailable, Index, Match

CANDIDATES = 100
EMBEDDING_SECONDS = 10
WORD_WEIGHT = 0.55


class Ranking(Struct, frozen=True):
    matches: list[Match]
    """Best first, scored from 0 to 1."""
    degraded: bool
    """Whether it rests on keywords alone."""
    parts: dict[int, tuple[float, float]] = {}
    """For each match's chunk, what keywords and what meaning gave to its score. The two add up to it."""


async def rank(index: Index, embedder: Embedder | None, query: str, audience: Collection[str], limit: int) -> Ranking:
    depth = max(CANDIDATES, limit)
    words, meanings = await asyncio.gather(
        index.match_words(query, audience, depth), _match_meaning(index, embedder, query, audience, depth)
    )
    keyword, meaning = (
        {match.chunk_id: weight * match.score / matches[0].score for match in matches if match.score > 0}
        for weight, matches in ((WORD_WEIGHT, words), (1 - WORD_WEIGHT, meanings or []))
    )
    parts = {chunk: (keyword.get(chunk, 0.0), meaning.get(chunk, 0.0)) for chunk in keyword | meaning}
    best = sorted(parts, key=lambda chunk: (-sum(parts[chunk]), chunk))[:limit]
    return Ranking([Match(chunk, sum(parts[chunk])) for chunk in best], meanings is None, {c: parts[c] for c in best})


async def _match_meaning(
    index: Index, embedder: Embedder | None, query: str, audience: Collection[str], depth: int
) -> list[Match] | None:
    if embedder is None:
        return None
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            vector = await embedder.embed_query(query)
    except (EmbedderUnavailable, TimeoutError):
        return None
    return await index.match_vector(vector, audience, depth)
