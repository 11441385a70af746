"""One plugin, and what its hooks returned for one value of its section."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import httpx
import msgspec
import pluggy

from citewell.base.text import storable
from citewell.plugins.loading import Found
from citewell.sdk import (
    CitewellError,
    Credential,
    Embedder,
    Endpoint,
    InvalidSetting,
    Model,
    Reader,
    Recognizer,
    RetryPolicy,
    Route,
    SearchEngine,
    Section,
    SettingsPage,
    Tool,
    ToolSpec,
)
from citewell.sdk.hooks import Hooks
from citewell.settings.sections import convert, schema_of
from citewell.settings.store import Snapshot

LONGEST_ERROR = 1000
PART_TYPES: dict[str, type] = {
    "llm_routes": Route,
    "tools": Tool,
    "endpoints": Endpoint,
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
    restart_needed: bool = False
    description: str = ""
    section: type[Section] | None = None
    page: SettingsPage | None = None
    parts: dict[str, list[Any]] = field(default_factory=dict)
    """By hook."""
    tool_updates: list[AsyncIterator[Sequence[Tool]]] = field(default_factory=list)
    error: CitewellError | None = None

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
            if not (isinstance(section, type) and issubclass(section, Section)):
                raise TypeError("settings_section must return a subclass of Section")
            msgspec.json.encode(schema_of(section))
            self.section = section
        for page in manager.hook.settings_page():
            self.page = _checked(page, SettingsPage)
        settings = self.section and convert(self.value or {}, self.section)
        self.parts = {
            hook: _parts(getattr(manager.hook, hook)(settings=settings, host=self.host), kind)
            for hook, kind in PART_TYPES.items()
        }
        self.tool_updates = manager.hook.tool_updates(settings=settings, host=self.host)

    def offer(self, tools: Sequence[Tool]) -> None:
        """For the registries that are built from now on."""
        self.parts["tools"] = _parts([tools], Tool)

    def fail(self, error: BaseException) -> None:
        """Keeps the cause in words, less any credential that the plugin put into them."""
        message = error.message if isinstance(error, CitewellError) else f"{type(error).__name__}: {error}"
        for credential in self.host.credentials.values():
            message = message.replace(credential.value, "****") if credential.value else message
        message = storable(message[:LONGEST_ERROR])
        self.error = (
            InvalidSetting(message, error.path) if isinstance(error, InvalidSetting) else CitewellError(message)
        )

    def holds_for(self, found: Found, snapshot: Snapshot, disabled: bool) -> bool:
        """Whether calling the hooks again would give the same."""
        return (found, snapshot.values.get(found.name), disabled) == (self.found, self.value, self.disabled) and all(
            resolve_credential(snapshot, name)[0] == credential.value
            for name, credential in self.host.credentials.items()
        )


def _parts(results: list[Any], kind: type) -> list[Any]:
    parts = [_checked(part, kind) for result in results for part in result]
    names = [getattr(part, "name", None) for part in parts]
    for name in names:
        if not (name and isinstance(name, str)):
            raise TypeError(f"A hook returned a {kind.__name__} without a name")
        if names.count(name) > 1:
            raise TypeError(f"A hook returned the name {name} twice")
    return parts


def _checked(part: Any, kind: type) -> Any:
    """What the host reads outside a call to the part. A fault there would fail every user's requests."""
    if not isinstance(part, kind):
        raise TypeError(f"A hook returned a {type(part).__name__} where a {kind.__name__} belongs")
    match part:
        case Tool(spec=spec):
            msgspec.json.decode(msgspec.json.encode(spec), type=ToolSpec)
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", spec.name):
                raise TypeError("A tool's name has 1 to 64 ASCII letters, digits, - or _; models accept no other")
        case Route():
            _checked(part.retry_policy, RetryPolicy)
            for model in _checked(part.models, Sequence):
                msgspec.json.decode(msgspec.json.encode(_checked(model, Model)), type=Model)
        case Reader():
            for suffix in part.suffixes:
                _checked(suffix, str)
        case SettingsPage():
            _checked(part.title, str)
            _checked(part.script, Path)
    return part
