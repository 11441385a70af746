"""`citewell serve`."""

from pathlib import Path

import click

from citewell.cli.options import Place, with_place


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8420, show_default=True, type=click.IntRange(0, 65535))
@click.option("--workers", default=1, type=click.IntRange(1), help="Processes. More than one needs Redis.")
@click.option(
    "--docs",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder to keep indexed as public documents.",
)
@with_place
def serve(place: Place, host: str, port: int, workers: int, docs: Path | None) -> None:
    """Run the server."""
    from citewell.base.environment import Environment
    from citewell.cli.client import lock_or_find_server
    from citewell.cli.hosting import host_publicly

    if workers > 1 and not Environment.read().redis_url:
        raise click.ClickException("Several workers share their live state in Redis: set CITEWELL_REDIS_URL")
    if address := lock_or_find_server(place):
        raise click.ClickException(f"A server is already running on {place.folder.path}, at {address.url}")
    try:
        host_publicly(place, host, port, docs, workers)
    finally:
        place.folder.unlock()


commands = [serve]
