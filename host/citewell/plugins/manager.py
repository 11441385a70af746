"""Builds a registry for each settings revision, and closes what it replaced once nobody uses it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated

import httpx
import msgspec
import structlog

from citewell.base.tasks import Tasks
from citewell.plugins.loading import Found, Loader
from citewell.plugins.plugin import BoundHost, Plugin
from citewell.plugins.registry import HostSection, Registry
from citewell.sdk import CitewellError, InvalidSetting, Name, Section, about
from citewell.settings.sections import InvalidSection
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
        self._loader = Loader(folder.installed_plugins)
        self._found = self._loader.find()
        self._leases: Counter[Registry] = Counter()
        self._retired: set[Plugin] = set()
        self._closing = Tasks()
        self.on_swap: list[Callable[[], object]] = []
        self.current = Registry([], Snapshot(), self._sections)

    @property
    def section_types(self) -> Mapping[str, type[Section]]:
        return self.current.section_types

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
                if culprits and (name in changed or name not in self.current.errors):
                    cause = error if isinstance(error, InvalidSetting) else InvalidSetting(describe(error))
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
        self._retired |= set(before.plugins.values()) - set(self.current.plugins.values())
        self._close_unused()
        for listener in self.on_swap:
            listener()

    def rescan(self) -> None:
        """Takes up plugins that were installed or removed."""
        self._found = self._loader.find()
        self.adopt(self.current.snapshot)

    async def close(self) -> None:
        self._retired |= set(self.current.plugins.values())
        self._leases.clear()
        self._close_unused()
        await self._closing.wait(10)

    def _build(self, snapshot: Snapshot) -> Registry:
        disabled = msgspec.convert(snapshot.values.get(PluginSettings.namespace, {}), PluginSettings).disabled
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
                plugin.call_hooks(self._loader.load(found))
        except (Exception, SystemExit) as error:
            plugin.error = error
        return plugin

    def _close_unused(self) -> None:
        if not self._retired:
            return
        in_use = {plugin for registry in self._leases for plugin in registry.plugins.values()}
        for plugin in self._retired - in_use:
            self._closing.spawn(_close(plugin))
        self._retired &= in_use


def describe(error: BaseException) -> str:
    return error.message if isinstance(error, CitewellError) else f"{type(error).__name__}: {error}"


async def _close(plugin: Plugin) -> None:
    for close in reversed(plugin.host.closers):
        await close()
