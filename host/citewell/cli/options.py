"""The two options that every command takes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from citewell.storage.folder import DataFolder


@dataclass(frozen=True)
class Place:
    folder: "DataFolder"
    settings_file: Path


def with_place(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command a `Place` as its first argument."""

    @click.option(
        "--data-dir", type=click.Path(file_okay=False, path_type=Path), help="[default: your user data folder]"
    )
    @click.option("--settings", type=click.Path(dir_okay=False, path_type=Path), help="[default: the one last served]")
    @functools.wraps(command)
    def run(data_dir: Path | None, settings: Path | None, **arguments: Any) -> None:
        from platformdirs import user_data_path

        from citewell.storage.folder import DataFolder

        folder = DataFolder(data_dir or user_data_path("citewell", appauthor=False))
        command(Place(folder, settings.absolute() if settings else folder.settings_file()), **arguments)

    return run


def printable(text: str) -> str:
    """Documents and models must not steer the terminal."""
    return "".join(char for char in text if char in "\n\t" or not (char < " " or "\x7f" <= char <= "\x9f"))
