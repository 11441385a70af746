"""`citewell settings` and `citewell secrets`."""

import json
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from citewell.cli.options import Place, with_place

if TYPE_CHECKING:
    from citewell.plugins.manager import PluginManager


@click.group()
def settings() -> None:
    """Check settings.yaml, or print its schema."""


@settings.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@with_place
def check(place: Place, file: Path | None) -> None:
    """Validate a settings file on its own, and change nothing."""
    import asyncio

    file = file or place.settings_file
    if not file.exists():
        raise click.ClickException(f"There is no file {file}")
    # What the hooks build for the trial is closed on an event loop.
    asyncio.run(_check(file, default_plugins(place)))
    click.echo(f"{file} is valid.")


async def _check(file: Path, plugins: "PluginManager") -> None:
    from citewell.settings.document import BrokenFile, Document
    from citewell.settings.sections import suggestion
    from citewell.settings.service import validate_edits
    from citewell.settings.store import Snapshot

    try:
        document, known = Document.decode(file.read_bytes()), plugins.section_types
        validate_edits(
            document, {name: value for name, value in document.sections.items() if name in known}, Snapshot(), plugins
        )
        for name in sorted(document.sections.keys() - known.keys()):
            # A section of a plugin that is absent is allowed. One that is nearly a known name is a slip.
            if hint := suggestion(name, known, cutoff=0.85):
                raise BrokenFile(document.line_of(name), f"There is no section {name}{hint}")
            click.echo(f"No installed plugin serves the section {name}, so it was not checked.", err=True)
    except BrokenFile as problem:
        raise click.ClickException(f"{file}, {problem}") from None
    finally:
        await plugins.close()


@settings.command()
@with_place
def schema(place: Place) -> None:
    """Print the JSON Schema of settings.yaml, for editors."""
    from citewell.settings.sections import file_schema

    click.echo(json.dumps(file_schema(default_plugins(place).section_types), ensure_ascii=False, indent=2))


@click.group()
def secrets() -> None:
    """Manage the master key."""


@secrets.command()
@with_place
def rotate(place: Place) -> None:
    """Encrypt the settings store under a new master key: CITEWELL_NEW_SECRET_KEY, or a generated one."""
    from citewell.cli.client import connect

    with connect(place) as client:
        client.call("POST", "/operator/rotate", json={"key": os.environ.get("CITEWELL_NEW_SECRET_KEY") or None})
    if os.environ.get("CITEWELL_SECRET_KEY"):
        click.echo("Rotated. Set CITEWELL_SECRET_KEY to the new key before the next start.")
        click.echo("With several workers or nodes, restart them all now: the others still have the old key.")
    else:
        click.echo(f"Rotated. The new key is in {place.folder.master_key}; earlier backups need the old one.")


def default_plugins(place: Place) -> "PluginManager":
    """The plugins with no settings, which need neither the store nor a server."""
    from citewell.app import SECTIONS
    from citewell.base.logs import configure_logging
    from citewell.plugins.manager import PluginManager
    from citewell.sdk.http import http_client
    from citewell.settings.store import Snapshot

    configure_logging(as_json=False, level=logging.CRITICAL)
    plugins = PluginManager(place.folder, http_client(), SECTIONS)
    plugins.adopt(Snapshot())
    return plugins


commands = [settings, secrets]
