"""BM25 in tantivy: one entry a chunk."""

from collections.abc import Collection, Sequence
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from citewell.sdk import IndexedDocument, Match
from citewell.sdk.terms import text_terms

WRITER_MEMORY = 32_000_000

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_text_field("document", tokenizer_name="raw", index_option="basic")
    .add_text_field("audience", tokenizer_name="raw", index_option="basic")
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_integer_field("chunk", fast=True)
    .build()
)


class Words:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.index = tantivy.Index(SCHEMA, str(folder))
        self.index.config_reader("manual")
        self.writer: tantivy.IndexWriter | None = None

    def __len__(self) -> int:
        return self.index.searcher().num_docs

    def write(self, documents: Sequence[IndexedDocument], gone: Collection[str]) -> None:
        # A writer that fails is dropped, and its uncommitted changes and its lock with it.
        writer, self.writer = self.writer or self.index.writer(WRITER_MEMORY, 1), None
        try:
            for document_id in gone:
                writer.delete_documents_by_term("document", document_id)
            for document in documents:
                for chunk_id, text in zip(document.chunk_ids, document.texts, strict=True):
                    entry = tantivy.Document(document=document.id, audience=list(document.audience))
                    entry.add_text("terms", " ".join(text_terms(text)))
                    entry.add_integer("chunk", chunk_id)
                    writer.add_document(entry)
            writer.commit()
            self.writer = writer
        finally:
            del writer
        self.index.reload()

    def match(self, terms: list[str], audience: Collection[str], limit: int) -> list[Match]:
        if not terms or not audience:
            return []
        wanted = Query.boolean_query([(Occur.Should, Query.term_query(SCHEMA, "terms", t, "freq")) for t in terms])
        permitted = Query.const_score_query(Query.term_set_query(SCHEMA, "audience", list(audience)), 0)
        searcher = self.index.searcher()
        hits = searcher.search(Query.boolean_query([(Occur.Must, wanted), (Occur.Must, permitted)]), limit, False).hits
        chunk_ids = searcher.fast_field_values("chunk", [address for _, address in hits])
        return [Match(int(chunk_id or 0), score) for chunk_id, (score, _) in zip(chunk_ids, hits, strict=True)]

    def close(self) -> None:
        writer, self.writer = self.writer, None
        if writer:
            writer.wait_merging_threads()
