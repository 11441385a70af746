"""Accounts."""

import re
import unicodedata
import uuid
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import UNSET, Struct, UnsetType

from citewell.accounts.limits import Count, LimitSettings
from citewell.accounts.org_tags import OrgTags, TagId
from citewell.accounts.passwords import hash_password
from citewell.base.errors import BadRequest, Conflict, NotFound
from citewell.plugins.manager import PluginManager
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.paging import Page, Paging
from citewell.storage.tables import users

Role = Literal["user", "admin"]
USERNAME = re.compile(r"[\w.@+-]{1,64}")
ACTIVE_ADMIN = sa.and_(users.c.role == "admin", ~users.c.disabled)
BY_ID = sa.select(users).where(users.c.id == sa.bindparam("id"))


class User(Struct, frozen=True, rename="camel"):
    id: str
    username: str
    role: Role
    org_tags: tuple[str, ...] = ()
    token_balance: int | None = None
    disabled: bool = False

    @classmethod
    def of(cls, row: Row) -> "User":
        return cls(row.id, row.username, row.role, tuple(row.org_tags), row.token_balance, row.disabled)

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"


class NewUser(Struct, rename="camel", forbid_unknown_fields=True):
    username: str
    password: str
    role: Role = "user"
    org_tags: tuple[TagId, ...] = ()


class UserChanges(Struct, rename="camel", forbid_unknown_fields=True):
    org_tags: tuple[TagId, ...] | UnsetType = UNSET
    role: Role | UnsetType = UNSET
    disabled: bool | UnsetType = UNSET
    token_balance: Count | UnsetType | None = UNSET
    password: str | UnsetType = UNSET


def account_topic(user_id: str) -> str:
    """Tells a user's sockets that the account has changed."""
    return f"account:{user_id}"


def folded(username: str) -> str:
    """Names that differ only in case or width are one name."""
    return unicodedata.normalize("NFKC", username).strip().casefold()


class Users:
    def __init__(self, database: Database, live: LiveState, plugins: PluginManager, tags: OrgTags) -> None:
        self._database = database
        self._live = live
        self._plugins = plugins
        self._tags = tags

    async def get(self, user_id: str) -> User:
        if row := await self._database.first(BY_ID, id=user_id):
            return User.of(row)
        raise NotFound("No such user")

    async def named(self, username: str) -> User:
        if row := await self._database.first(sa.select(users).filter_by(folded_name=folded(username))):
            return User.of(row)
        raise NotFound(f"There is no user {username}")

    async def first_admin(self) -> User | None:
        row = await self._database.first(sa.select(users).where(ACTIVE_ADMIN).order_by(users.c.created_at).limit(1))
        return User.of(row) if row else None

    async def named_or_with_id(self, name_or_id: str) -> User:
        row = await self._database.first(BY_ID, id=name_or_id)
        return User.of(row) if row else await self.named(name_or_id)

    async def named_or_first_admin(self, username: str | None) -> User:
        if user := await (self.named(username) if username else self.first_admin()):
            return user
        raise NotFound("There is no admin yet: run `citewell users add NAME --role admin`, or open the set-up link")

    async def page(self, paging: Paging, name_part: str = "") -> Page[User]:
        query = sa.select(users).where(users.c.folded_name.contains(folded(name_part), autoescape=True))
        rows, cursor = await paging.read(self._database, query, users.c.folded_name)
        return Page([User.of(row) for row in rows], cursor)

    async def add(self, new: NewUser) -> User:
        if not USERNAME.fullmatch(new.username):
            raise BadRequest("A username is 1 to 64 letters, digits or any of . _ @ + -")
        await self._tags.require(new.org_tags)
        balance = self._plugins.current.settings(LimitSettings).initial_token_balance
        user = User(str(uuid.uuid4()), new.username, new.role, tuple(dict.fromkeys(new.org_tags)), balance)
        secrets = {"folded_name": folded(new.username), "password_hash": await hash_password(new.password)}
        try:
            await self._database.execute(users.insert().values(**msgspec.structs.asdict(user), **secrets))
        except sa.exc.IntegrityError:
            raise Conflict(f"The username {new.username} is taken") from None
        return user

    async def change(self, user_id: str, changes: UserChanges) -> User:
        values: dict[str, Any] = {k: v for k, v in msgspec.structs.asdict(changes).items() if v is not UNSET}
        await self._tags.require(values.get("org_tags", ()))
        if "password" in values:
            values["password_hash"] = await hash_password(values.pop("password"))
        ends_tokens = "password_hash" in values or changes.disabled is True

        def update(connection: sa.Connection) -> None:
            admins = connection.scalars(sa.select(users.c.id).where(ACTIVE_ADMIN).with_for_update()).all()
            if admins == [user_id] and (changes.role == "user" or changes.disabled is True):
                raise Conflict("The last admin can be neither demoted nor disabled")
            version = users.c.token_version + int(ends_tokens)
            connection.execute(users.update().filter_by(id=user_id).values(**values, token_version=version))

        try:
            await self._database.transact(update)
        finally:
            # A cancellation, or a lost connection, may hide a commit.
            self._live.publish(account_topic(user_id))
        return await self.get(user_id)
