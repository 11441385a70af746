"""Which engine searches, and which embedder gives it vectors."""

import hashlib
from typing import Annotated, Self

from citewell.plugins.registry import HostSection, Registry
from citewell.sdk import Embedder, InvalidSetting, Name, about

NONE = "none"


class RetrievalSettings(HostSection):
    namespace = "retrieval"
    engine: Annotated[Name, about("The search engine: local or elasticsearch", "搜索引擎：local 或 elasticsearch")] = (
        "local"
    )
    embedder: Annotated[
        Name, about("local, openai, or none for keywords alone", "向量模型：local、openai，或 none（仅关键词）")
    ] = "local"

    def verify(self, registry: Registry, before: Self) -> None:
        if self.engine != before.engine and self.engine not in registry.engines:
            raise InvalidSetting(f"Expected one of: {', '.join(registry.engines)}", "engine")
        embedders = [*registry.embedders, NONE]
        if self.embedder != before.embedder and self.embedder not in embedders:
            raise InvalidSetting(f"Expected one of: {', '.join(embedders)}", "embedder")


def embedder_of(registry: Registry) -> Embedder | None:
    return registry.embedders.get(registry.settings(RetrievalSettings).embedder)


def space_of(embedder: Embedder | None) -> str:
    """Names a vector space. Vectors of different spaces never meet."""
    return hashlib.sha256(f"{embedder.name}\n{embedder.model}".encode()).hexdigest()[:16] if embedder else NONE
