"""Builds a registry for each settings revision, and closes what it replaced once nobody uses it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import httpx
import structlog

from citewell.base.tasks import Tasks
from citewell.plugins.loading import Found, Loader
from citewell.plugins.plugin import BoundHost, Plugin
from citewell.plugins.registry import HostSection, Registry
from citewell.plugins.shelf import Shelf
from citewell.sdk import CitewellError, InvalidSetting, Name, Section, about
from citewell.settings.sections import InvalidSection, explained, salvage
from citewell.settings.store import Snapshot
from citewell.storage.folder import DataFolder

log = structlog.get_logger()


class PluginSettings(HostSection):
    namespace = "plugins"
    disabled: Annotated[tuple[Name, ...], about("Plugins that are not loaded", "不加载的插件")] = ()


class PluginManager:
    def __init__(self, folder: DataFolder, http: httpx.AsyncClient, sections: Sequence[type[HostSection]]) -> None:
        self._folder = folder
        self._http = http
        self._sections: list[type[HostSection]] = [*sections, PluginSettings]
        self.shelf = Shelf(folder.installed_plugins)
        self._loader = Loader(self.shelf)
        self._found = self._loader.find()
        self._leases: Counter[Registry] = Counter()
        self._retired: set[Plugin] = set()
        self._closing = Tasks()
        self.on_swap: list[Callable[[], object]] = []
        self.current = Registry([], Snapshot(), self._sections)

    @property
    def section_types(self) -> Mapping[str, type[Section]]:
        return self.current.section_types

    def section_types_with(self, snapshot: Snapshot) -> Mapping[str, type[Section]]:
        if _disabled(snapshot) == _disabled(self.current.snapshot):
            return self.section_types
        with self.trial(snapshot) as registry:
            return {**self.section_types, **registry.section_types}

    @contextmanager
    def lease(self, registry: Registry | None = None) -> Iterator[Registry]:
        """The current registry, whose parts stay open until the block ends."""
        registry = registry or self.current
        self._leases[registry] += 1
        try:
            yield registry
        finally:
            self._leases[registry] -= 1
            if not self._leases[registry]:
                del self._leases[registry]
                self._close_unused()

    @contextmanager
    def trial(self, snapshot: Snapshot) -> Iterator[Registry]:
        """The registry that unsaved settings would give."""
        registry = self._build(snapshot)
        self._retired |= set(registry.plugins.values()) - set(self.current.plugins.values())
        with self.lease(registry):
            yield registry

    def verify(self, snapshot: Snapshot, changed: Collection[str]) -> None:
        with self.trial(snapshot) as registry:
            for name, error in registry.errors.items():
                culprits = [name] if name in changed else set(changed) & registry.plugins.keys()
                # A plugin that fails whatever its settings say must not hold up the rest of a file.
                is_new = str(error) != str(self.current.errors.get(name))
                if culprits and (is_new or (name in changed and isinstance(error, InvalidSetting))):
                    cause = error if isinstance(error, InvalidSetting) else InvalidSetting(error.message)
                    raise InvalidSection(min(culprits), cause)
            for section in self._sections:
                try:
                    if section.namespace in changed:
                        registry.settings(section).verify(registry, self.current.settings(section))
                except InvalidSetting as error:
                    raise InvalidSection(section.namespace, error) from None

    def adopt(self, snapshot: Snapshot) -> None:
        before, self.current = self.current, self._build(snapshot)
        for plugin in self.current.plugins.values():
            plugin.host.snapshot = snapshot
        for name, error in self.current.errors.items():
            if str(error) != str(before.errors.get(name)):
                log.error("a plugin is left out", plugin=name, cause=describe(error))
        for namespace, cause in self.current.unreadable.items() - before.unreadable.items():
            log.error("defaults stand in for stored settings that are not valid", section=namespace, cause=cause)
        self._retired |= set(before.plugins.values()) - set(self.current.plugins.values())
        self._close_unused()
        for listener in self.on_swap:
            listener()

    def has_changed(self) -> bool:
        return self._loader.has_changed()

    def rescan(self) -> None:
        """Takes up plugins that were installed or removed."""
        self._found = self._loader.find()
        self.adopt(self.current.snapshot)

    def states(self) -> list[dict[str, Any]]:
        errors = self.current.errors
        return [
            {
                "name": name,
                "version": plugin.found.version,
                "description": plugin.description,
                "source": plugin.found.source,
                "state": "disabled" if plugin.disabled else "failed" if name in errors else "active",
                "error": describe(errors[name]) if name in errors else None,
                "restartNeeded": plugin.restart_needed,
            }
            for name, plugin in self.current.plugins.items()
        ]

    async def close(self) -> None:
        self._retired |= set(self.current.plugins.values())
        self._leases.clear()
        self._close_unused()
        await self._closing.wait(10)

    def _build(self, snapshot: Snapshot) -> Registry:
        disabled = _disabled(snapshot)
        plugins = [self._plugin(found, snapshot, name in disabled) for name, found in self._found.items()]
        return Registry(plugins, snapshot, self._sections)

    def _plugin(self, found: Found, snapshot: Snapshot, disabled: bool) -> Plugin:
        earlier = self.current.plugins.get(found.name)
        if earlier and earlier.holds_for(found, snapshot, disabled):
            return earlier
        host = BoundHost(self._folder.plugin_data / found.name, self._http, found.name in snapshot.values, snapshot)
        plugin = Plugin(found, snapshot.values.get(found.name), host, disabled)
        try:
            if not disabled:
                plugin.restart_needed = self._loader.needs_restart(found)
                plugin.call_hooks(self._loader.load(found))
        except BaseException as error:
            plugin.fail(error)
        return plugin

    def _close_unused(self) -> None:
        if not self._retired:
            return
        in_use = {plugin for registry in self._leases for plugin in registry.plugins.values()}
        for plugin in self._retired - in_use:
            self._closing.spawn(_close(plugin))
        self._retired &= in_use


def describe(error: Exception) -> str:
    if isinstance(error, InvalidSetting):
        return explained(error)
    return error.message if isinstance(error, CitewellError) else f"{type(error).__name__}: {error}"


def _disabled(snapshot: Snapshot) -> tuple[str, ...]:
    return salvage(snapshot.values.get(PluginSettings.namespace, {}), PluginSettings)[0].disabled


async def _close(plugin: Plugin) -> None:
    for close in reversed(plugin.host.closers):
        try:
            await close()
        except (Exception, SystemExit) as error:
            log.error("a plugin failed to close", plugin=plugin.name, cause=type(error).__name__)
