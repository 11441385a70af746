"""One folder a vector space."""

import asyncio
from pathlib import Path

from citewell.sdk import Index, SearchEngine
from citewell.sdk.terms import ANALYSIS_VERSION

LAYOUT_VERSION = 3


class LocalEngine(SearchEngine):
    name = "local"

    def __init__(self, folder: Path) -> None:
        self.location = self.folder = folder / "indexes"

    async def open(self, space: str) -> Index:
        return await asyncio.to_thread(self._open, space)

    def _open(self, space: str) -> Index:
        from citewell_retrieval_local.index import LocalIndex

        return LocalIndex(self.folder / f"{space}-{LAYOUT_VERSION}-{ANALYSIS_VERSION}")
