"""The hooks that a plugin may implement.

Hooks are synchronous, cheap, and return things. They are called again whenever the plugin's settings section, or a
credential that it asked for, changes. An implementation names only the arguments that it needs: `settings` is its
parsed section and `host` is a `Host`.
"""

from collections.abc import AsyncIterator, Sequence
from typing import Any, Protocol

import pluggy

from citewell.sdk.documents import Reader, Recognizer
from citewell.sdk.endpoints import Endpoint
from citewell.sdk.host import Host
from citewell.sdk.llm import Route
from citewell.sdk.search import Embedder, SearchEngine
from citewell.sdk.settings import Section, SettingsPage
from citewell.sdk.tools import Tool

hookspec = pluggy.HookspecMarker("citewell")
hookimpl = pluggy.HookimplMarker("citewell")


class Hooks(Protocol):
    @hookspec
    def settings_section(self) -> type[Section]:
        """The type of the plugin's section, which is named like the plugin. Every field needs a default."""

    @hookspec
    def settings_page(self) -> SettingsPage:
        """A page that replaces the generated form for the plugin's section."""

    @hookspec
    def llm_routes(self, settings: Any, host: Host) -> Sequence[Route]:
        """Endpoints that serve and discover models."""

    @hookspec
    def tools(self, settings: Any, host: Host) -> Sequence[Tool]:
        """Tools to offer to the model."""

    @hookspec
    def tool_updates(self, settings: Any, host: Host) -> AsyncIterator[Sequence[Tool]] | None:
        """Tools that come and go: each item replaces the last. It is iterated while the settings are in force."""

    @hookspec
    def endpoints(self, settings: Any, host: Host) -> Sequence[Endpoint]:
        """HTTP endpoints, for signed-in callers."""

    @hookspec
    def search_engines(self, settings: Any, host: Host) -> Sequence[SearchEngine]:
        """Choices for `retrieval.engine`."""

    @hookspec
    def embedders(self, settings: Any, host: Host) -> Sequence[Embedder]:
        """Choices for `retrieval.embedder`."""

    @hookspec
    def document_readers(self, settings: Any, host: Host) -> Sequence[Reader]:
        """File formats."""

    @hookspec
    def text_recognizers(self, settings: Any, host: Host) -> Sequence[Recognizer]:
        """OCR for scans and images."""
