"""`citewell backup` and `citewell restore`. They go to the stores themselves, whether or not servers are running."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from citewell.cli.options import Place, printable, with_place

if TYPE_CHECKING:
    from citewell.storage.archive import Manifest
    from citewell.storage.database import Database
    from citewell.storage.files import Files

T = TypeVar("T")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_place
def backup(place: Place, file: Path) -> None:
    """Copy accounts, documents, conversations and settings into FILE. The master key stays out."""
    from importlib.metadata import distributions

    from citewell.base.environment import Environment
    from citewell.plugins.shelf import Shelf
    from citewell.storage.archive import writing
    from citewell.storage.backup import back_up

    installed = distributions(path=[str(folder) for folder in Shelf(place.folder.installed_plugins).folders()])
    plugins = sorted(f"{each.name} {each.version}" for each in installed if each.entry_points.select(group="citewell"))
    with writing(file) as archive:
        manifest = _on_the_stores(place, lambda database, files: back_up(database, files, archive, plugins))
    _report(f"Backed up to {file}", manifest)
    key = "CITEWELL_SECRET_KEY" if Environment.read().secret_key else place.folder.master_key
    click.echo(f"The master key is not in it, and a restore needs it: keep a copy of {key} somewhere else.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Delete all that the store holds now.")
@with_place
def restore(place: Place, file: Path, replace: bool) -> None:
    """Put a backup into the configured stores. Running servers pause until it is done."""
    from citewell.storage import backup
    from citewell.storage.archive import reading
    from citewell.storage.migrations import migrate
    from citewell.storage.nodes import Node

    async def put_back(database: "Database", files: "Files") -> None:
        await migrate(database)
        if not (replace or await backup.is_empty(database)):
            raise click.ClickException("This store is not empty; pass --replace to delete all that it holds")
        node = Node(database, place.folder.path)
        if place.folder.try_lock():
            await node.clear_seat()
            place.folder.unlock()
        present = await database.first(backup.SEALED_SAMPLE)
        if present and not _key_opens(place, present.sealed) and await node.others():
            raise click.ClickException("A server is running on this store with another master key; stop it first")
        await backup.restore(database, files, archive, replace=replace)

    with reading(file) as archive:
        if not _key_opens(place, archive.manifest.sealed_sample):
            raise click.ClickException(
                "This backup needs the master key that it was made under, so nothing was restored: "
                f"set CITEWELL_SECRET_KEY to it, or put its secret.key in {place.folder.path}"
            )
        backup.require_this_schema(archive.manifest.schema, "this backup")
        _on_the_stores(place, put_back)
    _report(f"Restored from {file}", archive.manifest)


def _on_the_stores(place: Place, work: Callable[["Database", "Files"], Awaitable[T]]) -> T:
    import asyncio

    from citewell.base.environment import Environment
    from citewell.base.logs import configure_logging
    from citewell.storage.database import Database, database_url
    from citewell.storage.files import Files

    async def run() -> T:
        database = Database(database_url(environment.database_url, place.folder.database))
        try:
            return await work(database, Files(environment.files_url, place.folder.files))
        finally:
            await database.close()

    configure_logging(as_json=False, level=logging.WARNING)
    environment = Environment.read()
    _require_the_servers_stores(place, environment.store_variables)
    return asyncio.run(run())


def _require_the_servers_stores(place: Place, given: list[str]) -> None:
    """Or it would quietly work on whatever an earlier, embedded set-up left in the data folder."""
    if place.folder.try_lock():
        place.folder.unlock()
    elif (address := place.folder.server_address()) and (unset := sorted({*address.store_variables} - {*given})):
        raise click.ClickException(f"Set {' and '.join(unset)} as for the server that is running on this data folder")


def _key_opens(place: Place, sealed: bytes) -> bool:
    from citewell.base.environment import Environment
    from citewell.base.errors import CannotStart
    from citewell.settings.cipher import MasterKey

    try:
        MasterKey(Environment.read().secret_key, place.folder.master_key).cipher(may_create=False).open(sealed)
    except CannotStart:
        return False
    return True


def _report(what: str, manifest: "Manifest") -> None:
    counts = ", ".join(f"{name} {manifest.rows[name]:,}" for name in ("users", "documents", "conversations", "turns"))
    click.echo(f"{what}: {counts}.")
    if manifest.missing_files:
        click.echo(f"Stored files that were already missing: {len(manifest.missing_files):,}.", err=True)
    if manifest.plugins:
        names = printable(", ".join(manifest.plugins))
        click.echo(f"A backup holds plugins' settings, but not their code or files. Install where needed: {names}.")


commands = [backup, restore]
