"""HTTP endpoints that a plugin serves."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from msgspec import Struct

from citewell.sdk.tools import Passage


class Caller(Protocol):
    """A handle that is bound to the signed-in caller, and so sees only what they may read."""

    @property
    def username(self) -> str: ...

    async def search(self, query: str, limit: int) -> Sequence[Passage]:
        """It may raise `SearchUnavailable`."""


class Endpoint(Struct, frozen=True):
    """Served at `/NAME`, to callers with a token or an API key. `serve` takes the caller, then ASGI's three."""

    name: str
    serve: Callable[[Caller, Any, Any, Any], Awaitable[None]]
