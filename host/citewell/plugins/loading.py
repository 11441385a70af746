"""Where plugins are found, and how they are imported."""

import importlib
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Literal

GROUP = "citewell"
BUNDLED = Path(__file__).parents[1] / "_bundled"


@dataclass(frozen=True)
class Found:
    name: str
    module: str
    version: str
    source: Literal["bundled", "environment", "installed"]
    folder: Path | None = None
    """An installed plugin's own folder, which is new with every install."""


class Loader:
    def __init__(self, installed: Path) -> None:
        self._installed = installed
        self._own_path = [entry for entry in sys.path if entry != str(BUNDLED)]
        self._imported: dict[str, Found] = {}

    def find(self) -> dict[str, Found]:
        """Every plugin by name, bundled ones first. One installed on its own takes the bundled copy's place."""
        importlib.invalidate_caches()
        folders = sorted(path for path in self._installed.glob("[!.]*") if path.is_dir())
        # The host's own dependencies come first, so that no plugin can replace them.
        sys.path[:] = [*self._own_path, *map(str, folders), str(BUNDLED)]
        found = sorted(_plugins_in(self._own_path, None), key=lambda plugin: plugin.source != "bundled")
        found += [plugin for folder in folders for plugin in _plugins_in([str(folder)], folder)]
        return {plugin.name: plugin for plugin in found}

    def load(self, plugin: Found) -> ModuleType:
        package = plugin.module.partition(".")[0]
        if (earlier := self._imported.get(package)) and (earlier.folder, earlier.version) != (
            plugin.folder,
            plugin.version,
        ):
            # Running generations keep the modules that they hold.
            for name in [name for name in sys.modules if name.partition(".")[0] == package]:
                del sys.modules[name]
        self._imported[package] = plugin
        return importlib.import_module(plugin.module)


def _plugins_in(path: list[str], folder: Path | None) -> list[Found]:
    return [
        Found(
            point.name,
            point.module,
            distribution.version,
            "installed" if folder else "bundled" if distribution.name == "citewell" else "environment",
            folder,
        )
        for distribution in metadata.distributions(path=path)
        for point in distribution.entry_points.select(group=GROUP)
    ]
