"""`citewell backup` and `citewell restore`, from the embedded set-up to the scaled one and back."""

import io
import json
import threading
import zipfile

import pytest
from PIL import Image

from citewell.sdk.testing import Answer
from tests.support.server import Account, Server, eventually, settings_for
from tests.support.services import scaled

KEY = {"CITEWELL_SECRET_KEY": "a master key that every node of the test shares"}
SEARCH = Answer(calls=[("search_knowledge", {"query": "年假"})])


@pytest.fixture(scope="module")
def source(tmp_path_factory, shared_model):
    """A running server, its user, and a backup that was made in the middle of an answer."""
    shared_model.reset()
    server = Server(tmp_path_factory.mktemp("source"), settings_for(shared_model.url), environment=KEY)
    try:
        server.admin.call("POST", "/org-tags", {"id": "hr"})
        server.admin.rpc("credentials.set", ref="SOME_KEY", value="hunter2")
        user = server.new_user("hr")
        user.document = user.upload("假期.md", "年假 is ten days 😀", visibility="org", orgTag="hr")["id"]
        Image.new("RGB", (8, 8)).save(image := io.BytesIO(), "PNG")
        attachment = user.call("POST", "/attachments", files={"file": ("dot.png", image.getvalue())})["id"]
        shared_model.queue(SEARCH, "Ten days [1].", Answer("half of it", wait_midway=(release := threading.Event())))
        done = user.ask("How long?", attachments=[attachment])
        user.call("POST", f"/generations/{done['generationId']}/feedback", {"rating": "up"})
        started = (tab := user.tab()).start("And then?")
        eventually(lambda: tab.until("delta") and user.history()[-1]["generationId"] == started["generationId"])
        said = server.cli("backup", file := server.folder / "backup.zip")
        release.set()
        assert tab.until("done")["status"] == "completed" and "master key is not in it" in said
        yield server, user, file
    finally:
        server.close()


def assert_restored(server, original, model):
    user = Account(server, original.username, original.token)
    first, second = user.history()[:2]
    assert first == original.history()[0] and first["citations"]["1"]["fileName"] == "假期.md"
    assert (second["question"], second["status"]) == ("And then?", "interrupted")
    assert user.found("年假") == ["假期.md"] and server.new_user().found("年假") == []
    assert user.request("GET", f"/documents/{original.document}/content").text == "年假 is ten days 😀"
    assert user.ask("More?", conversationId=first["conversationId"])["status"] == "completed"
    assert "data:image/" in json.dumps(model.requests[-1].body)
    assert user.upload("new.md", "something new")["status"] == "ready"
    user.call("POST", f"/generations/{second['generationId']}/feedback", {"rating": "down"})


def rewritten(file, target, change):
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(target, "w") as new:
        for name, content in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, content)
    return target


def test_it_holds_no_secret_in_the_clear(source):
    with zipfile.ZipFile(file := source[2]) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"hunter2" not in content and KEY["CITEWELL_SECRET_KEY"].encode() not in content
    assert file.stat().st_mode & 0o077 == 0


def test_from_sqlite_to_postgres_to_mariadb(source, new_server, model, postgres, mariadb, own_redis, tmp_path):
    _, user, file = source
    for database in (postgres, mariadb):
        variables = scaled(database, own_redis, tmp_path / str(database.port))
        server = new_server("", environment=variables, start=False)
        server.cli("restore", file)
        server.cli("backup", file := server.folder / "again.zip")
        server.start()
        assert_restored(server, user, model)
        assert "Traceback" not in server.output


@pytest.mark.parametrize("kind", ["embedded", "scaled"])
def test_running_servers_take_up_a_restore(kind, source, new_server, model, request):
    variables = request.getfixturevalue("shared") if kind == "scaled" else KEY
    servers = [new_server(environment=variables) for _ in range(1 + (kind == "scaled"))]
    earlier = servers[0].admin
    earlier.upload("earlier.md", "年假 used to be five days", visibility="public")
    refused = servers[0].run("restore", source[2])
    assert refused.returncode == 1 and "--replace" in refused.stderr and earlier.found("年假") == ["earlier.md"]

    servers[0].cli("restore", source[2], "--replace")
    assert earlier.request("GET", "/me").status_code == 401
    assert source[1].username in servers[0].cli("users", "list")
    servers[-1]._admin = None
    assert_restored(servers[-1], source[1], model)
    assert not any(b"five days" in path.read_bytes() for path in servers[0].folder.parent.glob("**/documents/*"))
    assert all("Traceback" not in server.output for server in servers)


def test_a_bad_backup_changes_nothing(source, tmp_path):
    server, user, file = source
    history, turns, documents = user.history(), "tables/turns.jsonl", "tables/documents.jsonl"
    (cut := tmp_path / "cut").write_bytes(file.read_bytes()[:-100])

    def escaping(members):
        key = json.loads(members[documents])["file_key"].encode()
        return members | {documents: members[documents].replace(key, b"../escaped"), "files/../escaped": b"x"}

    changes = {
        "no name of a stored file": escaping,
        "turns is incomplete": lambda members: members | {turns: b""},
        "no item named": lambda members: {name: each for name, each in members.items() if "attachments/" not in name},
    }
    bad = {cause: rewritten(file, tmp_path / cause, change) for cause, change in changes.items()}
    for cause, path in (bad | {"not a Citewell backup": cut}).items():
        result = server.run("restore", path, "--replace")
        assert result.returncode == 1 and cause in result.stderr.replace(str(path), "")
    result = server.run("restore", file, env=server.environment | {"CITEWELL_SECRET_KEY": "another key " * 3})
    assert result.returncode == 1 and "master key" in result.stderr
    assert user.history() == history and not list(server.folder.rglob("escaped"))


def test_a_backup_overwrites_only_a_backup(source):
    server = source[0]
    assert "is no backup" in server.run("backup", server.data / "citewell.db").stderr


def test_a_shell_without_the_servers_stores_is_refused(source, new_server, tmp_path):
    server = new_server(environment=KEY | {"CITEWELL_FILES_URL": (tmp_path / "elsewhere").as_uri()})
    shell = server.environment | {"CITEWELL_FILES_URL": ""}
    for words in (["backup", tmp_path / "partial.zip"], ["restore", source[2], "--replace"]):
        result = server.run(*words, env=shell)
        assert result.returncode == 1 and "Set CITEWELL_FILES_URL" in result.stderr
    assert not (tmp_path / "partial.zip").exists()
