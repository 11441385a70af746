"""A host for calling a plugin's hooks without a server."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from citewell.sdk.host import Credential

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
