"""Copies the database and the stored files into an archive and back, between any two kinds of store."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from citewell.base.errors import CannotStart, Conflict, NotFound
from citewell.base.tasks import Tasks
from citewell.storage.archive import FILE_KEY, Manifest, Reader, Writer
from citewell.storage.columns import now
from citewell.storage.database import Connection, Database
from citewell.storage.files import Files
from citewell.storage.migrations import known_revisions, revision_of
from citewell.storage.nodes import BEAT_SECONDS, LOOK_SECONDS, RESTORE, Node
from citewell.storage.tables import attachments, chunks, documents, metadata, nodes, settings

TABLES = [table for table in metadata.sorted_tables if table is not nodes]
SEALED_SAMPLE = sa.select(settings.c.sealed).where(settings.c.sealed.is_not(None)).limit(1)
ROWS_PER_READ = 200
STREAMED = {"stream_results": True}
FILES_AT_ONCE = 4


async def back_up(database: Database, files: Files, archive: Writer, plugins: list[str]) -> Manifest:
    """As of one moment, and without holding up a writer."""
    tried: set[str] = set()
    lost: set[str] = set()

    async def copy(key: str) -> None:
        try:
            archive.add_file(key, await files.get(key))
        except NotFound:
            lost.add(key)

    while True:
        async with _snapshot(database) as connection:
            manifest = await connection.run_sync(_describe)
            keys = await connection.run_sync(_stored_keys)
            fresh = keys - tried
            await _each(copy, fresh)
            tried |= fresh
            # A file goes only after its row. So it was deleted just now, unless the next snapshot still names it.
            if fresh & lost:
                continue
            for table in TABLES:
                manifest.rows[table.name] = await _dump(connection, table, archive)
        manifest.missing_files, manifest.plugins = sorted(keys & lost), plugins
        archive.finish(manifest)
        return manifest


async def is_empty(database: Database) -> bool:
    return not any([await database.first(sa.select(sa.literal(1)).select_from(table).limit(1)) for table in TABLES])


async def restore(database: Database, files: Files, archive: Reader, *, replace: bool) -> None:
    """All or nothing. Running servers stand aside until it has ended."""
    keys = _verify(archive)
    async with _alone(database) as heart:
        if not (replace or await is_empty(database)):
            raise Conflict("A server has just started on this store; pass --replace to overwrite it")
        async with _snapshot(database) as connection:
            old = await connection.run_sync(_stored_keys)
        unused = keys - old
        try:
            await _each(lambda key: files.put(key, archive.file(key)), keys)
            # From here on a lost connection may hide a commit, so the new files have to stay.
            unused = set()
            await heart.close()
            await _replace_rows(database, archive)
            unused = old - keys
        finally:
            with suppress(OSError):
                await _each(files.delete, unused)


def require_this_schema(revision: str | None, what: str) -> None:
    if revision != known_revisions()[-1]:
        raise CannotStart(f"Another version of Citewell wrote {what} (schema {revision}); use that version")


@asynccontextmanager
async def _snapshot(database: Database) -> AsyncIterator[Connection]:
    async with database.connect() as connection:
        await connection.run_sync(_freeze)
        yield connection


def _freeze(connection: sa.Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def _describe(connection: sa.Connection) -> Manifest:
    revision = revision_of(connection)
    if not revision or not (sample := connection.scalar(SEALED_SAMPLE)):
        raise NotFound("There is nothing to back up: no server has run on this store")
    require_this_schema(revision, "this database")
    return Manifest(revision, now(), sample)


def _stored_keys(connection: sa.Connection) -> set[str]:
    keys = {f"attachments/{each}" for each in connection.scalars(sa.select(attachments.c.id))}
    for row in connection.execute(sa.select(documents.c.file_key, documents.c.upload), execution_options=STREAMED):
        keys.update(_keys_of(documents, row._asdict()))
    return keys


def _keys_of(table: sa.Table, row: dict[str, Any]) -> tuple[str, ...]:
    if table is not documents:
        return (f"attachments/{row['id']}",) if table is attachments else ()
    return row["file_key"], msgspec.convert(row["upload"], _Upload).file_key


class _Upload(msgspec.Struct):
    file_key: str


async def _dump(connection: Connection, table: sa.Table, archive: Writer) -> int:
    """In steps, so that Ctrl+C can end it."""
    count, encoder, names = 0, msgspec.json.Encoder(), [str(column.name) for column in table.c]
    query = sa.select(table).order_by(*table.primary_key)
    rows = await connection.run_sync(lambda plain: plain.execute(query, execution_options=STREAMED))
    with archive.table(table) as lines:
        while page := await connection.run_sync(lambda _: rows.fetchmany(ROWS_PER_READ)):
            lines.write(encoder.encode_lines(dict(zip(names, row, strict=True)) for row in page))
            count += len(page)
    return count


def _verify(archive: Reader) -> set[str]:
    """Reads it all once, so that damage shows before anything is touched. Returns the keys of its files."""
    named = {key for table in TABLES for rows in archive.batches(table) for row in rows for key in _keys_of(table, row)}
    keys = named - {key for key in archive.manifest.missing_files if FILE_KEY.fullmatch(key)}
    for key in keys:
        archive.file(key)
    return keys


@asynccontextmanager
async def _alone(database: Database) -> AsyncIterator[Tasks]:
    """Waits until every node has left or died. Yields the heartbeat that keeps them away."""
    node, heart = Node(database, Path()), Tasks()
    node.id = RESTORE
    await node.wait_out_restore()
    await database.execute(nodes.insert().values(id=RESTORE))
    try:
        heart.repeat(node.beat, BEAT_SECONDS)
        while await node.others():
            await asyncio.sleep(LOOK_SECONDS)
        yield heart
    finally:
        await heart.close()
        await node.leave()


async def _replace_rows(database: Database, archive: Reader) -> None:
    """In steps, so that Ctrl+C can end it."""
    async with database.connect() as connection:
        await connection.run_sync(_clear)
        for table in TABLES:
            for rows in _renewed(table, archive):
                await connection.run_sync(sa.Connection.execute, table.insert(), rows)
            await connection.run_sync(_continue_serials, table)
        await connection.run_sync(sa.Connection.commit)


def _clear(connection: sa.Connection) -> None:
    # Servers that wait cannot take this row away until the transaction has ended.
    if not connection.execute(nodes.delete().filter_by(id=RESTORE)).rowcount:
        raise Conflict("A server came back too early, so nothing was restored; try again")
    for table in reversed(TABLES):
        connection.execute(table.delete())


def _continue_serials(connection: sa.Connection, table: sa.Table) -> None:
    serial = table.autoincrement_column
    if connection.dialect.name == "postgresql" and serial is not None and table is not chunks:
        sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _renewed(table: sa.Table, archive: Reader) -> Iterator[list[dict[str, Any]]]:
    """With new stamps and chunk ids, so that no index takes what it holds for the restored documents."""
    stamp = time.time_ns() // 10**6
    for rows in archive.batches(table):
        for row in rows:
            if table is documents:
                row["stamp"] = stamp
            elif table is chunks:
                del row["id"]
        yield rows


async def _each(work: Callable[[str], Awaitable[None]], keys: set[str]) -> None:
    waiting = iter(keys)

    async def take() -> None:
        for key in waiting:
            await work(key)

    for outcome in await asyncio.gather(*(take() for _ in range(FILES_AT_ONCE)), return_exceptions=True):
        if outcome:
            raise outcome
