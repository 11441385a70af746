"""Writes a new plugin from the templates."""

import re
from collections.abc import Collection
from pathlib import Path
from string import Template

from citewell.base.errors import BadRequest, Conflict

TEMPLATES = Path(__file__).parent / "template"
# What is at once a package's, a tool's and a route's name.
NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_-]{0,62}[A-Za-z0-9])?")


def write_plugin(folder: Path, kind: str, names_in_use: Collection[str]) -> None:
    name = folder.name
    if not NAME.fullmatch(name):
        raise BadRequest("The folder's name is the plugin's: up to 64 ASCII letters and digits, with - or _ between")
    if name in names_in_use:
        raise Conflict(f"The name {name} is in use by Citewell itself; choose another")
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise Conflict(f"{folder} is not empty")
    module = f"citewell_{name.lower().replace('-', '_')}_plugin"
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}/__init__.py": kind,
        f"tests/test_{module}.py": f"{kind}-test",
    }
    for path, template in files.items():
        text = Template((TEMPLATES / f"{template}.txt").read_text("utf-8")).substitute(name=name, module=module)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
