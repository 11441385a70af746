"""The manual's links lead somewhere, and its examples hold."""

import re
import textwrap
from pathlib import Path

import click
import pytest

from citewell.api.rpc import METHODS
from citewell.api.web import create_web_app
from citewell.app import SECTIONS
from citewell.cli import citewell
from citewell.plugins.manager import PluginManager
from citewell.settings.document import Document
from citewell.settings.sections import parse
from citewell.settings.store import Snapshot
from citewell.storage.folder import DataFolder

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")])
MANUAL = {page: page.read_text(encoding="utf-8") for page in PAGES}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    return {
        re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", MANUAL[page], re.M)
    }


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", MANUAL[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in MANUAL[ROOT / "README.md"]] == []


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^|`)citewell ([^`#\n]*)", MANUAL[page], re.M):
        command, words = citewell, line.split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        options = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert set(re.findall(r"--[\w-]+", line)) <= options, line


def test_every_command_call_and_method_is_documented():
    assert [name for name in citewell.commands if f"`citewell {name}" not in MANUAL[ROOT / "docs/start.md"]] == []
    assert [name for name in METHODS if f"`{name}`" not in MANUAL[ROOT / "docs/rpc.md"]] == []
    documented = re.sub(r"\{\w+\}", "{}", "".join(MANUAL.values()))
    paths = {
        re.sub(r"\{.*?\}", "{}", route.path)
        for route in create_web_app(None).routes
        if route.path.startswith("/api/v1")
    }
    assert [path for path in paths if path[len("/api/v1") :] not in documented and "/operator/" not in path] == []


def test_the_settings_examples_are_valid(tmp_path):
    plugins = PluginManager(DataFolder(tmp_path), None, SECTIONS)
    plugins.adopt(Snapshot())
    blocks = [block for text in MANUAL.values() for block in re.findall(r"```yaml\n(.*?)```", text, re.S)]
    sections = [section for block in blocks for section in Document(textwrap.dedent(block)).sections.items()]
    parsed = [parse(value, plugins.section_types[name]) for name, value in sections if name in plugins.section_types]
    assert len(parsed) > 10
