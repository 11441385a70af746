"""The HTTP client of every driver."""

import asyncio
import time

import aiohttp
import msgspec


def session():
    # Servers close idle connections after five seconds, and Open WebUI would take its cookie over the header.
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())


class Refused(RuntimeError):
    pass


class Api:
    def __init__(self, http, url, token=None):
        self.http, self.url, self.token = http, url.rstrip("/"), token

    def as_user(self, token):
        return Api(self.http, self.url, token)

    async def open(self, method, path, body=None, **options):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        reply = await self.http.request(method, self.url + path, json=body, headers=headers, **options)
        if not reply.ok:
            raise Refused(f"{method} {path}: {reply.status} {(await reply.text())[:300]}")
        return reply

    async def call(self, method, path, body=None, **options):
        content = await (await self.open(method, path, body, **options)).read()
        return msgspec.json.decode(content) if content else None

    async def upload(self, path, name, content, **fields):
        form = aiohttp.FormData(fields)
        form.add_field("file", content, filename=name)
        return await self.call("POST", path, data=form)

    async def answers(self, method, path, body=None):
        try:
            await self.call(method, path, body)
        except (aiohttp.ClientError, Refused):
            return False
        return True


async def until(check, seconds=600):
    """Looks less often as time passes: the error stays near 1%, and so does the load on the server."""
    began = time.monotonic()
    while not await check():
        if (waited := time.monotonic() - began) > seconds:
            raise TimeoutError(f"Still waiting after {seconds} s")
        await asyncio.sleep(max(0.02, waited / 100))
