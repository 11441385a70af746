"""Installing with the real pip, from an index on this machine."""

import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from citewell.plugins.installing import install, uninstall
from citewell.plugins.loading import plugins_in
from citewell.plugins.shelf import Shelf
from citewell.sdk import CitewellError
from tests.plugins.packages import wheel

BACKEND = """
import glob, shutil
def build_wheel(folder, *args, **options):
    (name,) = glob.glob("*.whl")
    shutil.copy(name, folder)
    return name
"""


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    def publish(name, *arguments, **options):
        (folder := tmp_path / "index" / name).mkdir(parents=True, exist_ok=True)
        return wheel(folder, name, *arguments, **options)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "index")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{address}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield SimpleNamespace(publish=publish, asked=asked, address=address)
        server.shutdown()


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "plugins")


def contents(shelf):
    return [sorted(path.stem for path in folder.glob("*.dist-info")) for folder in shelf.folders()]


def refusal(shelf, spec, tmp_path):
    before = set(tmp_path.glob("plugins/**/*"))
    with pytest.raises(CitewellError) as caught:
        install(shelf, str(spec), tmp_path)
    assert set(tmp_path.glob("plugins/**/*")) == before
    return caught.value.message


def test_a_name_brings_only_what_the_host_lacks(shelf, index):
    index.publish("leaf", plugin=False)
    index.publish("httpx", version="999", plugin=False)
    index.publish("branch", plugin=False, requires=["leaf", "httpx"])
    needs = ["citewell", "msgspec", "branch; extra == 'more'", "never; python_version < '3'"]
    index.publish("weather", requires=needs)
    assert [plugin.name for plugin in install(shelf, "weather[more]")] == ["weather"]
    assert contents(shelf) == [["branch-1", "leaf-1", "weather-1"]]
    assert not [path for path in index.asked if "citewell" in path]

    # A second plugin gets the same version, in a copy of its own.
    index.publish("leaf", version="2", plugin=False)
    install(shelf, str(index.publish("tides", requires=["leaf"])))
    uninstall(shelf, "Weather")
    shelf.sweep()
    assert contents(shelf) == [["leaf-1", "tides-1"]]
    with pytest.raises(CitewellError, match="did you mean tides"):
        uninstall(shelf, "tide")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_a_git_url_and_a_folder_named_without_a_dot(shelf, tmp_path, index):
    (project := tmp_path / "weather").mkdir()
    wheel(project, "weather")
    (project / "backend.py").write_text(BACKEND)
    (project / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    for words in ("init", "add .", "-c user.name=t -c user.email=t@example.org commit -m first"):
        subprocess.run(["git", *words.split()], cwd=project, check=True, capture_output=True)
    install(shelf, f"git+{project.as_uri()}")
    next(project.glob("*.whl")).unlink()
    wheel(project, "weather", version="2")
    install(shelf, "weather", tmp_path)
    assert [plugin.version for folder in shelf.folders() for plugin in plugins_in(folder)] == ["2"]
    assert not index.asked


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"plugin": False}, "no Citewell plugin"),
        ({"requires": ["httpx<0.1"]}, "cannot replace the host's"),
        ({"requires": ["needs-old-httpx"]}, "httpx"),
        ({"requires": ["citewell>=999"]}, "cannot replace the host's"),
        ({"requires": ["Citewell_extras"]}, "never fetched"),
        ({"module": "httpx"}, "module httpx is in use"),
        ({"module": "citewell_tools"}, "module citewell_tools is in use"),
        ({"source": "import os; os._exit(0)"}, "ends the process"),
    ],
    ids=str,
)
def test_a_refused_package_leaves_nothing_behind(shelf, tmp_path, index, options, words):
    index.publish("httpx", version="0.0.1", plugin=False)
    index.publish("needs-old-httpx", plugin=False, requires=["httpx<0.1"])
    assert words in refusal(shelf, wheel(tmp_path, "weather", **options), tmp_path)
    assert not [path for path in index.asked if "citewell" in path]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("--target=elsewhere", "Expected a package"),
        ("-r needs.txt", "Expected a package"),
        ("weather --pre", "Expected a package"),
        ("", "Expected a package"),
        ("./missing", "that exists"),
        ("citewell", "never fetched"),
        (" Citewell_OCR[x]>=0.1", "never fetched"),
    ],
)
def test_some_specs_never_reach_pip(shelf, tmp_path, index, spec, words):
    assert words in refusal(shelf, spec, tmp_path) and not index.asked


def test_a_build_that_fails_gives_its_cause_without_a_traceback(shelf, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[oops")
    message = refusal(shelf, ".", tmp_path)
    assert "Expected ']'" in message and "File " not in message


def test_credentials_in_a_url_reach_no_message_and_no_file(shelf, tmp_path, index):
    site, token = f"http://me:hunter%402@{index.address}", "?token=t0ps3cret"
    messages = refusal(shelf, f"{site}/gone-1-py3-none-any.whl{token}", tmp_path)
    messages += refusal(shelf, f"http://t0ps3cret@{index.address}/gone.git", tmp_path)
    assert "404" in messages and "git clone" in messages
    install(shelf, f"{site}/weather/{index.publish('weather').name}{token}")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("plugins/**/*") if path.is_file())
    for secret in ("hunter", "t0ps3cret"):
        assert secret not in messages and secret.encode() not in stored
    assert "name weather is in use" in refusal(shelf, wheel(tmp_path, "other", plugin="weather"), tmp_path)
