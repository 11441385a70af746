"""Embeddings on this machine's processor.

Small multilingual models are weak at English, so English text is also read by an English model. Its vector is the two
side by side, and other text leaves the second half at zero. A dot product is then a blend of both models' opinions
between English texts, and the multilingual model's alone otherwise.
"""

import asyncio
import math
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from citewell.sdk import Embedder, Vectors
from citewell.sdk.terms import is_english
from citewell_retrieval_local.models import FORMAT_VERSION, Model

if TYPE_CHECKING:
    from citewell_retrieval_local.encoder import Encoder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_SHARE = 0.7
UNRELATED_BELOW, RELATED_ABOVE = 0.2, 0.5
MAX_QUERY_CHARACTERS = 500


class LocalEmbedder(Embedder):
    name = "local"

    def __init__(
        self, model: str | None = None, english: str | None = None, query_prefix: str = "", passage_prefix: str = ""
    ) -> None:
        sources = [model or MULTILINGUAL]
        if english or not model:
            sources.append(english or ENGLISH)
        self.models = [Model(source) for source in sources]
        self.model = "|".join([*sources, query_prefix, passage_prefix, str(FORMAT_VERSION)])
        if len(sources) > 1:
            self.across_languages = math.sqrt(1 - ENGLISH_SHARE)
        # Every model has a scale of its own. That of the default is known, also when it comes from a folder.
        if MULTILINGUAL.partition("/")[2] in sources[0]:
            self.unrelated_below, self.related_above = UNRELATED_BELOW, RELATED_ABOVE
        self.query_prefix, self.passage_prefix = query_prefix, passage_prefix
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # Passages leave a core for chat, and queries never queue behind them.
        self.passage_threads = ThreadPoolExecutor(min(max(cores - 1, 1), 8), "embed-passage", _lower_priority)
        self.query_threads = ThreadPoolExecutor(min(cores, 8), "embed-query")

    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        encoders = await self._encoders(patient=True)
        return await embed(texts, self.passage_prefix, encoders, self.passage_threads)

    async def embed_query(self, text: str) -> Vectors:
        encoders = await self._encoders(patient=False)
        vectors = await embed([text[:MAX_QUERY_CHARACTERS]], self.query_prefix, encoders, self.query_threads)
        return vectors.ravel()

    async def close(self) -> None:
        for model in self.models:
            await model.close()
        for threads in (self.passage_threads, self.query_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    async def _encoders(self, *, patient: bool) -> list["Encoder"]:
        for model in self.models:
            model.start()
        return [await model.encoder(patient=patient) for model in self.models]


def _lower_priority() -> None:
    """Only on Linux does that apply to one thread, and not to the whole process."""
    if sys.platform == "linux":
        os.nice(19)


async def embed(texts: Sequence[str], prefix: str, encoders: list["Encoder"], threads: ThreadPoolExecutor) -> Vectors:
    import numpy as np

    first, second = encoders[0], encoders[1:]
    vectors = np.zeros((len(texts), sum(encoder.width for encoder in encoders)), np.float32)

    def fill(part: Vectors, encoder: "Encoder", text: str, share: float) -> None:
        part[:] = encoder.encode(text) * math.sqrt(share)

    jobs = []
    for vector, text in zip(vectors, texts, strict=True):
        jobs.append((vector[: first.width], first, prefix + text, 1 - ENGLISH_SHARE))
        if second and is_english(text):
            jobs.append((vector[first.width :], second[0], text, ENGLISH_SHARE))
    loop = asyncio.get_running_loop()
    await asyncio.gather(*(loop.run_in_executor(threads, fill, *job) for job in jobs))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
