"""Plugins: their state, and switching them on and off."""

from typing import Any

from citewell.api.rpc.method import Caller, Methods
from citewell.base.errors import NotFound
from citewell.plugins.manager import PluginSettings, describe

methods = Methods()


@methods.named("plugins.list")
async def list_plugins(caller: Caller) -> Any:
    registry = caller.services.plugins.current
    plugins = [
        {
            "name": name,
            "version": plugin.found.version,
            "description": plugin.description,
            "source": plugin.found.source,
            "state": "disabled" if plugin.disabled else "failed" if name in registry.errors else "active",
            "error": describe(registry.errors[name]) if name in registry.errors else None,
            "restartNeeded": False,
        }
        for name, plugin in registry.plugins.items()
    ]
    return {"plugins": plugins, "installAllowed": caller.services.environment.allow_plugin_install}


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
        others = [each for each in value.get("disabled", []) if each != name]
        return value | {"disabled": [*others, name] if disabled else others}

    await caller.services.settings.update(PluginSettings.namespace, change, caller.name)
