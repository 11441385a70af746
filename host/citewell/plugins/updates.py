"""Follows the plugins whose tools change while they run."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextvars import Context

from citewell.plugins.manager import PluginManager
from citewell.plugins.plugin import Plugin
from citewell.sdk import Tool


def follow_tool_updates(plugins: PluginManager) -> None:
    """Only those of plugins that are in force, so that trying unsaved settings starts nothing."""

    def start_new_ones() -> None:
        for plugin in plugins.current.plugins.values():
            if plugin.tool_updates and plugin.name not in plugins.current.errors:
                _start(plugins, plugin, plugin.tool_updates.pop())

    plugins.on_swap.append(start_new_ones)


def _start(plugins: PluginManager, plugin: Plugin, updates: AsyncIterator[Sequence[Tool]]) -> None:
    async def follow() -> None:
        fixed = plugin.parts["tools"]
        try:
            async for tools in updates:
                plugin.offer([*fixed, *tools])
                if plugins.current.plugins.get(plugin.name) is plugin:
                    plugins.adopt(plugins.current.snapshot)
        except (Exception, SystemExit) as error:
            plugin.fail(error)
            plugins.adopt(plugins.current.snapshot)

    async def stop() -> None:
        task.cancel()
        await asyncio.wait([task])

    # It outlives the request that saved the settings, and must not log under that request's id.
    task = asyncio.create_task(follow(), context=Context())
    plugin.host.on_close(stop)
