"""Signing in, users and org tags."""

from typing import Annotated

from litestar import Router, delete, get, patch, post, put
from litestar.di import NamedDependency
from litestar.params import FromPath, FromQuery, JSONBody
from msgspec import Meta, Struct

from citewell.accounts.api_keys import ApiKey, NewApiKey
from citewell.accounts.oidc import OidcSettings
from citewell.accounts.org_tags import OrgTag
from citewell.accounts.users import NewUser, User, UserChanges
from citewell.api.request import Request, address_of, admin, in_person
from citewell.knowledge.access import Sharing
from citewell.storage.paging import Page, Paging
from citewell.storage.tables import documents


class Login(Struct):
    username: str
    password: str


class Setup(Login, rename="camel"):
    setup_token: str


class NewPassword(Struct):
    current: str
    password: str


class KeyName(Struct):
    name: Annotated[str, Meta(pattern=r"\S", max_length=100)]


class Token(Struct):
    token: str


class Options(Struct, rename="camel"):
    setup_needed: bool
    oidc: dict[str, str] | None


@get("/auth/options")
async def sign_in_options(request: Request) -> Options:
    oidc = request.services.plugins.current.settings(OidcSettings)
    return Options(
        await request.services.sign_in.setup_token() is not None, {"name": oidc.name} if oidc.issuer else None
    )


@post("/auth/setup", status_code=200)
async def set_up(request: Request, data: JSONBody[Setup]) -> Token:
    return Token(await request.services.sign_in.set_up(data.setup_token, data.username, data.password))


@post("/auth/login", status_code=200)
async def log_in(request: Request, data: JSONBody[Login]) -> Token:
    return Token(await request.services.sign_in.with_password(data.username, data.password, address_of(request)))


@get("/me")
async def me(request: Request) -> User:
    return request.user


@put("/me/password", guards=[in_person])
async def change_password(request: Request, data: JSONBody[NewPassword]) -> Token:
    sign_in = request.services.sign_in
    return Token(await sign_in.change_password(request.user, data.current, data.password, address_of(request)))


@get("/me/keys", guards=[in_person])
async def list_keys(request: Request) -> Page[ApiKey]:
    return Page(await request.services.sign_in.keys.all(request.user.id))


@post("/me/keys", guards=[in_person])
async def add_key(request: Request, data: JSONBody[KeyName]) -> NewApiKey:
    return await request.services.sign_in.keys.add(request.user.id, data.name)


@delete("/me/keys/{key_id:str}", guards=[in_person])
async def revoke_key(request: Request, key_id: FromPath[str]) -> None:
    await request.services.sign_in.keys.revoke(request.user.id, key_id)


@get("/users", guards=[admin])
async def list_users(request: Request, paging: NamedDependency[Paging], q: FromQuery[str] = "") -> Page[User]:
    return await request.services.users.page(paging, q)


@post("/users", guards=[admin])
async def add_user(request: Request, data: JSONBody[NewUser]) -> User:
    return await request.services.users.add(data)


@patch("/users/{user_id:str}", guards=[admin])
async def change_user(request: Request, user_id: FromPath[str], data: JSONBody[UserChanges]) -> User:
    user = await request.services.users.change(user_id, data)
    if user.disabled:
        await request.services.chat.stop_all(user.id)
    return user


@get("/org-tags", guards=[admin])
async def list_tags(request: Request) -> Page[OrgTag]:
    return Page(await request.services.tags.all())


@post("/org-tags", guards=[admin])
async def add_tag(request: Request, data: JSONBody[OrgTag]) -> OrgTag:
    await request.services.tags.add(data)
    return data


@delete("/org-tags/{tag:str}", guards=[admin])
async def remove_tag(request: Request, tag: FromPath[str]) -> None:
    await request.services.tags.remove(tag)
    # Or a later tag of the same name would open them.
    await request.services.library.share(documents.c.org_tag == tag, Sharing())


open_router = Router("", route_handlers=[sign_in_options, set_up, log_in], tags=["Accounts"])
router = Router(
    "",
    route_handlers=[
        me,
        change_password,
        list_keys,
        add_key,
        revoke_key,
        list_users,
        add_user,
        change_user,
        list_tags,
        add_tag,
        remove_tag,
    ],
    tags=["Accounts"],
)
