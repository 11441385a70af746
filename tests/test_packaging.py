"""The wheel holds all that a user needs, and each plugin builds on its own."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def wheel_of(folder, out):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", out, folder]
    subprocess.run(build, check=True, capture_output=True)
    return ZipFile(next(out.glob("*.whl"))).namelist()


def test_the_wheel_holds_the_web_app_and_the_bundled_plugins(tmp_path):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    # A copy, since the build replaces the web app that other tests are being served.
    shutil.copytree(
        ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".venv", ".git", ".*_cache", "node_modules", "static")
    )
    names = wheel_of(tmp_path / "copy", tmp_path)
    bundled = [
        f"citewell/_bundled/{module}/__init__.py" for module in project(ROOT)["entry-points"]["citewell"].values()
    ]
    assert {"citewell/api/static/index.html", "citewell/api/static/admin.html", *bundled} <= set(names)
    assert not [name for name in names if name.endswith(".pyc") or not name.startswith("citewell")]


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_a_plugin_builds_on_its_own(plugin, tmp_path):
    module = project(plugin)["entry-points"]["citewell"][plugin.name]
    assert f"{module}/__init__.py" in wheel_of(plugin, tmp_path)


def test_the_host_depends_on_all_that_its_bundled_plugins_do():
    def needs(folder):
        return {Requirement(line).name for line in project(folder)["dependencies"]}

    bundled = project(ROOT)["entry-points"]["citewell"]
    assert {need for name in bundled for need in needs(ROOT / "plugins" / name)} <= needs(ROOT)
