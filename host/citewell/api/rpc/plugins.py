"""Plugins: their state, installing them, and switching them on and off."""

import asyncio
from typing import Annotated, Any

import structlog
from msgspec import Meta

from citewell.api.rpc.method import Caller, Methods
from citewell.base.errors import Forbidden, NotFound
from citewell.plugins.manager import PluginSettings

log = structlog.get_logger()
methods = Methods()


@methods.named("plugins.list")
async def list_plugins(caller: Caller) -> Any:
    services = caller.services
    if services.plugins.has_changed():
        await services.settings.refresh()
    return {"plugins": services.plugins.states(), "installAllowed": services.environment.allow_plugin_install}


@methods.named("plugins.install")
async def install(caller: Caller, spec: Annotated[str, Meta(max_length=4000)]) -> Any:
    _require_permission(caller)
    from citewell.plugins import installing

    names = [each.name for each in await asyncio.to_thread(installing.install, caller.services.plugins.shelf, spec)]
    log.info("plugins were installed", plugins=names, by=caller.name)
    await caller.services.settings.refresh()
    return {"plugins": [state for state in caller.services.plugins.states() if state["name"] in names]}


@methods.named("plugins.uninstall")
async def uninstall(caller: Caller, name: str) -> None:
    _require_permission(caller)
    from citewell.plugins import installing

    removed = await asyncio.to_thread(installing.uninstall, caller.services.plugins.shelf, name)
    log.info("plugins were uninstalled", plugins=[each.name for each in removed], by=caller.name)
    await caller.services.settings.refresh()


@methods.named("plugins.enable")
async def enable(caller: Caller, name: str) -> None:
    await _switch(caller, name, disabled=False)


@methods.named("plugins.disable")
async def disable(caller: Caller, name: str) -> None:
    await _switch(caller, name, disabled=True)


async def _switch(caller: Caller, name: str, *, disabled: bool) -> None:
    if name not in caller.services.plugins.current.plugins:
        raise NotFound(f"There is no plugin {name}")

    def change(value: dict[str, Any]) -> dict[str, Any]:
        others = [each for each in caller.services.plugins.current.settings(PluginSettings).disabled if each != name]
        return value | {"disabled": [*others, name] if disabled else others}

    await caller.services.settings.update(PluginSettings.namespace, change, caller.name)


def _require_permission(caller: Caller) -> None:
    if not caller.services.environment.allow_plugin_install:
        raise Forbidden("Installing runs code: use `citewell plugins`, or serve with CITEWELL_ALLOW_PLUGIN_INSTALL=1")
