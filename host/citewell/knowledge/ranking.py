"""Hybrid search: one ranking from an index's keyword and vector matches, whatever the engine."""

import asyncio
from collections.abc import Collection

from msgspec import Struct

from citewell.sdk import Embedder, EmbedderUnavailable, Index, Match
from citewell.sdk.terms import is_english, share_of_words

CANDIDATES = 100
EMBEDDING_SECONDS = 10
# Small models read English better than anything else, so keywords count for more in other languages.
ENGLISH_KEYWORD_WEIGHT, OTHER_KEYWORD_WEIGHT = 0.5, 0.6
# A passage in the other language cannot hold the query's words. Its meaning earns it this much of their weight.
TRANSLATION_CREDIT = 0.9
# The best such passage is sure of a place, if it is nearly as close as the closest of all. So is the best by keyword.
TRANSLATED_PLACE, NEARLY = 4, 0.7
KEYWORD_PLACE = 3
# Among this many candidates, the last shows how close an unrelated passage comes by chance.
CROWD = 50

Parts = dict[int, tuple[float, float]]


class Ranking(Struct, frozen=True):
    matches: list[Match]
    """Best first, scored from 0 to 1."""
    degraded: bool
    """Whether it rests on keywords alone."""
    parts: Parts = {}
    """For each match's chunk, what keywords and what meaning gave to its score. The two add up to it."""


class Meaning(Struct, frozen=True):
    strengths: dict[int, float] = {}
    """From 0 to 1, for each chunk that is closer to the query than chance."""
    translated: frozenset[int] = frozenset()
    """The chunks that are not in the query's language."""
    reserved: int | None = None
    convincing: bool = False
    """Whether some chunk is close enough to be worth showing without a word in common."""


async def rank(index: Index, embedder: Embedder | None, query: str, audience: Collection[str], limit: int) -> Ranking:
    depth = max(CANDIDATES, limit)
    words, meaning = await asyncio.gather(
        index.match_words(query, audience, depth), _match_meaning(index, embedder, query, audience, depth)
    )
    degraded = meaning is None
    meaning = meaning or Meaning()
    if not meaning.convincing and not await _shares_a_word(index, query, audience, words):
        return Ranking([], degraded)
    # An embedder makes little of numbers and codes, and they need no translating.
    language = share_of_words(query) if words else 1
    weight = 1 - language * (1 - (ENGLISH_KEYWORD_WEIGHT if is_english(query) else OTHER_KEYWORD_WEIGHT))
    parts = _fuse(words, meaning, weight if meaning.strengths else 1, language * TRANSLATION_CREDIT)
    best = sorted(parts, key=lambda chunk: (-sum(parts[chunk]), chunk))
    _secure(words[0].chunk_id if words else None, KEYWORD_PLACE, best, parts)
    _secure(meaning.reserved, TRANSLATED_PLACE, best, parts)
    parts = {chunk: parts[chunk] for chunk in best[:limit]}
    return Ranking([Match(chunk, sum(shares)) for chunk, shares in parts.items()], degraded, parts)


def _fuse(words: list[Match], meaning: Meaning, keyword_weight: float, translation_credit: float) -> Parts:
    keywords = {match.chunk_id: keyword_weight * match.score / words[0].score for match in words if match.score > 0}
    parts = {}
    for chunk in keywords | meaning.strengths:
        keyword, weight = keywords.get(chunk, 0.0), 1 - keyword_weight
        if chunk in meaning.translated:
            weight += translation_credit * (keyword_weight - keyword)
        parts[chunk] = keyword, weight * meaning.strengths.get(chunk, 0.0)
    return parts


def _secure(chunk: int | None, place: int, best: list[int], parts: Parts) -> None:
    """Moves a chunk up to a place, with a score that fits between its new neighbours."""
    if chunk is not None and chunk in best[place:]:
        score = sum(sum(parts[neighbour]) for neighbour in best[place - 2 : place]) / 2
        keyword, meaning = parts[chunk]
        parts[chunk] = (score - meaning, meaning) if keyword > meaning else (keyword, score - keyword)
        best.remove(chunk)
        best.insert(place - 1, chunk)


async def _shares_a_word(index: Index, query: str, audience: Collection[str], words: list[Match]) -> bool:
    """Nearly any two Chinese texts have some character in common, which alone says nothing."""
    return bool(words and (query.isascii() or await index.match_words(query, audience, 1, whole_words=True)))


async def _match_meaning(
    index: Index, embedder: Embedder | None, query: str, audience: Collection[str], depth: int
) -> Meaning | None:
    if embedder is None:
        return None
    if not any(map(str.isalnum, query)):
        return Meaning()
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            vector = await embedder.embed_query(query)
    except (EmbedderUnavailable, TimeoutError):
        return None
    # Asked apart, so that a crowd of near misses in one language cannot push out the other.
    english = is_english(query)
    same, other = await asyncio.gather(
        *(index.match_vector(vector, audience, depth, language) for language in (english, not english))
    )
    other = [Match(match.chunk_id, match.score / embedder.across_languages) for match in other]
    return _weigh(same, other, embedder, depth)


def _weigh(same: list[Match], other: list[Match], embedder: Embedder, depth: int) -> Meaning:
    nearest = sorted([*same, *other], key=lambda match: -match.score)[:depth]
    if not nearest or (best := nearest[0].score) <= embedder.unrelated_below:
        return Meaning()
    chance = nearest[-1].score if len(nearest) >= CROWD and nearest[-1].score < best else 0
    chance = max(chance, embedder.unrelated_below)
    span = max(best, embedder.related_above) - chance
    strengths = {match.chunk_id: (match.score - chance) / span for match in nearest if match.score > chance}
    reserved = None
    if other and other[0].score > max(NEARLY * best, embedder.unrelated_below):
        reserved = other[0].chunk_id
        strengths.setdefault(reserved, 0.0)
    margin = max(embedder.related_above - embedder.unrelated_below, 0) / 3
    convincing = best >= min(chance + margin, embedder.related_above)
    return Meaning(strengths, frozenset(match.chunk_id for match in other), reserved, convincing)
