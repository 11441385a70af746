import re
import socket
import sqlite3
from contextlib import closing

import pytest

from citewell.sdk.testing import Answer
from tests.support.server import MODEL, settings_for


@pytest.fixture
def closed_port():
    """Held, so that nothing else can come to listen there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def doctor(server, **environment):
    """What failed, by name, with its cause and remedy; and all that was printed."""
    result = server.run("doctor", env=server.environment | environment)
    failed = dict(re.findall(r"^FAIL (.{24}\S*) (.+\n +To mend: .+)", result.stdout, re.MULTILINE))
    assert (result.returncode != 0) == bool(failed), result.stderr
    assert "Traceback" not in result.stderr
    return {name.strip(): words for name, words in failed.items()}, result.stdout


def able(request):
    return Answer(calls=[("search_knowledge", {"query": "leave"})]) if request.get("tools") else "Hello"


def test_a_running_server_is_checked_in_its_own_environment(new_server, model):
    qwen = {"baseURL": model.url, "models": [{"id": "scripted"}]}
    server = new_server(settings_for(model.url, **{"llm-qwen-local": qwen}))
    model.respond = able

    failed, printed = doctor(server, CITEWELL_SECRET_KEY="not the key of the server, though long enough")

    assert not failed
    parts = ["data folder", "database", "master key", "Redis", "files", "settings file", "plugin readers"]
    assert all(f"ok   {part}" in printed for part in [*parts, "search engine", "embedder", f"model {MODEL}"])

    model.respond = lambda _: Answer(status=401)
    server.settings.write_text("chat:\n  maxRounds: many\n")
    failed, _ = doctor(server)
    assert failed.keys() == {"settings file", f"model {MODEL}"}
    assert "line 2" in failed["settings file"] and "AUTH" in failed[f"model {MODEL}"]

    server.stop()
    (server.data / "secret.key").unlink()
    failed, _ = doctor(server)
    assert failed.keys() == {"master key"} and "put back" in failed["master key"]


def test_every_store_that_would_keep_a_server_from_starting_is_named(new_server, closed_port, tmp_path):
    (tmp_path / "a file").touch()

    failed, printed = doctor(
        new_server(start=False),
        CITEWELL_DATABASE_URL=f"postgresql://citewell:hunter2@127.0.0.1:{closed_port}/citewell",
        CITEWELL_REDIS_URL=f"redis://:hunter2@127.0.0.1:{closed_port}",
        CITEWELL_FILES_URL=(tmp_path / "a file").as_uri(),
    )

    assert failed.keys() == {"database", "Redis", "files"}
    assert "CITEWELL_DATABASE_URL" in failed["database"] and "hunter2" not in printed


@pytest.mark.parametrize("table", ["settings", "users"])
def test_another_programs_database_is_named(new_server, table):
    server = new_server(start=False)
    server.data.mkdir(exist_ok=True)
    with closing(sqlite3.connect(server.data / "citewell.db")) as connection:
        connection.execute(f"CREATE TABLE {table} (id INTEGER)")

    failed, _ = doctor(server)

    assert failed.keys() == {"database"} and f"another program's table {table}" in failed["database"]


def test_an_engine_and_an_embedder_that_are_down(new_server, closed_port, tmp_path):
    settings = {
        "retrieval": {"engine": "elasticsearch", "embedder": "local"},
        "retrieval-es": {"url": f"http://127.0.0.1:{closed_port}"},
        "retrieval-local": {"model": str(tmp_path / "no model")},
    }

    failed, _ = doctor(new_server(settings, start=False), HF_HUB_OFFLINE="1")

    assert failed.keys() == {"search engine", "embedder"}
    assert "from a folder" in failed["embedder"]
