"""One contract for SQLite, MariaDB and PostgreSQL."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from citewell.accounts.balances import Balances
from citewell.base.errors import CannotStart, QuotaExceeded
from citewell.storage import migrations
from citewell.storage.migrations import known_revisions, migrate
from citewell.storage.nodes import SILENT_BEATS, Node
from citewell.storage.tables import chunks, documents, metadata, org_tags, reservations, settings, users

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{head}"

def upgrade():
    op.add_column("org_tags", sa.Column("colour", sa.Integer()))
    op.create_index("ix_colour", "org_tags", ["colour"])
"""
USER = {"id": "u", "username": "u", "folded_name": "u", "role": "user", "org_tags": []}


async def differences(database):
    return await database.transact(
        lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
    )


async def interrupt(database, statement):
    """A migration that ends just before this statement."""

    def cut(connection, cursor, text, *_):
        if statement in text:
            raise InterruptedError

    sa.event.listen(sa.Engine, "before_cursor_execute", cut)
    try:
        with pytest.raises(InterruptedError):
            await migrate(database)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", cut)


async def test_the_migrations_build_the_declared_schema(database):
    assert await differences(database) == []


@pytest.mark.parametrize("statement", ["CREATE TABLE turns", "INSERT INTO alembic_version"])
async def test_an_interrupted_first_migration_is_finished_by_the_next_start(connect, statement):
    await interrupt(connect(), statement)
    await migrate(database := connect())
    assert await differences(database) == []


async def test_an_interrupted_upgrade_loses_nothing(database, tmp_path, monkeypatch):
    await database.execute(org_tags.insert().values(id="hr"))
    head, folder = known_revisions()[-1], shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
    (folder / "versions" / "9000_next.py").write_text(NEXT_MIGRATION.format(head=head))
    monkeypatch.setattr(migrations, "FOLDER", folder)
    await interrupt(database, "CREATE INDEX ix_colour")
    await migrate(database)
    assert await database.all(sa.select(org_tags.c.id, sa.column("colour"))) == [("hr", None)]
    if database.url.get_backend_name() == "sqlite":
        with closing(sqlite3.connect(tmp_path / f"citewell.db.schema-{head}")) as copy:
            assert copy.execute("SELECT * FROM org_tags").fetchall() == [("hr", None)]

    monkeypatch.undo()
    with pytest.raises(CannotStart, match=r"newer Citewell.*9000"):
        await migrate(database)


async def test_servers_that_start_together_migrate_once(connect):
    await asyncio.gather(*(migrate(connect()) for _ in range(4)))
    assert await differences(connect()) == []


async def test_another_programs_tables_are_not_adopted(connect):
    await connect().execute(sa.text("CREATE TABLE users (id INTEGER)"))
    with pytest.raises(CannotStart, match="another program's table users"):
        await migrate(connect())


async def test_values_come_back_as_they_went_in(database):
    moment, text, blob = (
        datetime(2040, 2, 29, 1, 2, 3, 456789, UTC),
        "年假 😀 %s \\ '" * 20_000,
        bytes(range(256)) * 999,
    )
    document = {"id": "d", "visibility": "public", "origin": "o", "file_name": "𠮷" * 255, "size": 2**40}
    document |= {"fingerprint": "f", "file_key": "k", "upload": {"名": [1, None]}, "status": "ready", "error": text}
    await database.execute(documents.insert().values(**document, created_at=moment))
    await database.execute(settings.insert().values(namespace="n", revision=1, sealed=blob, author="a\0b"))
    row = await database.first(sa.select(documents))
    assert {name: row._mapping[name] for name in document} == document and row.created_at == moment
    assert await database.all(sa.select(settings.c.sealed, settings.c.author)) == [(blob, "ab")]
    # An update that changes nothing still counts its row: leases depend on that.
    assert await database.execute(documents.update().values(status="ready")) == 1

    chunk = {"document_id": "d", "edition": "e", "context": "", "text": ""}
    await database.execute(chunks.insert(), [chunk])
    first = await database.first(sa.select(chunks.c.id))
    await database.execute(chunks.delete())
    await database.execute(chunks.insert(), [chunk])
    assert await database.first(sa.select(chunks.c.id)) > first
    await database.execute(documents.delete())
    assert await database.all(sa.select(chunks)) == []


async def test_names_that_differ_are_different(database):
    names = ["hr", "HR", "hŕ", "😀", "😁"]
    await database.execute(org_tags.insert(), [{"id": name} for name in names])
    for name in [*names, "hr ", "x" * 500, "a\0"]:
        found = await database.all(sa.select(org_tags.c.id).filter_by(id=name))
        assert found == ([(name,)] if name in names else [])


def add_tags(connection, *names):
    for name in names:
        connection.execute(org_tags.insert().values(id=name))


async def test_a_transaction_that_raises_or_is_not_committed_leaves_nothing(database):
    with pytest.raises(sa.exc.IntegrityError):
        await database.transact(lambda connection: add_tags(connection, "hr", "it", "hr"))
    async with database.connect() as connection:
        await connection.run_sync(add_tags, "sales")
    await database.transact(lambda connection: add_tags(connection, "legal"))
    assert await database.all(sa.select(org_tags.c.id)) == [("legal",)]


async def test_a_cancelled_transaction_ends_whole_before_its_caller_does(database):
    loop, names = asyncio.get_running_loop(), [f"tag {number:03}" for number in range(200)]

    def cancel_midway(connection):
        add_tags(connection, names[0])
        loop.call_soon_threadsafe(caller.cancel)
        add_tags(connection, *names[1:])

    caller = asyncio.create_task(database.transact(cancel_midway))
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert sorted(row.id for row in await database.all(sa.select(org_tags))) == names


async def test_two_nodes_cannot_overdraw_a_balance(database, connect, tmp_path):
    await database.execute(users.insert().values(**USER, token_balance=1000))
    nodes = [connect(), connect()]
    for each in nodes:
        each.admit_other_writers()
    tills = [Balances(each, Node(each, tmp_path)) for each in nodes] * 15
    attempts = (till.reserve(str(number), "u", 50, 50) for number, till in enumerate(tills))
    outcomes = await asyncio.gather(*attempts, return_exceptions=True)
    assert outcomes.count(50) == 10 and sum(isinstance(each, QuotaExceeded) for each in outcomes) == 20
    await asyncio.gather(*(till.settle_orphans() for till in tills[:2]))
    assert await database.all(sa.select(users.c.token_balance)) == [(500,)]
    assert await database.all(sa.select(reservations)) == []


async def test_only_a_silent_node_is_taken_for_dead(database, tmp_path):
    watcher, alive, dead = (Node(database, tmp_path / name) for name in "abc")
    for node in (dead, alive, watcher):
        await node.join()
    for _ in range(SILENT_BEATS):
        assert dead.id in await watcher.others()
        await alive.beat()
        await watcher.beat()
    assert list(await watcher.others()) == [alive.id]
