"""The three ways in which a server can hold and search vectors. All score a dot product alike: see `dot_product`."""

import base64
import re
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from citewell.sdk import Vectors
from citewell_retrieval_es.server import Json, Server

MOST_CANDIDATES = 10_000


def dot_product(score: float) -> float:
    """Undoes Lucene's mapping of inner products onto positive scores."""
    return score - 1 if score >= 1 else 1 - 1 / score


class Dialect(ABC):
    name: ClassVar[str]
    index_settings: ClassVar[Json] = {}

    @abstractmethod
    def mapping(self, width: int) -> Json: ...

    @abstractmethod
    def search(self, vector: Vectors, filters: list[Json], limit: int) -> Json:
        """The filters apply during the search, not after it, so that a user who sees little still gets `limit`."""

    def value(self, vector: Vectors) -> object:
        return vector.astype(np.float64).round(5).tolist()


class DenseVector(Dialect):
    """Elasticsearch 8.12 and later."""

    name = "dense_vector"

    def mapping(self, width: int) -> Json:
        # Named, because later versions would choose one bit a dimension.
        options = {"type": "int8_hnsw"}
        similarity = "max_inner_product"
        return {"type": self.name, "dims": width, "index": True, "similarity": similarity, "index_options": options}

    def search(self, vector: Vectors, filters: list[Json], limit: int) -> Json:
        depth = {"k": limit, "num_candidates": min(3 * limit, MOST_CANDIDATES)}
        return {"knn": {"field": "vector", "query_vector": self.value(vector), "filter": filters, **depth}}


class KnnVector(Dialect):
    """OpenSearch 2.13 and later, with its k-NN plugin."""

    name = "knn_vector"
    index_settings: ClassVar[Json] = {"knn": True}

    def mapping(self, width: int) -> Json:
        method = {"name": "hnsw", "engine": "lucene", "space_type": "innerproduct"}
        return {"type": self.name, "dimension": width, "method": method}

    def search(self, vector: Vectors, filters: list[Json], limit: int) -> Json:
        clause = {"vector": self.value(vector), "k": min(3 * limit, MOST_CANDIDATES)}
        return {"query": {"knn": {"vector": clause | {"filter": {"bool": {"filter": filters}}}}}}


class Scripted(Dialect):
    """Any server: an exact scan. Vectors are 16-bit integers, as bytes, since a field of numbers comes back sorted."""

    name = "binary"
    ONE = 16_384
    # The query comes as a string, a character a number: a list would be unboxed anew for every passage.
    SCRIPT = f"""
        String query = params.query;
        BytesRef stored = doc['vector'].value;
        byte[] bytes = stored.bytes;
        int at = stored.offset;
        int width = query.length();
        long sum = 0;
        for (int i = 0; i < width; i++) {{
            sum += (bytes[at + 2 * i] << 8 | bytes[at + 2 * i + 1] & 255) * ((int) query.charAt(i) - {ONE});
        }}
        double dot = sum / {ONE * ONE}.0;
        return dot >= 0 ? 1 + dot : 1 / (1 - dot);
    """

    def mapping(self, width: int) -> Json:
        return {"type": self.name, "doc_values": True}

    def value(self, vector: Vectors) -> object:
        return base64.b64encode(np.rint(vector * self.ONE).astype(">i2").tobytes()).decode()

    def search(self, vector: Vectors, filters: list[Json], limit: int) -> Json:
        numbers = np.rint(np.trim_zeros(vector, "b") * self.ONE).astype(int) + self.ONE
        script = {"source": self.SCRIPT, "params": {"query": "".join(map(chr, numbers.tolist()))}}
        return {"query": {"script_score": {"query": {"bool": {"filter": filters}}, "script": script}}}


DIALECTS = {dialect.name: dialect for dialect in (DenseVector(), KnnVector(), Scripted())}


async def best_dialect(server: Server) -> Dialect:
    about = await server.call("GET", "/", part="version")
    version = tuple(map(int, re.findall(r"\d+", about["number"])[:2]))
    if about.get("distribution") != "opensearch":
        return DenseVector() if version >= (8, 12) else Scripted()
    plugins = await server.call("GET", "/_cat/plugins?format=json")
    has_knn = any(plugin["component"] == "opensearch-knn" for plugin in plugins)
    return KnnVector() if has_knn and version >= (2, 13) else Scripted()
