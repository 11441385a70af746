"""Vectors from any `/embeddings` endpoint."""

import re
from collections.abc import Sequence

from msgspec import Struct

from citewell.sdk import Embedder, EmbedderUnavailable, Host, ModelError, Vectors
from citewell.sdk.openai import Endpoint
from citewell_llm_openai.settings import EmbedderSettings

QUERY_SECONDS = 5
BATCH_SECONDS = 120
SHORTEST_CUT = 64
TOO_LONG = re.compile(r"too large to process|larger than the max context|must have less than \d+ tokens")
"""How llama.cpp and Text Embeddings Inference word an overflow."""


class _Row(Struct):
    embedding: list[float]
    index: int = 0


class _Rows(Struct):
    data: list[_Row]


class OpenAIEmbedder(Embedder):
    name = "openai"

    def __init__(self, settings: EmbedderSettings, host: Host) -> None:
        self.model = f"{settings.model}|{settings.dimensions or ''}|{settings.passage_prefix}".rstrip("|")
        self.unrelated_below = settings.unrelated_below
        self._settings = settings
        self._endpoint = Endpoint(host, settings.base_url, host.credential(settings.api_key_env))

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        size, prefix = self._settings.batch_size, self._settings.passage_prefix
        batches = ([prefix + text for text in texts[at : at + size]] for at in range(0, len(texts), size))
        return _stack([await self._embed(batch, BATCH_SECONDS) for batch in batches])

    async def embed_query(self, text: str) -> Vectors:
        return (await self._embed([self._settings.query_prefix + text], QUERY_SECONDS)).ravel()

    async def _embed(self, texts: list[str], seconds: float) -> Vectors:
        body = {"model": self._settings.model, "input": texts, "encoding_format": "float"}
        size = {"dimensions": self._settings.dimensions} if self._settings.dimensions else {}
        try:
            reply = await self._endpoint.fetch("/embeddings", body | size, _Rows, seconds)
        except ModelError as error:
            too_long = error.code == "CONTEXT_WINDOW_EXCEEDED" or TOO_LONG.search(error.message)
            # Servers limit the texts in a request (DashScope takes ten), and refuse them all for one that is too long.
            if len(texts) > 1 and (too_long or error.code == "INVALID_REQUEST"):
                half = len(texts) // 2
                return _stack([await self._embed(part, seconds) for part in (texts[:half], texts[half:])])
            if too_long and len(texts[0]) > SHORTEST_CUT:
                return await self._embed([texts[0][: len(texts[0]) * 2 // 3]], seconds)
            raise EmbedderUnavailable(f"The embedding endpoint failed ({error.code}): {error.message}") from error
        return _unit_rows([row.embedding for row in sorted(reply.data, key=lambda row: row.index)], len(texts))


def _unit_rows(rows: list[list[float]], expected: int) -> Vectors:
    import numpy as np

    if len(rows) != expected or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
        raise EmbedderUnavailable(f"The embedding endpoint did not return {expected} vectors of one length")
    matrix = np.array(rows)
    return np.asarray(matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12), dtype=np.float32)


def _stack(parts: list[Vectors]) -> Vectors:
    import numpy as np

    if len({part.shape[1] for part in parts}) > 1:
        raise EmbedderUnavailable("The embedding endpoint changed the length of its vectors")
    return np.concatenate(parts) if parts else np.empty((0, 0), np.float32)
