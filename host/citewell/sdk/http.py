"""The one way to make an HTTP client."""

from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport


def http_client() -> httpx.AsyncClient:
    # httpx's own pool is quadratic in the number of open streams, so aiohttp carries the bytes.
    def session() -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0, ssl=httpx.create_ssl_context())
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    return httpx.AsyncClient(
        transport=AiohttpTransport(client=session),
        headers={"User-Agent": f"Citewell/{version('citewell')}"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        timeout=httpx.Timeout(30, connect=10),
    )
