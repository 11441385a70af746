"""One index a vector space. Nothing is imported or contacted until one is opened."""

import asyncio
from typing import TYPE_CHECKING

from citewell.sdk import Credential, Index, SearchEngine
from citewell_retrieval_es.settings import Settings

if TYPE_CHECKING:
    from citewell_retrieval_es.index import ServerIndex


class ServerEngine(SearchEngine):
    name = "elasticsearch"

    def __init__(self, settings: Settings, secret: Credential) -> None:
        self.settings, self.secret = settings, secret
        self.location = settings, secret

    async def open(self, space: str) -> Index:
        index = await asyncio.to_thread(self._build, space)
        try:
            await index.create()
        except BaseException:
            await index.close()
            raise
        return index

    def _build(self, space: str) -> "ServerIndex":
        from citewell_retrieval_es.index import ServerIndex
        from citewell_retrieval_es.server import Server

        return ServerIndex(Server(self.settings, self.secret), self.settings, space)
