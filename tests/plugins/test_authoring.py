"""What authors start from: `plugins new` and the tutorial. Building them fetches flit_core through pip."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from citewell.plugins.scaffold import write_plugin
from citewell.sdk import CitewellError, testing
from citewell.sdk.hooks import Hooks
from tests.plugins.packages import result_of, states

MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text("utf-8")


def passes_its_own_tests(folder):
    result = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_new_tool_passes_its_tests_and_installs_from_the_commands_folder(host, model, tmp_path):
    host.cli("plugins", "new", "work/My-Weather", "--kind", "tool", cwd=tmp_path)
    passes_its_own_tests(tmp_path / "work/My-Weather")
    assert "Installed My-Weather" in host.cli("plugins", "install", "./work/My-Weather", cwd=tmp_path)
    assert result_of(host, model, "My-Weather").startswith("Hello, admin!")
    assert re.search(r"My-Weather +0.1.0 +installed +active", host.cli("plugins", "list"))
    host.cli("plugins", "uninstall", "My-Weather")
    assert "My-Weather" not in states(host)


def test_a_new_route_passes_its_tests_installs_without_a_server_and_answers(new_server, model):
    section = {"baseURL": model.url, "models": [{"id": "m"}], "seed": 7}
    server = new_server({"retrieval": {"embedder": "none"}, "chat": {"model": "4U/m"}, "4U": section}, start=False)
    write_plugin(server.folder / "4U", "llm", ())
    passes_its_own_tests(server.folder / "4U")
    server.cli("plugins", "install", "4U")
    assert not (server.data / "secret.key").exists()
    server.start()
    assert server.admin.ask("hello")["model"] == "4U/m" and model.requests[-1].body["seed"] == 7


@pytest.mark.parametrize(("name", "words"), [("天气", "ASCII"), ("a.b", "ASCII"), ("chat", "in use"), ("old", "empty")])
def test_new_refuses_what_could_not_work_and_overwrites_nothing(tmp_path, name, words):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/README.md").write_text("mine")
    with pytest.raises(CitewellError, match=words):
        write_plugin(tmp_path / name, "tool", {"chat"})
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]


def test_the_tutorial_works_and_is_under_30_lines(host, model, tmp_path):
    tutorial = MANUAL.partition("## Tutorial")[2].partition("\n## ")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", tutorial, re.S))
    assert sum(len(blocks[kind].splitlines()) for kind in ("toml", "python")) < 30
    (tmp_path / "pyproject.toml").write_text(blocks["toml"])
    (tmp_path / "leave_days.py").write_text(blocks["python"])
    program, *words = blocks["sh"].split()
    assert program == "citewell" and "Installed" in host.cli(*words, cwd=tmp_path)
    assert result_of(host, model, "leave_days", years=3) == "13 days"
    with host.settings.open("a") as file:
        file.write(blocks["yaml"])
    host.admin.rpc("credentials.unset", ref="ANY")  # Every commit reads the file first.
    assert result_of(host, model, "leave_days", years=3) == "18 days"


@pytest.mark.parametrize("name", [name for name in vars(Hooks) if not name.startswith("_")])
def test_every_hook_is_documented(name):
    assert getattr(Hooks, name).__doc__ and f"\n### `{name}(" in MANUAL


def test_the_whole_test_kit_is_documented():
    assert [name for name in testing.__all__ if not re.search(rf"`{name}\b", MANUAL)] == []
