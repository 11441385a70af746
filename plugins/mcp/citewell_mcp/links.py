"""Citewell as an MCP client: a link to each server, which comes back by itself when it breaks."""

import asyncio
import base64
import json
import logging
import re
import zlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from citewell.sdk import CitewellError, Image, Tool, ToolContext, ToolError, ToolResult, ToolSpec
from citewell_mcp.settings import Target

log = logging.getLogger(__name__)
CONNECT_SECONDS = 60
LOOK_SECONDS = 30
MOST_TOOLS = 100
LONGEST_DESCRIPTION = 2_000
LONGEST_NAME = 64


async def follow(targets: list[Target]) -> AsyncIterator[list[Tool]]:
    """The tools of all the servers that answer, each time that they change."""
    changed = asyncio.Event()
    links = [Link(target, changed) for target in targets]
    tasks = [asyncio.create_task(link.keep()) for link in links]
    try:
        while await changed.wait():
            changed.clear()
            yield list({tool.name: tool for link in links for tool in link.tools}.values())
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


class Link:
    def __init__(self, target: Target, changed: asyncio.Event) -> None:
        self.tools: list[Tool] = []
        self._target = target
        self._name = target.server.name
        self._changed = changed
        self._look_again = asyncio.Event()
        self._client: Client | None = None
        self._failures = 0

    async def keep(self) -> None:
        while True:
            try:
                await self._connect()
            except Exception as error:
                if not self._failures:
                    log.warning("The tools of the MCP server %s are left out for now: %s", self._name, _cause(error))
            self._client = None
            self._offer([])
            self._failures += 1
            await asyncio.sleep(min(2 ** (self._failures - 1), LOOK_SECONDS))

    async def _connect(self) -> None:
        async with asyncio.timeout(CONNECT_SECONDS) as patience, AsyncExitStack() as stack:
            client = Client(await self._transport(stack), message_handler=self._on_message, cache=None)
            self._client = await stack.enter_async_context(client)
            while True:
                self._look_again.clear()
                self._offer(await self._listed(client))
                self._failures = 0
                patience.reschedule(asyncio.get_running_loop().time() + LOOK_SECONDS + CONNECT_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._look_again.wait(), LOOK_SECONDS)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        if command := self._target.command:
            # The SDK hands a command only a few harmless variables, so none of Citewell's secrets.
            return StdioServerParameters(command=command[0], args=command[1:])
        token = self._target.token.reveal()
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=None)
        return streamable_http_client(self._target.server.url or "", http_client=await stack.enter_async_context(http))

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._look_again.set()

    async def _listed(self, client: Client) -> list[types.Tool]:
        listed, cursor, wanted = [], None, self._target.server.tools
        while True:
            page = await client.list_tools(cursor=cursor)
            listed += [tool for tool in page.tools if not wanted or tool.name in wanted]
            if not (cursor := page.next_cursor) or len(listed) >= MOST_TOOLS:
                return listed[:MOST_TOOLS]

    def _offer(self, listed: list[types.Tool]) -> None:
        tools = [Tool(self._spec(tool), partial(self._call, tool.name)) for tool in listed]
        if [tool.spec for tool in tools] != [tool.spec for tool in self.tools]:
            self.tools = tools
            self._changed.set()

    def _spec(self, tool: types.Tool) -> ToolSpec:
        wanted = f"{self._name}__{tool.name}"
        name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
        if name != wanted or len(name) > LONGEST_NAME:
            # Models accept fewer names than MCP does. The checksum keeps those apart that would become one.
            name = f"{name[: LONGEST_NAME - 9]}_{zlib.crc32(wanted.encode()):08x}"
        return ToolSpec(name, (tool.description or "")[:LONGEST_DESCRIPTION], tool.input_schema)

    async def _call(self, name: str, arguments: dict[str, Any], _: ToolContext) -> ToolResult:
        if self._client is None:
            raise ToolError(f"The MCP server {self._name} cannot be reached.")
        try:
            return _outcome(await self._client.call_tool(name, arguments))
        except ToolError:
            raise
        except Exception as error:
            self._look_again.set()
            raise ToolError(f"The MCP server {self._name} failed: {_cause(error)}") from None


def _outcome(result: types.CallToolResult) -> ToolResult:
    texts, images = [], []
    for block in result.content:
        match block:
            case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                texts.append(text)
            case types.ImageContent():
                images.append(Image(block.mime_type, base64.b64decode(block.data)))
            case types.ResourceLink():
                texts.append(f"{block.name}: {block.uri}")
            case _:
                texts.append(f"(A part of the kind {block.type} was left out.)")
    if not texts and result.structured_content is not None:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    if result.is_error:
        raise ToolError("\n\n".join(texts) or "The tool failed.")
    return ToolResult("\n\n".join(texts), images=images)


def _cause(error: BaseException) -> str:
    """Of other errors only the kind, since their words may quote a header."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) if isinstance(error, MCPError | CitewellError | OSError) and str(error) else type(error).__name__
