"""One plugin, and what its hooks returned for one value of its section."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import httpx
import msgspec
import pluggy

from citewell.plugins.loading import Found
from citewell.sdk import Credential, Embedder, Reader, Recognizer, Route, SearchEngine, Section, SettingsPage, Tool
from citewell.sdk.hooks import Hooks
from citewell.settings.store import Snapshot

PART_TYPES: dict[str, type] = {
    "llm_routes": Route,
    "tools": Tool,
    "search_engines": SearchEngine,
    "embedders": Embedder,
    "document_readers": Reader,
    "text_recognizers": Recognizer,
}


def resolve_credential(snapshot: Snapshot, name: str) -> tuple[str | None, Literal["store", "environment"] | None]:
    if stored := snapshot.credential(name):
        return stored, "store"
    if not name.upper().startswith("CITEWELL_") and (value := os.environ.get(name)):
        return value, "environment"
    return None, None


@dataclass
class BoundHost:
    """The SDK's `Host`. It notes which credentials a plugin reads, so that only their change rebuilds it."""

    folder: Path
    http: httpx.AsyncClient
    configured: bool
    snapshot: Snapshot
    credentials: dict[str, Credential] = field(default_factory=dict)
    closers: list[Callable[[], Awaitable[object]]] = field(default_factory=list)

    def credential(self, name: str | None) -> Credential:
        if not name:
            return Credential()
        return self.credentials.setdefault(name, Credential(name, resolve_credential(self.snapshot, name)[0]))

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        self.closers.append(close)


@dataclass(eq=False)
class Plugin:
    found: Found
    value: Any
    host: BoundHost
    disabled: bool = False
    description: str = ""
    section: type[Section] | None = None
    page: SettingsPage | None = None
    parts: dict[str, list[Any]] = field(default_factory=dict)
    """By hook."""
    error: BaseException | None = None

    @property
    def name(self) -> str:
        return self.found.name

    def call_hooks(self, module: ModuleType) -> None:
        self.description = (module.__doc__ or "").strip().partition("\n")[0]
        # A manager of its own: each plugin gets different arguments, and fails alone.
        manager = pluggy.PluginManager("citewell")
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        for section in manager.hook.settings_section():
            if not issubclass(section, Section):
                raise TypeError("settings_section must return a subclass of Section")
            msgspec.json.schema(section)
            self.section = section
        for page in manager.hook.settings_page():
            self.page = _checked(page, SettingsPage)
        settings = self.section and msgspec.convert(self.value or {}, self.section)
        self.parts = {
            hook: [
                _checked(part, kind)
                for parts in getattr(manager.hook, hook)(settings=settings, host=self.host)
                for part in parts
            ]
            for hook, kind in PART_TYPES.items()
        }

    def holds_for(self, found: Found, snapshot: Snapshot, disabled: bool) -> bool:
        """Whether calling the hooks again would give the same."""
        return (found, snapshot.values.get(found.name), disabled) == (self.found, self.value, self.disabled) and all(
            resolve_credential(snapshot, name)[0] == credential.value
            for name, credential in self.host.credentials.items()
        )


def _checked(part: Any, kind: type) -> Any:
    if not isinstance(part, kind):
        raise TypeError(f"A hook returned a {type(part).__name__} where a {kind.__name__} belongs")
    if kind in PART_TYPES.values() and not isinstance(getattr(part, "name", None), str):
        raise TypeError(f"A hook returned a {kind.__name__} without a name")
    return part
