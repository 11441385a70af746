"""The optional plugin, against the official SDK's client and server."""

import asyncio
import shlex
import sys
from pathlib import Path

import httpx2
import psutil
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from citewell.sdk.testing import Answer
from tests.support.server import Server, eventually, settings_for

PLUGIN = Path(__file__).parents[2] / "plugins" / "mcp"
OFFICE = shlex.join([sys.executable, str(Path(__file__).with_name("mcp_server.py"))])


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, shared_model):
    environment = {"CITEWELL_MCP_COMMAND_OFFICE": OFFICE}
    server = Server(tmp_path_factory.mktemp("mcp"), settings_for(shared_model.url), environment=environment)
    try:
        assert server.http.post("/mcp").status_code == 404
        server.cli("plugins", "install", PLUGIN)
        eventually(lambda: server.http.post("/mcp").status_code == 401)
        yield server
    finally:
        server.close()


def search(server, token, mode="auto", **arguments):
    async def call():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
        ):
            (tool,) = (await client.list_tools()).tools
            return await client.call_tool(tool.name, arguments)

    return asyncio.run(call())


def offered(user, model):
    """The names of the MCP tools that the model is offered."""
    user.call("POST", "/conversations")
    user.ask("Hello")
    names = [tool["function"]["name"] for tool in model.requests[-1].body["tools"]]
    return [name for name in names if "__" in name]


def results(user, model, *calls):
    user.call("POST", "/conversations")
    model.queue(Answer(calls=calls), "Done.")
    assert user.ask("Go on")["status"] == "completed"
    return [message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "tool"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_search_finds_only_what_the_caller_may_read(server, user, mode):
    other = server.new_user()
    user.upload("mine.txt", "年假是十天。Annual leave is ten days.")
    other.upload("theirs.txt", "Annual leave is ninety days.")
    key = user.call("POST", "/me/keys", {"name": "mcp"})["key"]

    for token, file_name in [(key, "mine.txt"), (other.token, "theirs.txt")]:
        result = search(server, token, mode, query="annual leave", topK=10)
        assert [passage["fileName"] for passage in result.structured_content["passages"]] == [file_name]
        assert result.content[0].text.startswith(f"[1] {file_name}")
    assert search(server, key, mode, query="leave", topK=0).is_error


def test_search_can_be_switched_off(server):
    with server.changed("mcp", serve=False):
        assert server.http.post("/mcp").status_code == 404


@pytest.mark.parametrize("command", ["other", "python -V"])
def test_an_admin_cannot_choose_what_is_run(admin, command):
    reply = admin.rpc_reply("settings.replace", namespace="mcp", value={"servers": [{"name": "x", "command": command}]})
    assert reply["error"]["data"] == {"code": "INVALID_SETTINGS", "path": "servers[0].command"}


def test_the_tools_of_a_command_come_back_after_a_crash_and_end_with_their_settings(server, user, model):
    with server.changed("mcp", servers=[{"name": "office", "command": "office"}]):
        add, facts, refuse, crash = eventually(lambda: offered(user, model), 60)
        total, told, refusal = results(user, model, (add, {"a": 17, "b": 25}), (facts, {}), (refuse, {}))
        assert (add, total) == ("office__add", "42") and "Not today" in refusal
        assert told.endswith("[]"), "it sees none of Citewell's variables"

        assert "failed" in results(user, model, (crash, {}))[0]
        eventually(lambda: results(user, model, (add, {"a": 1, "b": 1})) == ["2"], 60)
        process = int(results(user, model, (facts, {}))[0].split()[0])

    assert offered(user, model) == []
    eventually(lambda: not psutil.pid_exists(process))


def test_the_tools_at_a_url_with_a_token_while_another_server_is_broken(server, admin, user, model):
    librarian = server.new_user()
    librarian.upload("far.txt", "The walrus sleeps at noon.")
    admin.rpc("credentials.set", ref="FAR_TOKEN", value=librarian.token)
    servers = [{"name": "broken", "url": f"{server.url}/mcp"}]
    servers += [{"name": "far", "url": f"{server.url}/mcp", "tokenEnv": "FAR_TOKEN"}]

    with server.changed("mcp", servers=servers):
        assert eventually(lambda: offered(user, model), 60) == ["far__search_knowledge"]
        assert "sleeps at noon" in results(user, model, ("far__search_knowledge", {"query": "walrus"}))[0]
        eventually(lambda: "MCP server broken are left out" in server.output)
    assert librarian.token not in server.output
