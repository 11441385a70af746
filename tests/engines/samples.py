import numpy as np

from citewell.sdk import IndexedDocument

ALL = ["public"]


def document(name, texts, first=1, audience=ALL, stamp=1, vectors=None):
    return IndexedDocument(name, stamp, audience, range(first, first + len(texts)), texts, vectors)


def unit_vectors(count, seed=0, width=32):
    vectors = np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def ids(matches):
    return [match.chunk_id for match in matches]
