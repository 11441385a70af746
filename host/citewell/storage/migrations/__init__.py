"""Brings a database up to this version's schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from citewell.base.errors import CannotStart
from citewell.storage.database import Database
from citewell.storage.tables import metadata

FOLDER = Path(__file__).parent
LOCKS = {
    "sqlite": ("BEGIN IMMEDIATE", None),
    "postgresql": ("SELECT pg_advisory_xact_lock(8420)", None),
    "mysql": ("SELECT GET_LOCK('citewell-migration', 600)", "SELECT RELEASE_LOCK('citewell-migration')"),
}


def known_revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in (FOLDER / "versions").glob("[0-9]*.py"))


async def migrate(database: Database) -> None:
    await database.transact(_migrate)


def _migrate(connection: sa.Connection) -> None:
    with _one_migrator(connection):
        current = usable_revision(connection)
        if current == known_revisions()[-1]:
            return
        if current and connection.dialect.name == "sqlite":
            _back_up(str(connection.engine.url.database), current)
        _upgrade(connection)


@contextmanager
def _one_migrator(connection: sa.Connection) -> Iterator[None]:
    take, release = LOCKS[connection.dialect.name]
    connection.exec_driver_sql(take)
    try:
        yield
    finally:
        if release:
            # MySQL's lock is not part of the transaction, and the next holder must see the new revision.
            connection.exec_driver_sql("COMMIT")
            connection.exec_driver_sql(release)


def revision_of(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def usable_revision(connection: sa.Connection) -> str | None:
    """Refuses a database that this version cannot migrate."""
    current = revision_of(connection)
    if current and current not in known_revisions():
        raise CannotStart(f"A newer Citewell wrote this database (schema {current}); upgrade Citewell to open it")
    tables = set(sa.inspect(connection).get_table_names())
    if "alembic_version" not in tables and (taken := tables & metadata.tables.keys()):
        raise CannotStart(f"This database has another program's table {min(taken)}; give Citewell one of its own")
    return current


def _back_up(path: str, revision: str) -> None:
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(f"{path}.schema-{revision}")) as copy:
        source.backup(copy)


def _upgrade(connection: sa.Connection) -> None:
    # Imported here, since most starts have nothing to migrate.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(settings, "head")
