"""`citewell plugins`. Installing happens here, with this command's folder and environment, not in the server."""

from pathlib import Path
from typing import Any

import click

from citewell.cli.options import Place, printable, with_place
from citewell.cli.settings import default_plugins


@click.group()
def plugins() -> None:
    """List, install and write plugins."""


@plugins.command("list")
@with_place
def list_plugins(place: Place) -> None:
    """List the plugins, with their state."""
    from citewell.cli.client import connect

    with connect(place) as client:
        for plugin in client.rpc("plugins.list")["plugins"]:
            columns = f"{plugin['name']:20} {plugin['version']:10} {plugin['source']:12} {plugin['state']:9}"
            click.echo(printable(f"{columns} {_trouble(plugin) or plugin['description']}".rstrip()))


@plugins.command()
@click.argument("spec")
@with_place
def install(place: Place, spec: str) -> None:
    """Install or upgrade a plugin from a package's name, a wheel, a folder or a git URL."""
    from citewell.plugins import installing
    from citewell.plugins.shelf import Shelf

    names = [plugin.name for plugin in installing.install(Shelf(place.folder.installed_plugins), spec, Path.cwd())]
    for plugin in _take_up(place) or default_plugins(place).states():
        if plugin["name"] in names:
            click.echo(printable(f"Installed {plugin['name']} {plugin['version']}."))
            if plugin["state"] != "active" or plugin["restartNeeded"]:
                click.echo(printable(f"State: {plugin['state']}. {_trouble(plugin)}".rstrip()), err=True)


@plugins.command()
@click.argument("name")
@with_place
def uninstall(place: Place, name: str) -> None:
    """Remove a plugin. Its settings and its data stay."""
    from citewell.plugins import installing
    from citewell.plugins.shelf import Shelf

    removed = installing.uninstall(Shelf(place.folder.installed_plugins), name)
    _take_up(place)
    click.echo(printable(f"Uninstalled {', '.join(plugin.name for plugin in removed)}."))


@plugins.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--kind", type=click.Choice(["tool", "llm"]), default="tool", show_default=True)
@with_place
def new(place: Place, folder: Path, kind: str) -> None:
    """Write a working, tested plugin that is named like DIR's last part."""
    from citewell.plugins.scaffold import write_plugin

    write_plugin(folder, kind, default_plugins(place).current.built_in_names)
    click.echo(f"Wrote the plugin {folder.name}. Test it with pytest, then run: citewell plugins install {folder}")


def _take_up(place: Place) -> Any:
    """Has a running server load the change, and returns its plugins. None where no server runs."""
    from citewell.cli.client import Client, lock_or_find_server
    from citewell.plugins.shelf import Shelf

    if address := lock_or_find_server(place):
        return Client(address).rpc("plugins.list")["plugins"]
    try:
        Shelf(place.folder.installed_plugins).sweep()
    finally:
        place.folder.unlock()
    return None


def _trouble(plugin: dict[str, Any]) -> str:
    restart = "Restart the server to load the new versions of its dependencies." if plugin["restartNeeded"] else None
    return " ".join(" ".join(filter(None, [restart, plugin["error"]])).split())


commands = [plugins]
