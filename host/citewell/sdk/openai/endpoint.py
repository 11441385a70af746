"""An address and its credential: the HTTP side of the wire."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import msgspec

from citewell.sdk.errors import ModelError
from citewell.sdk.host import Credential, Host
from citewell.sdk.openai.errors import MAX_ERROR_BYTES, redact, refusal

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

CONNECT_SECONDS = 10
MAX_JSON_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Endpoint:
    host: Host = field(compare=False, repr=False)
    base_url: str
    credential: Credential

    @property
    def origin(self) -> str:
        scheme, address, *_ = urlsplit(self.base_url.lower())
        return f"{scheme}://{address.removesuffix(':443' if scheme == 'https' else ':80')}"

    def key(self) -> str | None:
        key = (self.credential.reveal() or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError("AUTH", "The API key holds characters that no key has. Enter it again.")
        return key or None

    async def fetch(self, path: str, body: object, expected: type[T], seconds: float) -> T:
        """One JSON reply: to a POST, or to a GET if `body` is None."""
        with self.failures(seconds):
            response = await self.open(path, body, "application/json", seconds)
            async with aclosing(response), asyncio.timeout(seconds):
                data = await read_at_most(response, MAX_JSON_BYTES)
        try:
            return msgspec.json.decode(data, type=expected)
        except (ValueError, RecursionError) as error:
            message = f"{self.origin} did not answer {path} as an OpenAI-compatible server does ({error})"
            raise ModelError("MALFORMED_RESPONSE", f"{message}. Check baseURL.") from None

    async def open(self, path: str, body: object, accept: str, seconds: float) -> "httpx.Response":
        """A successful response, with its body unread, for the caller to close. Use it inside `failures`."""
        key = self.key()
        async with asyncio.timeout(seconds):
            response = await self._send(self._request(path, body, accept, key))
        if response.is_success:
            return response
        async with aclosing(response):
            raise refusal(response.status_code, response.headers, await _error_body(response, seconds), key)

    @contextmanager
    def failures(self, seconds: float) -> Iterator[None]:
        """Gives the failures of the network their codes."""
        try:
            yield
        except TimeoutError:
            raise ModelError("TIMEOUT", f"{self.origin} sent nothing for {seconds:g} s") from None
        except network_errors() as error:
            cause = redact(str(error), self.key())[:300] or type(error).__name__
            raise ModelError("TRANSPORT", f"The connection to {self.origin} failed: {cause}") from None

    def _request(self, path: str, body: object, accept: str, key: str | None) -> "httpx.Request":
        import httpx

        headers = {"User-Agent": self.host.http.headers["User-Agent"], "Accept": accept, "Accept-Encoding": "identity"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        if body is not None:
            headers["Content-Type"] = "application/json"
        return httpx.Request(
            "GET" if body is None else "POST",
            # People paste the whole address from a curl example.
            self.base_url.rstrip("/").removesuffix("/chat/completions").removesuffix("/embeddings") + path,
            headers=headers,
            content=None if body is None else msgspec.json.encode(body),
            # No read timeout: the transport would set a timer for every token.
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        )

    async def _send(self, request: "httpx.Request") -> "httpx.Response":
        import aiohttp
        import httpx

        try:
            return await self.host.http.send(request, stream=True)
        except httpx.ConnectError as error:
            if isinstance(error.__cause__, aiohttp.ClientConnectorError):
                raise
        # It connected, and then found nobody: llama.cpp often drops a kept-alive connection as it is reused.
        return await self.host.http.send(request, stream=True)


def network_errors() -> tuple[type[Exception], ...]:
    """The transport leaves some of aiohttp's errors as they are, and a bad port or host name is a ValueError."""
    import aiohttp.http
    import httpx

    return httpx.HTTPError, httpx.InvalidURL, aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError


async def read_at_most(response: "httpx.Response", limit: int) -> bytes:
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) >= limit:
            break
    return bytes(data[:limit])


async def _error_body(response: "httpx.Response", seconds: float) -> bytes:
    """The status says enough if the body never comes."""
    try:
        async with asyncio.timeout(min(seconds, CONNECT_SECONDS)):
            return await read_at_most(response, MAX_ERROR_BYTES)
    except network_errors():
        return b""
