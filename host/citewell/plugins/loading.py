"""Where plugins are found, and how they are imported."""

import importlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Literal

from citewell.plugins.shelf import Shelf

GROUP = "citewell"
BUNDLED = Path(__file__).parents[1] / "_bundled"


@dataclass(frozen=True)
class Found:
    name: str
    module: str
    distribution: str
    version: str
    source: Literal["bundled", "environment", "installed"]
    folder: Path | None = None
    """An installed plugin's own folder, which is new with every install."""

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


class Loader:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._folders: list[Path] = []
        self._removed: list[Path] = []

    def has_changed(self) -> bool:
        return self._shelf.folders() != self._folders

    def find(self) -> dict[str, Found]:
        """Every plugin by name, bundled ones first. One installed on its own takes the bundled copy's place."""
        folders = self._shelf.folders()
        self._removed += [folder for folder in self._folders if folder not in folders]
        self._folders = folders
        host, bundled = import_paths()
        # The host's dependencies come first, so that no plugin can replace them. What was removed stays within
        # reach of the generations that still run it.
        sys.path[:] = [*host, *map(str, reversed(folders)), *bundled, *map(str, reversed(self._removed))]
        importlib.invalidate_caches()
        found = [*host_plugins(), *(plugin for folder in folders for plugin in plugins_in(folder))]
        return {plugin.name: plugin for plugin in found}

    def load(self, plugin: Found) -> ModuleType:
        own = metadata.distributions(name=plugin.distribution, path=[str(plugin.folder)]) if plugin.folder else ()
        for package in {plugin.package, *_packages(own)}:
            if _imported_elsewhere(package):
                # Running generations keep the modules that they hold.
                for name in [name for name in list(sys.modules) if name.partition(".")[0] == package]:
                    del sys.modules[name]
        return importlib.import_module(plugin.module)

    def needs_restart(self, plugin: Found) -> bool:
        """Whether this process has imported another version of a dependency. Libraries cannot be loaded twice."""
        for dependency in metadata.distributions(path=[str(plugin.folder)] if plugin.folder else []):
            if dependency.name == plugin.distribution:
                continue
            origins = [origin for package in _packages([dependency]) if (origin := _imported_elsewhere(package))]
            homes = [str(home) for home in self._removed if any(origin.is_relative_to(home) for origin in origins)]
            if any(
                old.version != dependency.version for old in metadata.distributions(name=dependency.name, path=homes)
            ):
                return True
        return False


@cache
def import_paths() -> tuple[list[str], list[str]]:
    """The host's own import path, and the folders that an installed plugin goes before."""
    bundled = [point.module for point in metadata.distribution("citewell").entry_points.select(group=GROUP)]

    def gives_way(entry: Path) -> bool:
        # A checkout has its bundled plugins on the path, and `python -m` adds the working directory.
        loose = entry.resolve() == Path.cwd() or any((entry / module).is_dir() for module in bundled)
        return loose and not any(entry.glob("*.dist-info"))

    last = [entry for entry in sys.path if gives_way(Path(entry))]
    return [entry for entry in sys.path if entry not in last], list(dict.fromkeys([*last, str(BUNDLED)]))


def host_plugins() -> list[Found]:
    return sorted(_plugins_on(import_paths()[0], None), key=lambda plugin: plugin.source != "bundled")


def plugins_in(folder: Path) -> list[Found]:
    return _plugins_on([str(folder)], folder)


def _plugins_on(path: list[str], folder: Path | None) -> list[Found]:
    return [
        Found(
            point.name,
            point.value.partition(":")[0].strip(),
            distribution.name,
            distribution.version,
            "installed" if folder else "bundled" if distribution.name == "citewell" else "environment",
            folder,
        )
        for distribution in metadata.distributions(path=path)
        for point in distribution.entry_points.select(group=GROUP)
    ]


def _packages(distributions: Iterable[metadata.Distribution]) -> set[str]:
    """The names that they put at the top of the import path."""
    names = {file.parts[0].partition(".")[0] for distribution in distributions for file in distribution.files or ()}
    return {name for name in names if name.isidentifier() and name not in sys.stdlib_module_names}


def _imported_elsewhere(package: str) -> Path | None:
    """The file that a package was imported from, if the import path now leads to another."""
    loaded, latest = getattr(sys.modules.get(package), "__file__", None), PathFinder.find_spec(package)
    return Path(loaded) if loaded and latest and latest.origin not in (None, loaded) else None
