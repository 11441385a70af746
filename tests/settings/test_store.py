"""The store is sealed, and only its own master key opens it."""

import sqlite3
import stat
from contextlib import closing

import pytest

from citewell.base.errors import BadRequest, CannotStart
from citewell.settings.cipher import MasterKey
from citewell.settings.store import Snapshot, Store
from citewell.storage.database import Database, database_url
from citewell.storage.migrations import migrate

KEY, NEXT_KEY, SECRET = "k" * 32, "n" * 32, "sk-kept-under-lock"


def sealed_rows(server):
    with closing(sqlite3.connect(server.data / "citewell.db")) as database:
        return {row[0] for row in database.execute("select sealed from settings where sealed is not null")}


def use_secret(server):
    server.admin.rpc("credentials.set", ref="QWEN_KEY", value=f" {SECRET}\n")
    value = server.admin.section("llm-qwen-local")["value"] | {"apiKeyEnv": "QWEN_KEY"}
    server.admin.rpc("settings.replace", namespace="llm-qwen-local", value=value)


def key_sent(server, model):
    assert server.admin.ask("hello")["status"] == "completed"
    return model.requests[-1].headers["authorization"].removeprefix("Bearer ")


def refusal_to_start(server, **environment):
    result = server.run("serve", "--port", "0", env=server.environment | environment)
    assert result.returncode and len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_a_key_file_seals_everything_and_rotates_and_its_loss_resets_nothing(new_server, model):
    server = new_server()
    use_secret(server)
    key_file = server.data / "secret.key"
    old_key, old_rows = key_file.read_text(), sealed_rows(server)
    server.cli("secrets", "rotate")
    new_key, rows = key_file.read_text(), sealed_rows(server)
    assert old_key not in new_key and stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert len(rows) == len(old_rows) and not rows & old_rows
    assert server.admin.rpc("settings.history", namespace="llm-qwen-local")["items"][-1]["revision"] == 1
    server.stop()
    stored = b"".join(path.read_bytes() for path in server.data.rglob("*") if path.is_file())
    assert SECRET.encode() not in stored and model.url.encode() not in stored

    key_file.unlink()
    assert "master key is missing" in refusal_to_start(server)
    assert not key_file.exists()
    key_file.write_text(old_key)
    assert "does not open" in refusal_to_start(server)
    assert sealed_rows(server) == rows

    key_file.write_text(new_key)
    server.start()
    assert key_sent(server, model) == SECRET
    assert SECRET not in server.output and new_key.strip() not in server.output


def test_a_key_from_the_environment_rotates_without_a_server(new_server, model):
    server = new_server(environment={"CITEWELL_SECRET_KEY": KEY})
    use_secret(server)
    assert "CITEWELL_NEW_SECRET_KEY" in server.run("secrets", "rotate").stderr
    server.stop()
    assert "at least 32" in refusal_to_start(server, CITEWELL_SECRET_KEY="short")
    server.cli("secrets", "rotate", env=server.environment | {"CITEWELL_NEW_SECRET_KEY": NEXT_KEY})
    assert "does not open" in refusal_to_start(server)
    server.environment["CITEWELL_SECRET_KEY"] = NEXT_KEY
    server.start()
    assert key_sent(server, model) == SECRET
    assert not (server.data / "secret.key").exists()


@pytest.fixture
async def open_store(tmp_path):
    database = Database(database_url(None, tmp_path / "citewell.db"))
    await migrate(database)
    yield lambda key=None: Store.open(database, MasterKey(key, tmp_path / "secret.key"))
    await database.close()


async def test_another_process_of_the_folder_follows_a_rotated_key_file(open_store):
    one, other = await open_store(), await open_store()
    await one.rotate(None)
    await other.write(Snapshot(), {"chat": {"maxRounds": 1}}, "someone")
    assert (await (await open_store()).read(Snapshot())).values["chat"] == {"maxRounds": 1}


async def test_a_node_with_the_old_key_can_spoil_nothing(open_store):
    one, other = await open_store(KEY), await open_store(KEY)
    await one.rotate(NEXT_KEY)
    with pytest.raises(CannotStart, match="does not open"):
        await other.write(Snapshot(), {"chat": {}}, "someone")
    assert "chat" not in (await one.read(Snapshot())).values


@pytest.mark.parametrize("key", ["short", f"{NEXT_KEY}\nmore", f"{NEXT_KEY} "])
async def test_a_new_key_that_could_not_be_read_back_is_refused(open_store, key):
    with pytest.raises((BadRequest, CannotStart), match="master key must"):
        await (await open_store()).rotate(key)
    assert (await (await open_store()).read(Snapshot())).values
