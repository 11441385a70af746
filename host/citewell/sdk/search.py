"""Search engines and embedders. An index is a disposable copy of what SQL holds."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"


class IndexedDocument(Struct, frozen=True):
    id: str
    stamp: int
    """Rises whenever anything else here changes."""
    audience: Sequence[str]
    """Opaque keys. A query sees the document if it holds any of them."""
    chunk_ids: Sequence[int]
    texts: Sequence[str]
    vectors: "Vectors | None" = None
    """One row a chunk, or None until they are all embedded."""


class Match(Struct, frozen=True, gc=False):
    chunk_id: int
    score: float


class Index(ABC):
    """Any method may raise `SearchUnavailable`. None may block the event loop. Writes come one at a time."""

    shared: bool = False
    """Whether every node sees the same index, so that a change needs writing only once."""

    @abstractmethod
    async def stamps(self) -> dict[str, int]:
        """The stamp of every document in the index."""

    @abstractmethod
    async def write(self, documents: Sequence[IndexedDocument], removed: Collection[str]) -> None:
        """Replaces and removes whole documents. Queries see the change once this returns."""

    @abstractmethod
    async def match_words(
        self, query: str, audience: Collection[str], limit: int, whole_words: bool = False
    ) -> list[Match]:
        """The best chunks by BM25, best first. The query is text, never syntax: see `terms.query_terms`."""

    @abstractmethod
    async def match_vector(
        self, vector: Vectors, audience: Collection[str], limit: int, english: bool | None = None
    ) -> list[Match]:
        """The best chunks by dot product, best first. `english` keeps those for which `terms.is_english` says so."""

    @abstractmethod
    async def promote(self) -> None:
        """Called once the index is filled and has taken over: those of other vector spaces may be dropped."""

    @abstractmethod
    async def close(self) -> None: ...

    async def drop(self) -> None:
        """Closes a scratch index and deletes it. By default, the next `promote` of another index deletes it."""
        await self.close()


class SearchEngine(ABC):
    name: str
    location: object = None
    """Anything comparable that changes when the index has to be opened anew."""

    @abstractmethod
    async def open(self, space: str) -> Index:
        """Opens or creates the index for one vector space, named in lower-case letters and digits.

        The host closes the index, which may outlive this object.
        """


class Embedder(ABC):
    """Either method may raise `EmbedderUnavailable`. Neither may block the event loop."""

    name: str
    model: str
    """Names the vector space, without loading anything. Vectors of different spaces are never compared."""
    unrelated_below: float = 0.0
    """The dot product under which a passage has nothing to do with a query."""
    related_above: float = 0.0
    """The dot product from which a passage is surely about a query. Leave both at 0 if they are not known."""
    across_languages: float = 1.0
    """The share of a dot product that is left when only one of the two texts is English."""

    @abstractmethod
    async def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """One row a text, of at most unit length. It may wait for a model to download."""

    @abstractmethod
    async def embed_query(self, text: str) -> Vectors:
        """One vector. Someone is waiting, so it fails rather than wait for a download."""
