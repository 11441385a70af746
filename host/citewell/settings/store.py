"""Every revision of every section, and the credentials, sealed in SQL."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from citewell.base.errors import BadRequest, CannotStart, Conflict, NotFound
from citewell.settings.cipher import Cipher, MasterKey, new_key
from citewell.storage.database import Database
from citewell.storage.tables import settings

CREDENTIALS = "credentials/"
SIGNING_KEY = "keys/signing"
HISTORY_LENGTH = 200


class SettingsConflict(Conflict):
    code = "SETTINGS_CONFLICT"

    def __init__(self) -> None:
        super().__init__("Someone else saved these settings in the meantime")


class Snapshot(Struct, frozen=True):
    """The latest of everything, by namespace. A credential's is `credentials/REF`."""

    values: Mapping[str, Any] = {}
    revisions: Mapping[str, int] = {}

    def __repr__(self) -> str:
        return f"Snapshot({self.revisions})"

    def revision(self, namespace: str) -> int:
        return self.revisions.get(namespace, 0)

    def credential(self, ref: str) -> str | None:
        return self.values.get(CREDENTIALS + ref)

    def changed(self, changes: Mapping[str, Any]) -> "Snapshot":
        raised = {namespace: self.revision(namespace) + 1 for namespace in changes}
        return Snapshot({**self.values, **changes}, {**self.revisions, **raised})


class Revision(Struct, rename="camel"):
    namespace: str
    revision: int
    author: str
    created_at: datetime
    value: Any


class Store:
    def __init__(self, database: Database, master: MasterKey, cipher: Cipher) -> None:
        self._database = database
        self._master = master
        self._cipher = cipher

    @classmethod
    async def open(cls, database: Database, master: MasterKey) -> "Store":
        empty = await database.first(sa.select(settings.c.namespace).limit(1)) is None
        store = cls(database, master, master.cipher(may_create=empty))
        if empty:
            with suppress(SettingsConflict):
                await store.write(Snapshot(), {SIGNING_KEY: new_key()}, "system")
        return store

    async def read(self, known: Snapshot) -> Snapshot:
        """The latest snapshot. Only what differs from `known` is fetched."""
        latest = sa.select(settings.c.namespace, sa.func.max(settings.c.revision)).group_by(settings.c.namespace)
        revisions = {row[0]: row[1] for row in await self._database.all(latest)}
        values = {
            namespace: known.values[namespace]
            if known.revision(namespace) == revision
            else await self.value(namespace, revision)
            for namespace, revision in revisions.items()
        }
        return Snapshot(values, revisions)

    async def value(self, namespace: str, revision: int) -> Any:
        row = await self._database.first(sa.select(settings).filter_by(namespace=namespace, revision=revision))
        if row is None:
            raise NotFound(f"{namespace} has no revision {revision}")
        return row.sealed and self._open(row.sealed)

    async def write(self, base: Snapshot, changes: Mapping[str, Any], author: str) -> None:
        """Adds the revisions that follow `base`, all or none."""

        def add(connection: sa.Connection) -> None:
            # Nothing may be sealed with a key that another node has rotated out.
            witness = sa.select(settings.c.sealed).filter_by(namespace=SIGNING_KEY).with_for_update()
            if sealed := connection.scalar(witness):
                self._open(sealed)
            for namespace, value in changes.items():
                if namespace.startswith(CREDENTIALS):
                    # The history says that a credential changed, and forgets what it was.
                    connection.execute(settings.update().filter_by(namespace=namespace).values(sealed=None))
                row = {"namespace": namespace, "revision": base.revision(namespace) + 1, "author": author}
                connection.execute(settings.insert().values(**row, sealed=self._cipher.seal(value)))

        try:
            await self._database.transact(add)
        except sa.exc.IntegrityError:
            raise SettingsConflict from None

    async def history(self, namespace: str | None) -> list[Revision]:
        query = sa.select(settings).where(settings.c.namespace != SIGNING_KEY)
        if namespace:
            query = query.filter_by(namespace=namespace)
        newest = query.order_by(settings.c.created_at.desc(), settings.c.revision.desc()).limit(HISTORY_LENGTH)
        return [
            Revision(
                row.namespace,
                row.revision,
                row.author,
                row.created_at,
                None if row.namespace.startswith(CREDENTIALS) else self._open(row.sealed),
            )
            for row in await self._database.all(newest)
        ]

    async def rotate(self, key: str | None) -> None:
        """Seals everything under a new master key. The key file holds both until that is committed."""
        if self._master.from_environment and not key:
            raise BadRequest("The master key comes from CITEWELL_SECRET_KEY: give the next in CITEWELL_NEW_SECRET_KEY")
        key = key or new_key()
        if key.splitlines() != [key.strip()]:
            raise BadRequest("The new master key must be one line, with no space at either end")
        new = Cipher([key])
        await self.value(SIGNING_KEY, 1)  # Takes up a key file that another process has rotated.
        self._cipher = Cipher([*self._cipher.keys, key])
        self._master.save(self._cipher.keys)

        def reseal(connection: sa.Connection) -> None:
            for row in connection.execute(
                sa.select(settings).where(settings.c.sealed.is_not(None)).with_for_update()
            ).all():
                resealing = settings.update().filter_by(namespace=row.namespace, revision=row.revision)
                connection.execute(resealing.values(sealed=new.seal(self._open(row.sealed))))

        await self._database.transact(reseal)
        self._master.save([key])
        self._cipher = new

    def _open(self, sealed: bytes) -> Any:
        try:
            return self._cipher.open(sealed)
        except CannotStart:
            # Another process of this data folder may have rotated the key file.
            self._cipher = self._master.cipher(may_create=False)
            return self._cipher.open(sealed)
