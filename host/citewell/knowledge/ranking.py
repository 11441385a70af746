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


async def rank(index: Index, embedder: Embedder | None, query: str, audience: Collection[str], limit: int) -> Ranking:
    depth = max(CANDIDATES, limit)
    words, meanings = await asyncio.gather(
        index.match_words(query, audience, depth), _match_meaning(index, embedder, query, audience, depth)
    )
    scores: dict[int, float] = {}
    for weight, matches in ((WORD_WEIGHT, words), (1 - WORD_WEIGHT, meanings or [])):
        for match in matches:
            if match.score > 0:
                scores[match.chunk_id] = scores.get(match.chunk_id, 0) + weight * match.score / matches[0].score
    best = sorted(scores.items(), key=lambda item: (-item[1], item[0]))[:limit]
    return Ranking([Match(*item) for item in best], degraded=meanings is None)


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
