"""Serves search at /mcp, and offers the tools of MCP servers to the model."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Sequence
from typing import Any

from citewell.sdk import Caller, Endpoint, Host, Tool, hookimpl
from citewell_mcp.settings import McpSettings, Target, targets


@hookimpl
def settings_section() -> type[McpSettings]:
    return McpSettings


@hookimpl
def endpoints(settings: McpSettings) -> list[Endpoint]:
    return [Endpoint("mcp", _serve)] if settings.serve else []


@hookimpl
def tool_updates(settings: McpSettings, host: Host) -> AsyncIterator[Sequence[Tool]] | None:
    return _follow(targets(settings, host)) if settings.servers else None


async def _serve(caller: Caller, scope: Any, receive: Any, send: Any) -> None:
    await (await _load("serving")).serve(caller, scope, receive, send)


async def _follow(servers: list[Target]) -> AsyncIterator[Sequence[Tool]]:
    async for tools in (await _load("links")).follow(servers):
        yield tools


async def _load(module: str) -> Any:
    """When first needed, and on a thread: importing the SDK would hold up every stream for a second."""
    return await asyncio.to_thread(importlib.import_module, f"{__name__}.{module}")
