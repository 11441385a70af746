"""One index on the server.

Each chunk is an entry, named by its document and position. Each document also has a header, with its stamp and how many
positions it may occupy. A write voids the stamp first and sets it last, so one that breaks off is seen and made again.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np

from citewell.sdk import Index, IndexedDocument, Match, SearchUnavailable, Vectors
from citewell.sdk.terms import ANALYSIS_VERSION, is_english, query_terms, text_terms
from citewell_retrieval_es.server import SEARCH_SECONDS, Json, Refused, Server, action
from citewell_retrieval_es.settings import Settings
from citewell_retrieval_es.vectors import DIALECTS, Dialect, Scripted, best_dialect, dot_product

LAYOUT_VERSION = 1
VOID = -1
PAGE = 5_000

FIELDS = {
    "document": {"type": "keyword"},
    "stamp": {"type": "long"},
    "positions": {"type": "integer"},
    "chunk": {"type": "long", "index": False},
    "audience": {"type": "keyword"},
    "terms": {"type": "text", "analyzer": "whitespace", "index_options": "freqs"},
    "embedded": {"type": "keyword"},
}


class ServerIndex(Index):
    shared = True

    def __init__(self, server: Server, settings: Settings, space: str) -> None:
        self.server, self.settings = server, settings
        # No prefix has a dot in it, so one installation's pattern never takes in another's indexes.
        self.alias = f"{settings.index}.{space}.{LAYOUT_VERSION}.{ANALYSIS_VERSION}"
        self.name = f"{self.alias}.data"
        self.dialect: Dialect = Scripted()
        self.has_vector_field = False

    async def create(self) -> None:
        """Makes the index unless it exists. One that exists keeps the dialect that it was made with."""
        try:
            found = await self.server.call("GET", f"/{self.name}/_mapping", seconds=SEARCH_SECONDS)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            await self._make(await best_dialect(self.server))
            found = await self.server.call("GET", f"/{self.name}/_mapping")
        try:
            mappings = found[self.name]["mappings"]
            self.dialect = DIALECTS[mappings["_meta"]["vectors"]]
        except (KeyError, TypeError):
            raise SearchUnavailable(f"The search server's index {self.name} was not made by Citewell.") from None
        self.has_vector_field = "vector" in mappings["properties"]

    async def stamps(self) -> dict[str, int]:
        await self.create()  # The server may have come back empty.
        await self._refresh()
        stamps: dict[str, int] = {}
        request = {"query": {"exists": {"field": "stamp"}}, "sort": ["document"]}
        while hits := await self._search(request, PAGE, "stamp"):
            stamps.update((hit["sort"][0], hit["fields"]["stamp"][0]) for hit in hits)
            request["search_after"] = hits[-1]["sort"]
        return stamps

    async def write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        try:
            await self._write(documents, removed)
        except Refused as refusal:
            if refusal.kind == "index_not_found_exception":
                await self.create()  # So that the next try succeeds. Its stamps then show all that was lost.
            raise

    async def match_words(
        self, query: str, audience: Collection[str], limit: int, whole_words: bool = False
    ) -> list[Match]:
        wanted = [{"term": {"terms": term}} for term in query_terms(query, whole_words)]
        if not wanted or not audience:
            return []
        clauses = {"should": wanted, "minimum_should_match": 1, "filter": [permitted(audience)]}
        hits = await self._search({"query": {"bool": clauses}}, limit, "chunk")
        return [Match(hit["fields"]["chunk"][0], hit["_score"]) for hit in hits]

    async def match_vector(
        self, vector: Vectors, audience: Collection[str], limit: int, english: bool | None = None
    ) -> list[Match]:
        if not audience:
            return []
        await self._add_vector_field(len(vector), SEARCH_SECONDS)
        languages = [language(each) for each in (True, False) if english in (each, None)]
        filters = [permitted(audience), {"terms": {"embedded": languages}}]
        hits = await self._search(self.dialect.search(tidy(vector), filters, limit), limit, "chunk")
        return [Match(hit["fields"]["chunk"][0], dot_product(hit["_score"])) for hit in hits]

    async def promote(self) -> None:
        others = await self.server.call("GET", f"/{self.settings.index}.*/_alias")
        steps: list[Json] = [{"remove_index": {"index": name}} for name in others if self._supersedes(name)]
        steps.append({"add": {"index": self.name, "alias": self.settings.index}})
        await self.server.call("POST", "/_aliases", {"actions": steps})

    async def drop(self) -> None:
        try:
            await self.server.call("DELETE", f"/{self.name}?ignore_unavailable=true")
        finally:
            await self.close()

    async def close(self) -> None:
        await self.server.close()

    async def _write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        sizes = dict.fromkeys(removed, 0) | {document.id: len(document.chunk_ids) for document in documents}
        if not sizes:
            return
        for document in documents:
            if document.vectors is not None and len(document.vectors):
                await self._add_vector_field(document.vectors.shape[1])
        before = await self._positions(list(sizes))
        voided = (header(name, VOID, max(size, before.get(name, 0))) for name, size in sizes.items())
        surplus = (action("delete", f"{at}/{name}") for name in before for at in range(sizes[name], before[name]))
        await self.server.bulk(self.alias, chain(voided, *map(self._entries, documents), surplus))
        stamped = {document.id: header(document.id, document.stamp, sizes[document.id]) for document in documents}
        await self.server.bulk(self.alias, (stamped.get(name) or action("delete", f"/{name}") for name in sizes))
        await self._refresh()

    def _supersedes(self, name: str) -> bool:
        return name != self.name and name.endswith(".data")

    async def _make(self, dialect: Dialect) -> None:
        settings = {"number_of_shards": self.settings.shards, "auto_expand_replicas": "0-1", **dialect.index_settings}
        mappings = {
            "dynamic": "strict",
            "_meta": {"vectors": dialect.name},
            "_source": {"excludes": ["terms", "vector"]},
            "properties": FIELDS,
        }
        body = {"settings": {"index": settings}, "mappings": mappings, "aliases": {self.alias: {}}}
        try:
            await self.server.call("PUT", f"/{self.name}", body)
        except Refused as refusal:
            if refusal.kind != "resource_already_exists_exception":  # Another node was quicker.
                raise

    async def _add_vector_field(self, width: int, seconds: int = 60) -> None:
        """Its width is not known until the first vector comes."""
        if not self.has_vector_field:
            body = {"properties": {"vector": self.dialect.mapping(width)}}
            await self.server.call("PUT", f"/{self.name}/_mapping", body, seconds)
            self.has_vector_field = True

    async def _positions(self, documents: list[str]) -> dict[str, int]:
        positions = {}
        for start in range(0, len(documents), PAGE):
            ids = [f"/{name}" for name in documents[start : start + PAGE]]
            for found in await self.server.call("POST", f"/{self.alias}/_mget", {"ids": ids}, part="docs"):
                if "error" in found:
                    raise Refused(503, found["error"])
                if found["found"]:
                    positions[found["_source"]["document"]] = found["_source"]["positions"]
        return positions

    def _entries(self, document: IndexedDocument) -> Iterator[bytes]:
        for at, (chunk_id, text) in enumerate(zip(document.chunk_ids, document.texts, strict=True)):
            entry: Json = {"chunk": chunk_id, "audience": list(document.audience), "terms": " ".join(text_terms(text))}
            if document.vectors is not None:
                entry["vector"] = self.dialect.value(tidy(document.vectors[at]))
                entry["embedded"] = language(is_english(text))
            yield action("index", f"{at}/{document.id}", entry)
            time.sleep(0)  # Hands the interpreter to the event loop, if that is waiting for it.

    async def _refresh(self) -> None:
        await self.server.call("POST", f"/{self.alias}/_refresh")

    async def _search(self, request: Json, limit: int, field: str) -> list[Json]:
        """A shard that fails makes the search fail: a partial result would read as "nothing more was found"."""
        path = f"/{self.alias}/_search?allow_partial_search_results=false&search_type=dfs_query_then_fetch"
        shape = {"size": limit, "track_total_hits": False, "stored_fields": "_none_", "docvalue_fields": [field]}
        hits: list[Json] = (await self.server.call("POST", path, request | shape, SEARCH_SECONDS, "hits"))["hits"]
        return hits


def header(document: str, stamp: int, positions: int) -> bytes:
    return action("index", f"/{document}", {"document": document, "stamp": stamp, "positions": positions})


def permitted(audience: Collection[str]) -> Json:
    return {"terms": {"audience": list(audience)}}


def language(english: bool) -> str:
    return "english" if english else "other"


def tidy(vector: Vectors) -> Vectors:
    """One odd vector must not make the server refuse a whole batch."""
    tidied: Vectors = np.nan_to_num(np.asarray(vector, np.float32)).clip(-1, 1)
    return tidied
