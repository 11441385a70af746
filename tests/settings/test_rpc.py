"""Sections and credentials over the RPC."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from citewell.sdk.testing import Answer
from tests.support.server import eventually

QWEN = "llm-qwen-local"


def refusal(admin, method, **params):
    error = admin.rpc_reply(method, **params)["error"]
    return error["data"]["code"], error["data"].get("path"), error["message"]


@pytest.mark.parametrize(
    ("namespace", "value", "path", "words"),
    [
        ("chat", {"maxRonds": 2}, "maxRonds", "did you mean maxRounds?"),
        ("chat", {"max_rounds": 2}, "max_rounds", "did you mean maxRounds?"),
        ("chat", {"maxRounds": "2"}, "maxRounds", "without quotes"),
        ("chat", {"maxRounds": -1}, "maxRounds", ">= 0"),
        ("chat", {"fallbacks": ["no/such"]}, "fallbacks[0]", "qwen-local/scripted"),
        ("chat", None, None, "Expected `object`"),
        ("retrieval", {"engine": "other"}, "engine", "local"),
        ("folders", {"watch": [{"path": "a", "visibility": "all"}]}, "watch[0].visibility", "public"),
        (QWEN, {"baseUrl": "http://a"}, "baseUrl", "did you mean baseURL?"),
        (QWEN, {"models": [{"id": 3.5}]}, "models[0].id", "in quotes"),
        (QWEN, {"models": [{}]}, "models[0].id", "required"),
        (QWEN, {"models": [{"id": "a"}, {"id": "a"}]}, "models[1].id", "twice"),
        (QWEN, {"models": [{"id": "a", "multimodal": "yes"}]}, "models[0].multimodal", "true or false"),
        (QWEN, {"models": [{"id": "a", "reasoning": {"efort": []}}]}, "models[0].reasoning.efort", "efforts?"),
        ("llm-openai", {"endpoints": [{"name": "qwen-local", "baseURL": "http://a"}]}, None, "in use"),
    ],
)
def test_a_section_that_cannot_be_served_is_refused_with_its_path(admin, namespace, value, path, words):
    before = admin.section(namespace)
    code, at, message = refusal(admin, "settings.replace", namespace=namespace, value=value)
    assert (code, at) == ("INVALID_SETTINGS", path) and words in message
    assert admin.section(namespace) == before


def test_other_refusals(admin, user):
    assert "did you mean limits?" in refusal(admin, "settings.replace", namespace="limit", value={})[2]
    assert refusal(admin, "settings.restore", namespace="keys/signing", revision=1)[0] == "NOT_FOUND"
    assert refusal(admin, "settings.restore", namespace="chat", revision=2**40)[0] == "NOT_FOUND"
    assert refusal(admin, "credentials.set", ref="A", value=" ")[:2] == ("BAD_REQUEST", "value")
    templates = [{"id": str(n), "rules": "x" * 50_000} for n in range(11)]
    assert refusal(admin, "settings.replace", namespace="prompts", value={"templates": templates})[0] == "TOO_LARGE"
    assert user.request("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "method": "settings.describe"}).status_code == 403


def test_of_saves_from_the_same_revision_one_wins(admin):
    before = admin.section("chat")

    def save(rounds):
        value = before["value"] | {"maxRounds": rounds}
        return admin.rpc_reply("settings.replace", namespace="chat", value=value, expectedRevision=before["revision"])

    with ThreadPoolExecutor(5) as pool:
        replies = list(pool.map(save, range(5)))
    admin.rpc("settings.restore", namespace="chat", revision=before["revision"])
    assert [reply["error"]["data"]["code"] for reply in replies if "error" in reply] == ["SETTINGS_CONFLICT"] * 4


def test_the_history_says_who_changed_what_and_restores_it(server, admin):
    other, tab, before = server.new_user(role="admin"), admin.tab(), admin.section("chat")
    saved = other.rpc("settings.replace", namespace="chat", value=before["value"] | {"maxRounds": 1})
    assert tab.until("settings/document-updated")["revision"] == saved["revision"] == before["revision"] + 1
    restored = admin.rpc("settings.restore", namespace="chat", revision=before["revision"])
    assert restored == {"value": before["value"], "revision": before["revision"] + 2}
    items = admin.rpc("settings.history", namespace="chat")["items"]
    assert [(item["author"], item["value"]) for item in items[:2]] == [
        ("admin", before["value"]),
        (other.username, saved["value"]),
    ]
    assert "maxRounds" not in server.settings.read_text("utf-8")


def test_a_credential_is_live_survives_a_save_and_never_comes_back(server, admin, user, model):
    with server.changed(QWEN, apiKeyEnv="RPC_TEST_KEY"):
        for secret in ("sk-hidden-one", "sk-hidden-two"):
            admin.rpc("credentials.set", ref="RPC_TEST_KEY", value=secret)
            admin.rpc("settings.replace", namespace=QWEN, value=admin.section(QWEN)["value"])
            user.ask("hello")
            assert model.requests[-1].headers["authorization"] == f"Bearer {secret}"
        replies = [admin.rpc(method) for method in ("settings.describe", "settings.history", "llm.providers")]
        assert "sk-hidden" not in json.dumps(replies) + server.output + server.settings.read_text("utf-8")
        assert {item["namespace"] for item in replies[1]["items"]} >= {"credentials/RPC_TEST_KEY", QWEN}
        sources = admin.rpc("credentials.describe", refs=["RPC_TEST_KEY", "PATH", "NO_SUCH_KEY"])["credentials"]
        assert [each["source"] for each in sources] == ["store", "environment", None]
        admin.rpc("credentials.unset", ref="RPC_TEST_KEY")
        assert user.ask("hello")["error"]["code"] == "MISSING_CREDENTIAL"


@pytest.mark.parametrize("key", ["sk-4f9a1c2e7b3d4e5f8a6b", "hf_Qx7TbnW2pLmZr9YcVdKsAeUo", "gsk_" + "AbCdEfGh" * 5])
def test_a_pasted_key_is_refused_and_not_repeated(server, admin, key):
    values = [{"apiKeyEnv": key}, {"apiKey": key}, {f"apiKeyEnv:{key}": None}, {"baseURL": f"http://me:{key}@a/v1"}]
    replies = [refusal(admin, "settings.replace", namespace=QWEN, value=value) for value in values]
    replies.append(refusal(admin, "credentials.set", ref=key, value="MY_KEY"))
    assert key not in json.dumps([replies, admin.rpc("settings.history")]) + server.output


def test_the_hosts_own_variables_are_no_credentials(admin):
    value = {"apiKeyEnv": "CITEWELL_ADMIN_PASSWORD"}
    assert refusal(admin, "settings.replace", namespace=QWEN, value=value)[:2] == ("INVALID_SETTINGS", "apiKeyEnv")


def test_200_commits_during_50_streams_fail_none_and_leak_no_connection(new_server, model):
    server, release = new_server(), threading.Event()
    process, admin = psutil.Process(server.process.pid), server.admin
    value = admin.section(QWEN)["value"]
    users = [server.new_user() for _ in range(2)]
    tabs, started, text = [user.tab() for user in users], [], "一 two " * 20
    model.respond = lambda _: Answer(text, wait_midway=release)

    def upstream_connections():
        return sum((each.raddr and f":{each.raddr.port}/" in model.url) or 0 for each in process.net_connections())

    for commit in range(200):
        # Each stream starts on another revision, and outlives all later ones.
        if commit % 4 == 0:
            user, tab = users[commit % 8 // 4], tabs[commit % 8 // 4]
            started.append(tab.start("hello", conversationId=user.call("POST", "/conversations")["conversationId"]))
        admin.rpc("settings.replace", namespace=QWEN, value=value | {"maxTokens": 1000 + commit})
    assert [frame["type"] for frame in started] == ["started"] * 50
    eventually(lambda: upstream_connections() == 50)
    release.set()
    endings = [tab.until("done") for tab in tabs for _ in range(25)]
    assert [(done["status"], done["text"]) for done in endings] == [("completed", text)] * 50
    assert len(model.requests) == 50

    # What stays open is the shared pool, which later revisions use again.
    ports = {request.client_port for request in model.requests}
    for commit in range(10):
        admin.rpc("settings.replace", namespace=QWEN, value=value | {"maxTokens": 2000 + commit})
        assert tabs[0].ask("again")["status"] == "completed"
    assert {request.client_port for request in model.requests} == ports and upstream_connections() <= 50
    assert "Traceback" not in server.output and "Unclosed" not in server.output


def test_an_address_that_cannot_exist_is_refused(admin):
    for url in ("http://127.0.0.1:80000/v1", "http://[::::]/v1", "http://127.0..1/v1"):
        saved = admin.rpc_reply("settings.replace", namespace="llm-deepseek", value={"baseURL": url})
        assert saved["error"]["data"] == {"code": "INVALID_SETTINGS", "path": "baseURL"}
        probed = admin.rpc_reply("llm.discoverModels", route="qwen-local", baseURL=url)
        assert probed["error"]["data"] == {"code": "BAD_REQUEST", "path": "baseURL"}
