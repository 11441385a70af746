"""What every handler starts from: the services, the caller, and the page that they ask for."""

from typing import Annotated, Any

import litestar
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.params import FromQuery, QueryParameter

from citewell.accounts.sign_in import OPERATOR
from citewell.accounts.users import User
from citewell.api.services import Services
from citewell.base.errors import BadRequest, Forbidden
from citewell.base.text import parse_json
from citewell.storage.paging import Paging

Connection = ASGIConnection[Any, User, Any, Any]


def services_of(connection: Connection) -> Services:
    services: Services = connection.app.state.services
    return services


def address_of(connection: Connection) -> str:
    return connection.client.host if connection.client else ""


def bearer_of(connection: Connection) -> str:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


class Request(litestar.Request[User, Any, Any]):
    @property
    def services(self) -> Services:
        return services_of(self)

    @property
    def prefers_chinese(self) -> bool:
        return self.headers.get("accept-language", "").lower().startswith("zh")

    async def json(self) -> Any:
        try:
            return parse_json(await self.body() or b"null")
        except ValueError as error:
            raise BadRequest(f"The body is not valid JSON: {error}") from None


async def signed_in(connection: Connection, _: BaseRouteHandler) -> None:
    session = await services_of(connection).sign_in.session(bearer_of(connection))
    connection.scope["user"], connection.scope["auth"] = session.user, session


async def in_person(connection: Connection, _: BaseRouteHandler) -> None:
    if connection.auth.by_key or connection.user is OPERATOR:
        raise Forbidden("Sign in to do this; an API key may not")


async def admin(connection: Connection, _: BaseRouteHandler) -> None:
    if not connection.user.is_admin:
        raise Forbidden("Only an admin may do this")


async def operator(connection: Connection, _: BaseRouteHandler) -> None:
    if connection.user is not OPERATOR:
        raise Forbidden("Only the command line on the server may do this")


async def provide_paging(
    cursor: FromQuery[str | None] = None, limit: Annotated[int, QueryParameter(ge=1, le=500)] = 100
) -> Paging:
    return Paging(cursor, limit)
