"""Who is calling: passwords, tokens, API keys and the one-time set-up link."""

import hmac
import math
import secrets
import time

import jwt
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from citewell.accounts import api_keys
from citewell.accounts.limits import MINUTE, LimitSettings, spend
from citewell.accounts.passwords import password_matches
from citewell.accounts.users import BY_ID, NewUser, User, UserChanges, Users, folded
from citewell.base.errors import Forbidden, NotFound, Unauthorized
from citewell.base.tasks import Locks
from citewell.plugins.manager import PluginManager
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.tables import users

TOKEN_SECONDS = 7 * 86_400
GUESS_SECONDS = 5 * MINUTE
GUESSES_PER_ADDRESS = 10
GUESSES_PER_ACCOUNT = 100

OPERATOR = User("operator", "command line", "admin")
"""Whoever can read the data folder. Not an account: it manages accounts and settings, and acts as a user otherwise."""


class Session(Struct, frozen=True):
    user: User
    expires_at: float = math.inf
    by_key: bool = False


class SignIn:
    def __init__(self, database: Database, live: LiveState, plugins: PluginManager, accounts: Users, key: str) -> None:
        self._database = database
        self._live = live
        self._plugins = plugins
        self._users = accounts
        self._key = key
        self._attempts = Locks()
        self._jwt_key = jwt.Key.load(key, "HS256")
        self.keys = api_keys.ApiKeys(database, live)
        self.operator_token = secrets.token_urlsafe(32)

    def signature(self, purpose: str) -> str:
        """A token that every node can check, and that nothing has to store."""
        return hmac.new(self._key.encode(), f"signature:{purpose}".encode(), "sha256").hexdigest()[:32]

    async def session(self, token: str) -> Session:
        if same_token(token, self.operator_token):
            return Session(OPERATOR)
        if token.startswith(api_keys.PREFIX):
            if owner := await self.keys.owner(token):
                # A key reads and asks as its owner, but has none of an admin's powers.
                return Session(replace(User.of(owner), role="user"), by_key=True)
            raise Unauthorized("This API key is wrong, or has been revoked")
        try:
            claims = jwt.decode(token, self._jwt_key, ["HS256"], options={"require": ["sub", "exp", "ver"]})
        except jwt.InvalidTokenError:
            raise Unauthorized("Sign in first: the token is missing, wrong or expired") from None
        row = await self._database.first(BY_ID, id=claims["sub"])
        if row is None or row.disabled or row.token_version != claims["ver"]:
            raise Unauthorized("This token has been revoked; sign in again")
        return Session(User.of(row), claims["exp"])

    async def token_for(self, user: User) -> str:
        row = await self._database.first(BY_ID, id=user.id)
        if row is None or row.disabled:
            raise Forbidden(f"The account {user.username} is disabled")
        return self._token(row)

    async def with_password(self, username: str, password: str, address: str) -> str:
        name = folded(username)[:200]
        limits = self._plugins.current.settings(LimitSettings)
        refusal = "Too many attempts to sign in; try again later"
        await spend(self._live, f"ip:{address}", limits.ip_requests_per_minute, MINUTE, refusal)
        # Counted before the check, so that parallel guesses count too. The wider limit is for many addresses.
        guesses = {f"guess:{address}:{name}": GUESSES_PER_ADDRESS, f"guess:{name}": GUESSES_PER_ACCOUNT}
        # One at a time, or right passwords that arrive together would count as guesses.
        async with self._attempts[name]:
            for key, limit in guesses.items():
                await spend(self._live, key, limit, GUESS_SECONDS, refusal)
            row = await self._database.first(sa.select(users).filter_by(folded_name=name))
            if not await password_matches(password, row.password_hash if row else None) or row is None or row.disabled:
                raise Unauthorized("Wrong username or password")
            for key in guesses:
                await self._live.delete(f"limit:{key}")
        return self._token(row)

    async def change_password(self, user: User, current: str, password: str, address: str) -> str:
        try:
            await self.with_password(user.username, current, address)
        except Unauthorized:
            raise Forbidden("The current password is wrong") from None
        return await self.token_for(await self._users.change(user.id, UserChanges(password=password)))

    async def setup_token(self) -> str | None:
        """The secret of the set-up link, for as long as there is no admin."""
        return None if await self._users.first_admin() else self.signature("setup")

    async def set_up(self, setup_token: str, username: str, password: str) -> str:
        spent = NotFound("This set-up link is wrong, or has been used")
        if not same_token(setup_token, self.signature("setup")) or not await self._live.add("setup", "", MINUTE):
            raise spent
        try:
            if await self._users.first_admin():
                raise spent
            return await self.token_for(await self._users.add(NewUser(username, password, "admin")))
        finally:
            await self._live.delete("setup")

    def _token(self, row: Row) -> str:
        claims = {"sub": row.id, "ver": row.token_version, "exp": int(time.time()) + TOKEN_SECONDS}
        return jwt.encode(claims, self._jwt_key, "HS256")


def same_token(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="ignore"), expected.encode())
