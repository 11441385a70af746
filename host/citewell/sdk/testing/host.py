"""What hooks and tools are handed, without a server."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, Self

from citewell.sdk.host import Credential
from citewell.sdk.tools import KnowledgeStats, Passage

if TYPE_CHECKING:
    import httpx


class PluginHost:
    """Use it with `async with`. It knows only the credentials that it is given, and none from the environment."""

    def __init__(self, credentials: Mapping[str, str] | None = None, *, configured: bool = True) -> None:
        self.credentials = dict(credentials or {})
        self.configured = configured
        self._cleanup = AsyncExitStack()

    @cached_property
    def folder(self) -> Path:
        return Path(self._cleanup.enter_context(TemporaryDirectory())) / "plugin"

    @cached_property
    def http(self) -> "httpx.AsyncClient":
        from citewell.sdk.http import http_client

        client = http_client()
        self.on_close(client.aclose)
        return client

    def credential(self, name: str | None) -> Credential:
        return Credential(name, self.credentials.get(name) if name else None)

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        self._cleanup.push_async_callback(close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()


@dataclass
class ScriptedContext:
    """A `ToolContext` whose every search finds `passages`. It notes what the tool did."""

    passages: Sequence[Passage] = ()
    username: str = "tester"
    model_says: str = "ok"
    asked: list[tuple[str, list[Passage]]] = field(default_factory=list)
    searches: list[tuple[str, int]] = field(default_factory=list)
    feedback: list[tuple[str, str | None]] = field(default_factory=list)

    async def search(self, query: str, limit: int) -> Sequence[Passage]:
        self.searches.append((query, limit))
        return self.passages[:limit]

    async def ask_model(self, instruction: str, passages: Sequence[Passage] = ()) -> str:
        self.asked.append((instruction, list(passages)))
        return self.model_says

    async def stats(self) -> KnowledgeStats:
        names = {passage.document_id: passage.file_name for passage in self.passages}
        formats = Counter(PurePath(name).suffix[1:].lower() for name in names.values())
        return KnowledgeStats(len(names), len(self.passages), dict(formats))

    async def leave_feedback(self, rating: Literal["up", "down"], reason: str | None) -> None:
        self.feedback.append((rating, reason))
