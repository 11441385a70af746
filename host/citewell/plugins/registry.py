"""Everything that the plugins and settings amount to, at one revision. It never changes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

from citewell.base.errors import Conflict
from citewell.plugins.plugin import PART_TYPES, Plugin
from citewell.sdk import CitewellError, Embedder, Endpoint, Reader, Recognizer, Route, SearchEngine, Section, Tool
from citewell.settings.sections import salvage
from citewell.settings.store import Snapshot


class HostSection(Section):
    namespace: ClassVar[str]
    all_or_nothing: ClassVar[bool] = False
    """For a section that guards access: one stored field that no longer parses puts all of it back to its defaults."""

    def verify(self, registry: "Registry", before: Self) -> None:
        """Raises `InvalidSetting` where a field that differs from `before` names something that is not there."""


S = TypeVar("S", bound=HostSection)


class Registry:
    def __init__(self, plugins: Sequence[Plugin], snapshot: Snapshot, sections: Sequence[type[HostSection]]) -> None:
        self.plugins = {plugin.name: plugin for plugin in plugins}
        self.snapshot = snapshot
        self.errors: dict[str, CitewellError] = {}
        """Why a plugin is left out, by its name."""
        self.unreadable: dict[str, str] = {}
        """Why a stored section of the host is not wholly in force, by its namespace."""
        self.section_types: dict[str, type[Section]] = {section.namespace: section for section in sections}
        self._settings = {kind: self._read(kind) for kind in sections}
        self._parts: dict[str, dict[str, Any]] = {hook: {} for hook in PART_TYPES}
        self._owners: dict[tuple[str, str], str] = {}
        for plugin in plugins:
            self._admit(plugin)

        self.routes: Mapping[str, Route] = self._parts["llm_routes"]
        self.tools: Mapping[str, Tool] = self._parts["tools"]
        self.endpoints: Mapping[str, Endpoint] = self._parts["endpoints"]
        self.engines: Mapping[str, SearchEngine] = self._parts["search_engines"]
        self.embedders: Mapping[str, Embedder] = self._parts["embedders"]
        # The latest first, so that a plugin can take a format over from a bundled reader.
        self.readers: Sequence[Reader] = list(reversed(self._parts["document_readers"].values()))
        self.recognizer: Recognizer | None = next(reversed(self._parts["text_recognizers"].values()), None)

    def settings(self, section: type[S]) -> S:
        value = self._settings[section]
        assert isinstance(value, section)
        return value

    def plugin_of(self, route: str) -> str:
        return self._owners["llm_routes", route]

    @property
    def built_in_names(self) -> set[str]:
        """Of the host's sections, and of the bundled plugins and their parts."""
        bundled = {name for name, plugin in self.plugins.items() if plugin.found.source == "bundled"}
        parts = {name for (_, name), owner in self._owners.items() if owner in bundled}
        return {kind.namespace for kind in self._settings} | bundled | parts

    def _read(self, section: type[S]) -> S:
        value, faults = salvage(self.snapshot.values.get(section.namespace, {}), section)
        if faults:
            self.unreadable[section.namespace] = "; ".join(faults)
        return section() if faults and section.all_or_nothing else value

    def _admit(self, plugin: Plugin) -> None:
        """Takes all of a plugin's parts, or none."""
        if plugin.name in self.section_types:
            self.errors[plugin.name] = Conflict(f"The name {plugin.name} belongs to a section of the host")
            return
        if plugin.section:
            self.section_types[plugin.name] = plugin.section
        claims = {(hook, part.name): part for hook, parts in plugin.parts.items() for part in parts}
        if plugin.error:
            self.errors[plugin.name] = plugin.error
        elif taken := claims.keys() & self._owners.keys():
            claim = min(taken)
            self.errors[plugin.name] = Conflict(f"The name {claim[1]} is in use by {self._owners[claim]}")
        else:
            for (hook, name), part in claims.items():
                self._parts[hook][name] = part
                self._owners[hook, name] = plugin.name
