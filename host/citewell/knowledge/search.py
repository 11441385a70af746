"""Search for one user: the index proposes within their permission, and SQL has the last word."""

import sqlalchemy as sa
from msgspec import Struct

from citewell.accounts.org_tags import OrgTags
from citewell.accounts.users import User
from citewell.knowledge.access import Access
from citewell.knowledge.embedding import Embedding
from citewell.knowledge.indexing import Indexing
from citewell.knowledge.ranking import rank
from citewell.knowledge.settings import embedder_of, space_of
from citewell.plugins.manager import PluginManager
from citewell.sdk import Passage
from citewell.storage.database import Database, Row
from citewell.storage.tables import chunks, documents

LONGEST_QUERY = 2_000
PASSAGES = sa.select(
    chunks.c.id, chunks.c.document_id, *documents.c["fingerprint", "file_name"], *chunks.c["page", "anchor", "text"]
).join(documents, (documents.c.id == chunks.c.document_id) & (documents.c.edition == chunks.c.edition))


class Hit(Passage, frozen=True):
    score: float
    keyword_score: float
    meaning_score: float

    @classmethod
    def of(cls, row: Row, score: float, keywords: float, meaning: float) -> "Hit":
        return cls(
            row.document_id, row.fingerprint, row.file_name, row.page, row.anchor, row.text, score, keywords, meaning
        )

    @property
    def passage(self) -> Passage:
        return Passage(self.document_id, self.fingerprint, self.file_name, self.page, self.anchor, self.text)


class Results(Struct):
    hits: list[Hit]
    degraded: bool


class Search:
    def __init__(
        self, database: Database, plugins: PluginManager, tags: OrgTags, indexing: Indexing, embedding: Embedding
    ) -> None:
        self._database = database
        self._plugins = plugins
        self._tags = tags
        self._indexing = indexing
        self._embedding = embedding

    async def find(self, user: User, query: str, limit: int) -> Results:
        access = await Access.of(user, self._tags)
        query = query.strip()[:LONGEST_QUERY]
        await self._indexing.catch_up()
        results, overruled = await self._find(access, query, limit)
        if overruled:
            # The index is behind SQL. Let it catch up, and look deep enough to fill the places that were lost.
            await self._indexing.settle()
            results, _ = await self._find(access, query, 2 * limit + overruled)
            del results.hits[limit:]
        return results

    async def _find(self, access: Access, query: str, limit: int) -> tuple[Results, int]:
        async with self._indexing.reading() as opened:
            with self._plugins.lease() as registry:
                embedder = embedder_of(registry)
                ranking = await rank(
                    opened.index, embedder if space_of(embedder) == opened.space else None, query, access.keys, limit
                )
        ids = [match.chunk_id for match in ranking.matches]
        rows = {row.id: row for row in await self._database.all(PASSAGES.where(chunks.c.id.in_(ids), access.condition))}
        hits = [
            Hit.of(rows[match.chunk_id], match.score, *ranking.parts[match.chunk_id])
            for match in ranking.matches
            if match.chunk_id in rows
        ]
        degraded = ranking.degraded or await self._embedding.is_rebuilding(opened.space)
        return Results(hits, degraded), len(ids) - len(hits)
