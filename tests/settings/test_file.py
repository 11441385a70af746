"""settings.yaml as an editor of a running server."""

import asyncio
import json
from contextlib import AsyncExitStack

import pytest

from citewell.accounts.limits import LimitSettings
from citewell.plugins.manager import PluginManager
from citewell.settings.cipher import MasterKey
from citewell.settings.document import Document
from citewell.settings.mirror import Mirror
from citewell.settings.service import Settings
from citewell.settings.store import Snapshot, Store
from citewell.storage.database import Database, database_url
from citewell.storage.folder import DataFolder
from citewell.storage.live import LocalState
from citewell.storage.migrations import migrate
from tests.support.server import Server, eventually

TEXT = """\
# Our settings.
retrieval:
  embedder: none # keywords are enough

limits:
  # Generous, for the pilot.
  messagesPerDay: 500
  messagesPerMinute: 50

absent-plugin:
  anything: [1, 2]
"""
LIMITS = {"messagesPerDay": 500, "messagesPerMinute": 50}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("file"), TEXT)
    yield server
    server.close()


@pytest.fixture
def server(running):
    running.settings.unlink(missing_ok=True)
    running.settings.write_text(TEXT)
    running.admin.rpc("settings.replace", namespace="limits", value=LIMITS)
    yield running
    assert "Traceback" not in running.output


def limits(server):
    return server.admin.section("limits")["value"]


def problem(server):
    return server.admin.rpc("settings.describe")["file"]["problem"]


def save(server, **changes):
    server.admin.rpc("settings.replace", namespace="limits", value=LIMITS | changes)


def test_an_edit_is_live_also_from_an_editor_that_replaces_the_file(server):
    tab, draft = server.admin.tab(), server.folder / "draft"
    draft.write_text(edited := TEXT.replace("500", "400"))
    draft.replace(server.settings)
    assert tab.until("settings/document-updated")["namespace"] == "limits"
    latest = server.admin.rpc("settings.history")["items"][0]
    assert (latest["author"], latest["value"]) == ("settings.yaml", LIMITS | {"messagesPerDay": 400})
    assert server.settings.read_text() == edited


def test_a_save_keeps_comments_order_and_mode_and_adds_no_defaults(server):
    server.settings.chmod(0o640)
    server.admin.rpc("settings.replace", namespace="limits", value={"messagesPerMinute": None, "messagesPerDay": 7})
    server.admin.rpc("settings.replace", namespace="chat", value={"maxRounds": 2})
    assert server.settings.read_text() == TEXT.replace("500", "7").replace("50", "null") + "\nchat:\n  maxRounds: 2\n"
    assert server.settings.stat().st_mode & 0o777 == 0o640


def test_a_link_stays_a_link(server):
    server.settings.rename(target := server.folder / "real.yaml")
    server.settings.symlink_to(target)
    save(server, messagesPerDay=9)
    assert server.settings.is_symlink() and target.read_text() == TEXT.replace("500", "9")


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("messagesPerMinute: 50", "messagesPerMinute: 50: 1", 8, "not allowed here"),
        ("messagesPerMinute", "messagesPerMinuet", 8, "did you mean messagesPerMinute?"),
        ("embedder: none", "embedder: nothing", 3, "retrieval.embedder: Expected one of"),
        ("absent-plugin:\n  anything: [1, 2]", "llm-deepseek:\n  apiKeyEnv: sk-pasted-4242", 11, "never the key"),
    ],
)
def test_a_broken_file_changes_nothing_is_not_overwritten_and_catches_up_once_mended(server, old, new, line, cause):
    server.settings.write_text(broken := TEXT.replace("500", "400").replace(old, new))
    found = eventually(lambda: problem(server))
    assert found["line"] == line and cause in found["message"]
    assert f"line {line}: {found['message']}" in server.output
    assert "sk-pasted" not in server.output + found["message"]
    assert limits(server) == LIMITS
    save(server, messagesPerDay=9)
    assert server.settings.read_text() == broken
    server.settings.write_text(TEXT)
    eventually(lambda: server.settings.read_text() == TEXT.replace("500", "9") and not problem(server))


@pytest.mark.parametrize("text", ["", "# Only a comment.\n", "retrieval:\n  embedder: none\n", None])
def test_an_empty_or_missing_file_and_an_absent_section_change_nothing(server, text):
    server.settings.unlink() if text is None else server.settings.write_text(text)
    server.admin.rpc("credentials.unset", ref="ANY")  # Every commit reads the file first.
    assert limits(server) == LIMITS and bool(problem(server)) == (text is None)
    assert text is None or server.settings.read_text() == text


def test_a_read_only_file_undoes_no_save_and_its_edits_still_count(server):
    server.settings.chmod(0o444)
    save(server, messagesPerDay=9)
    server.kill()
    server.start()
    assert server.settings.read_text() == TEXT and limits(server)["messagesPerDay"] == 9
    (draft := server.folder / "draft").write_text(TEXT.replace("500", "400"))
    draft.chmod(0o444)
    draft.replace(server.settings)
    eventually(lambda: limits(server)["messagesPerDay"] == 400)


def test_check_gives_the_line_and_changes_nothing(server):
    draft = server.folder / "draft.yaml"
    draft.write_text(TEXT + "chat: {model: qwen-local/a}\nllm-qwen-local: {models: [{id: a}]}\n")
    assert "is valid" in server.cli("settings", "check", draft)
    for text, words in [
        ("chat:\n  maxRounds: 1\n  model: no/such\n", "line 3: chat.model"),
        ("\nlimit:\n  messagesPerDay: 1\n", "line 2: There is no section limit; did you mean limits?"),
    ]:
        draft.write_text(text)
        result = server.run("settings", "check", draft)
        assert result.returncode == 1 and words in result.stderr and len(result.stderr.splitlines()) == 1
    assert limits(server) == LIMITS


def test_the_schema_has_every_section_and_all_that_it_refers_to(server):
    text = server.cli("settings", "schema")
    schema = json.loads(text)
    assert set(schema["properties"]) == {
        each["namespace"] for each in server.admin.rpc("settings.describe")["sections"]
    }
    assert {part.partition('"')[0] for part in text.split("#/$defs/")[1:]} == set(schema["$defs"])
    assert schema["$defs"]["LimitSettings"]["properties"]["messagesPerDay"]["default"] == 1000


@pytest.fixture
async def start(tmp_path):
    """Starts the settings of one node. Nodes with the same arguments stand for restarts, or for workers."""
    async with AsyncExitStack() as stack:

        async def start(name, text=None, database_name="shared"):
            folder = DataFolder(tmp_path / name)
            database = Database(database_url(None, tmp_path / database_name))
            stack.push_async_callback(database.close)
            await migrate(database)
            mirror = Mirror(folder.path / "settings.yaml", folder.settings_synced)
            mirror.create_if_missing() if text is None else mirror.path.write_text(text)
            store = await Store.open(database, MasterKey("k" * 32, folder.master_key))
            settings = Settings(store, mirror, LocalState(), PluginManager(folder, None, [LimitSettings]))
            await settings.refresh()
            return settings

        yield start


def in_file(node):
    return Document(node.mirror.path.read_text("utf-8")).sections


async def test_a_stale_copy_on_another_node_undoes_nothing_and_its_edits_count(start):
    one, _ = await start("one", TEXT), await start("other", TEXT)
    await one.replace("limits", {"messagesPerDay": 9}, "admin")
    other = await start("other", TEXT + "plugins:\n  disabled: [tools]\n")
    await one.follow_store()
    for values in (one.snapshot.values, other.snapshot.values, in_file(one), in_file(other)):
        assert (values["limits"], values["plugins"]) == ({"messagesPerDay": 9}, {"disabled": ["tools"]})


async def test_a_file_never_synced_only_seeds_what_the_store_lacks(start):
    await start("one", TEXT)
    new = await start("new", text := "limits:\n  messagesPerDay: 1\nplugins:\n  disabled: [tools]\n")
    assert new.snapshot.values["limits"] == in_file(new)["limits"] == LIMITS
    assert new.snapshot.values["plugins"] == {"disabled": ["tools"]}
    assert (new.mirror.path.parent / "settings-before-sync.yaml").read_text() == text


async def test_a_new_file_wins_over_what_only_the_default_file_said(start):
    assert (await start("one")).snapshot.values["limits"] != LIMITS
    new = await start("new", TEXT)
    assert new.snapshot.values["limits"] == in_file(new)["limits"] == LIMITS


async def test_a_deleted_file_comes_back_with_the_stored_settings(start):
    (await start("one", TEXT)).mirror.path.unlink()
    again = await start("one")
    assert again.snapshot.values["limits"] == in_file(again)["limits"] == LIMITS


async def test_a_synced_file_seeds_a_new_database(start):
    await start("one", TEXT)
    assert (await start("one", database_name="new")).snapshot.values["limits"] == LIMITS


async def test_one_edit_may_enable_a_plugin_and_configure_it(start):
    node = await start("one", "plugins:\n  disabled: [llm-deepseek]\n")
    node.mirror.path.write_text("plugins: {}\nllm-deepseek:\n  maxTokens: 5\n")
    await node.refresh()
    assert node.snapshot.values["llm-deepseek"] == {"maxTokens": 5}


@pytest.mark.parametrize("folders", [("same", "same"), ("one", "other")])
async def test_workers_and_nodes_that_save_at_once_lose_nothing(start, folders):
    nodes = [await start(name, TEXT) for name in folders]

    async def count(node):
        for _ in range(15):
            await node.update("limits", lambda old: old | {"messagesPerDay": old["messagesPerDay"] + 1}, "admin")
            await node.refresh()

    await asyncio.gather(*map(count, nodes))
    for node in nodes:
        await node.refresh()
        assert node.snapshot.values["limits"] == in_file(node)["limits"] == LIMITS | {"messagesPerDay": 530}


def test_stored_sections_that_no_longer_parse_cannot_stop_a_start(new_server, model):
    server = new_server(start=False)
    stored = {"limits": LIMITS | {"messagesPerDay": "many", "gone": 1}, "plugins": {"disabled": 5}, "prompts": []}
    stored |= {"llm-deepseek": {"maxTokens": "many"}, "oidc": {"issuer": model.url, "allowedGroups": "staff"}}

    async def store_as_an_older_version_did():
        database = Database(database_url(None, DataFolder(server.data).database))
        await migrate(database)
        store = await Store.open(database, MasterKey(None, server.data / "secret.key"))
        await store.write(Snapshot(), stored | {"limits": stored["limits"] | {"messagesPerMinute": 1}}, "admin")
        await database.close()

    asyncio.run(store_as_an_older_version_did())
    server.start()
    assert [server.admin.ask("hello").get("code") for _ in range(2)] == [None, "RATE_LIMITED"]
    assert "messagesPerDay" in server.admin.section("limits")["problem"] and "messagesPerDay" in server.output
    assert server.http.get("/api/v1/auth/options").json()["oidc"] is None
    errors = {each["name"]: each["error"] for each in server.admin.rpc("plugins.list")["plugins"] if each["error"]}
    assert list(errors) == ["llm-deepseek"] and errors["llm-deepseek"].startswith("maxTokens: ")
    for namespace in stored:
        server.admin.rpc("settings.replace", namespace=namespace, value={})
    assert not any(each["problem"] for each in server.admin.rpc("settings.describe")["sections"])
    assert not any(each["error"] for each in server.admin.rpc("plugins.list")["plugins"])
    assert problem(server) is None
