"""Installs a plugin beside the host and never into it: in a folder of its own, with what the host lacks."""

import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from citewell.base.errors import BadRequest, NotFound
from citewell.plugins.loading import GROUP, Found, host_plugins, import_paths, plugins_in
from citewell.plugins.pip import InstallFailed, Pip
from citewell.plugins.shelf import Shelf
from citewell.settings.sections import suggestion

IMPORT_SECONDS = 120
# An exception is fine here: the server survives it, and reports it.
TRIAL_IMPORT = """
import importlib, os, sys
sys.path.append(sys.argv[1])
for module in sys.argv[2:]:
    try:
        importlib.import_module(module)
    except BaseException:
        pass
os._exit(77)
"""


def install(shelf: Shelf, spec: str, relative_to: Path | None = None) -> list[Found]:
    """All or nothing. Returns the plugins that `spec` holds."""
    spec = _source(spec.strip(), relative_to)
    with shelf.lock, shelf.staging() as scratch:
        pip, staged = Pip(scratch), scratch / "plugin"
        if not (report := pip.unpack([spec], staged)):
            raise InstallFailed("It does not apply to this platform")
        name = report[0]["metadata"]["name"]
        if not (plugins := plugins_in(staged)):
            raise InstallFailed(f"{name} is no Citewell plugin: it has no entry point in the group `{GROUP}`")
        installed = [plugin for folder in shelf.folders() for plugin in plugins_in(folder)]
        earlier = next((each.folder for each in installed if _same(each.distribution, name)), None)
        others = [each for each in installed if each.folder != earlier]
        for plugin in plugins:
            _check_names(plugin, others)
        if missing := _missing(pip, report[0], [str(each.folder) for each in others]):
            pip.unpack(missing, scratch / "dependencies")
            for stowaway in plugins_in(scratch / "dependencies"):
                raise InstallFailed(f"{name} depends on the plugin {stowaway.name}; plugins are installed one by one")
            shutil.copytree(scratch / "dependencies", staged, dirs_exist_ok=True)
        _try_import(plugins, staged, pip.environment)
        shelf.add(staged, earlier)
    return plugins


def uninstall(shelf: Shelf, name: str) -> list[Found]:
    """Takes a plugin's name or its package's, and returns the plugins that went. Their settings and data stay."""
    with shelf.lock:
        installed = [plugin for folder in shelf.folders() for plugin in plugins_in(folder)]
        named = [each for each in installed if each.name == name]
        named = named or [each for each in installed if _same(each.name, name) or _same(each.distribution, name)]
        if named and (folder := named[0].folder):
            shelf.remove(folder)
            return [each for each in installed if each.folder == folder]
    if any(plugin.name == name for plugin in host_plugins()):
        raise BadRequest(f"{name} is part of the host's own installation; it can be disabled, but not uninstalled")
    raise NotFound(f"No such plugin is installed{suggestion(name[:200], (each.name for each in installed))}")


def _source(spec: str, relative_to: Path | None) -> str:
    """What to hand to pip, which runs in another folder."""
    if not spec or spec.startswith("-") or not spec.isprintable():
        raise BadRequest("Expected a package's name, a wheel, a folder or a git URL")
    if "://" in spec:
        return f"git+{spec}" if spec.startswith(("http", "ssh:")) and spec.endswith(".git") else spec
    location, bracket, extras = spec.rpartition("[") if spec.endswith("]") else (spec, "", "")
    path = (relative_to or Path()) / Path(location).expanduser()
    if relative_to or path.is_absolute():
        with suppress(OSError):
            # Also without ./ in front, where pip would fetch a stranger's package of that name.
            if path.is_file() or any((path / name).is_file() for name in ("pyproject.toml", "setup.py")):
                return f"{path.resolve()}{bracket}{extras}"
    try:
        _refuse_own_names([Requirement(spec)])
    except InvalidRequirement:
        where = "" if relative_to else ", given by its full path on the server"
        raise BadRequest(f"Expected a package's name, a URL, or a wheel or project folder that exists{where}") from None
    return spec


def _check_names(plugin: Found, others: Sequence[Found]) -> None:
    """Only a bundled plugin may be replaced, and only by one of the same name."""
    for other in [*host_plugins(), *others]:
        overrides = other.source == "bundled" and other.name == plugin.name
        if not overrides and (other.name == plugin.name or other.package == plugin.package):
            claim = f"name {plugin.name}" if other.name == plugin.name else f"module {plugin.package}"
            raise InstallFailed(f"The {claim} is in use by the package {other.distribution}")
    taken = PathFinder.find_spec(plugin.package, [*import_paths()[0], *(str(other.folder) for other in others)])
    if (taken and taken.origin) or plugin.package in sys.stdlib_module_names:
        raise InstallFailed(f"The module {plugin.package} is in use, and a plugin cannot replace it")


def _missing(pip: Pip, package: Mapping[str, Any], other_folders: list[str]) -> list[str]:
    """The package's dependencies that the host lacks, at versions that agree with the host and the other plugins."""
    name, host = package["metadata"]["name"], _versions(import_paths()[0])
    wanted = []
    for need in _requirements(package):
        extras = package.get("requested_extras") or [""]
        if need.marker and not any(need.marker.evaluate({"extra": extra}) for extra in extras):
            continue
        need.marker = None
        have = host.get(canonicalize_name(need.name))
        if have and (need.url or not need.specifier.contains(have, prereleases=True)):
            asked = "its own copy" if need.url else need.specifier
            raise InstallFailed(f"{name} needs {need.name} ({asked}), but cannot replace the host's {have}")
        if not have or (need.extras and not _is_own_name(need.name)):
            wanted.append(need)
    if not wanted:
        return []
    _refuse_own_names(wanted)
    report = pip.resolve([str(need) for need in wanted], _versions(other_folders) | host)
    declared = [*(need for item in report for need in _requirements(item)), *wanted]
    urls = {canonicalize_name(need.name): need.url for need in declared if need.url}
    missing = []
    for item in report:
        dependency, version = canonicalize_name(item["metadata"]["name"]), item["metadata"]["version"]
        if dependency in host:
            raise InstallFailed(f"{name} needs another copy of {dependency}, but cannot replace the host's")
        missing.append(f"{dependency} @ {urls[dependency]}" if item["is_direct"] else f"{dependency}==={version}")
    _refuse_own_names(map(Requirement, missing))
    return missing


def _try_import(plugins: Sequence[Found], folder: Path, environment: Mapping[str, str]) -> None:
    """In another process, since a crash or a hang on import would take the server down, at every start."""
    command = [sys.executable, "-P", "-c", TRIAL_IMPORT, str(folder), *(plugin.module for plugin in plugins)]
    silent = subprocess.DEVNULL
    try:
        status = subprocess.call(
            command, env=environment, stdin=silent, stdout=silent, stderr=silent, timeout=IMPORT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InstallFailed(f"Importing it did not finish within {IMPORT_SECONDS} s") from None
    if status != 77:
        raise InstallFailed(f"Importing it ends the process, with status {status}")


def _refuse_own_names(requirements: Iterable[Requirement]) -> None:
    for need in requirements:
        if _is_own_name(need.name) and not need.url:
            raise InstallFailed(
                f"{need.name} is never fetched from a package index, where it would be a stranger's: "
                "give its folder, wheel or git URL"
            )


def _is_own_name(name: str) -> bool:
    return name.lower().startswith("citewell")


def _requirements(package: Mapping[str, Any]) -> list[Requirement]:
    return [Requirement(line) for line in package["metadata"].get("requires_dist", ())]


def _versions(path: list[str]) -> dict[str, str]:
    found = [(each.name, each.version) for each in metadata.distributions(path=path)]
    return {canonicalize_name(name): version for name, version in reversed(found) if name}


def _same(one: str, other: str) -> bool:
    return canonicalize_name(one) == canonicalize_name(other)
