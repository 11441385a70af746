"""Plugins' own endpoints, through one dispatcher, since routes cannot be removed."""

from dataclasses import dataclass

from litestar import route
from litestar.params import FromPath
from litestar.types import ASGIApp, Receive, Scope, Send

from citewell.accounts.users import User
from citewell.api.request import Request, bearer_of
from citewell.base.errors import NotFound
from citewell.base.text import storable
from citewell.chat.tools import MOST_PASSAGES
from citewell.knowledge.search import Search
from citewell.sdk import Passage


@dataclass(frozen=True)
class BoundCaller:
    """The SDK's `Caller`."""

    _search: Search
    _user: User

    @property
    def username(self) -> str:
        return self._user.username

    async def search(self, query: str, limit: int) -> list[Passage]:
        results = await self._search.find(self._user, storable(query), max(1, min(limit, MOST_PASSAGES)))
        return [hit.passage for hit in results.hits]


@route("/{name:str}", http_method=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)
async def dispatch(request: Request, name: FromPath[str]) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        with request.services.plugins.lease() as registry:
            if (endpoint := registry.endpoints.get(name)) is None:
                raise NotFound("No such path")
            session = await request.services.sign_in.session(bearer_of(request))
            await endpoint.serve(BoundCaller(request.services.search, session.user), scope, receive, send)

    return serve
