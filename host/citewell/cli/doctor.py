"""`citewell doctor`."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from citewell.cli.options import Place, printable, with_place


@click.command()
@with_place
def doctor(place: Place) -> None:
    """Check everything that Citewell depends on, and say how to mend what fails."""
    failed = 0
    for finding in _findings(place):
        mark = click.style("ok  ", "green") if finding["ok"] else click.style("FAIL", "red")
        click.echo(f"{mark} {printable(finding['name']):24} {printable(finding['detail'])}")
        if not finding["ok"]:
            click.echo(f"{'':29} To mend: {finding['remedy']}")
            failed += 1
    if failed:
        sys.exit(f"Error: {failed} of the checks failed")


def _findings(place: Place) -> Iterator[dict[str, Any]]:
    from citewell.cli.client import Client, connect, lock_or_find_server

    address = None
    # A folder that cannot be written is one of the findings.
    with suppress(OSError):
        if not (address := lock_or_find_server(place)):
            place.folder.unlock()
    if address:
        # The server's own environment counts, not this shell's.
        yield from Client(address).call("POST", "/operator/check-stores")
    else:
        yield from (stores := _check_stores(place))
        if not all(finding["ok"] for finding in stores):
            click.echo("The settings, plugins, search and models are checked once these are mended.")
            return
    with connect(place) as client:
        yield from client.call("POST", "/operator/check-parts")


def _check_stores(place: Place) -> Any:
    import asyncio

    import msgspec

    from citewell.api.checkup import check_stores
    from citewell.base.environment import Environment

    return msgspec.to_builtins(asyncio.run(check_stores(Environment.read(), place.folder)))


commands = [doctor]
