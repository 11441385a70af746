"""Personal API keys. A key is shown once; only its hash is kept."""

import hashlib
import secrets
import uuid
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from citewell.accounts.users import account_topic
from citewell.base.errors import Conflict, NotFound
from citewell.storage.columns import now
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.tables import api_keys, users

PREFIX = "cw-key-"
MOST_KEYS = 100
# Keys end with the tokens, or one that a thief has made would outlive the change of password.
_holds = (users.c.id == api_keys.c.user_id) & (users.c.token_version == api_keys.c.token_version)
OWNER = sa.select(users).join(api_keys, _holds).where(api_keys.c.hash == sa.bindparam("hash"), ~users.c.disabled)
OWNED = sa.select(*api_keys.c["id", "name", "created_at"]).join(users, _holds).where(users.c.id == sa.bindparam("user"))


class ApiKey(Struct, rename="camel"):
    id: str
    name: str
    created_at: datetime


class NewApiKey(ApiKey):
    key: str


class ApiKeys:
    def __init__(self, database: Database, live: LiveState) -> None:
        self._database = database
        self._live = live

    async def all(self, user_id: str) -> list[ApiKey]:
        return [ApiKey(*row) for row in await self._database.all(OWNED.order_by(api_keys.c.created_at), user=user_id)]

    async def add(self, user_id: str, name: str) -> NewApiKey:
        if len(await self.all(user_id)) >= MOST_KEYS:
            raise Conflict(f"An account may have {MOST_KEYS} keys; delete one first")
        new = NewApiKey(str(uuid.uuid4()), name, now(), PREFIX + secrets.token_hex(24))
        version = sa.select(users.c.token_version).filter_by(id=user_id).scalar_subquery()
        row = {"id": new.id, "user_id": user_id, "name": name, "hash": _hash(new.key), "created_at": new.created_at}
        await self._database.execute(api_keys.insert().values(**row, token_version=version))
        return new

    async def revoke(self, user_id: str, key_id: str) -> None:
        if not await self._database.execute(api_keys.delete().filter_by(id=key_id, user_id=user_id)):
            raise NotFound("No such key")
        self._live.publish(account_topic(user_id))

    async def owner(self, key: str) -> Row | None:
        return await self._database.first(OWNER, hash=_hash(key))


def _hash(key: str) -> str:
    """A key is random and long, so a fast hash gives nothing away."""
    return hashlib.sha256(key.encode()).hexdigest()
