"""Whole turns against a real llama-server. Its model is tiny, so they check the protocol and not the answers."""

import pytest

from tests.support.llama import KEY, KEY_NAME, MODEL
from tests.support.server import Server, eventually, settings_for


@pytest.fixture(scope="module")
def server(tmp_path_factory, llama_server):
    # A short prompt, since one core has to read it.
    brief = dict.fromkeys(["knowledgeFirst", "howToSearch", "noSearch", "howToAnswer"], "") | {"id": "brief"}
    sections = {"chat": {"model": f"qwen-local/{MODEL}", "maxRounds": 0}, "prompts": {"templates": [brief]}}
    settings = settings_for(**sections, **{"llm-qwen-local": llama_server.section})
    server = Server(tmp_path_factory.mktemp("llama"), settings, environment={KEY_NAME: KEY})
    yield server
    server.close()


def test_text(user):
    done = user.ask("Say hello.")
    assert done["status"] == "completed" and done["text"] and not done["usage"]["estimated"]


def test_a_tool_call(server, user):
    user.upload("leave.txt", "The leave policy gives fifteen days.")
    with server.changed("chat", maxRounds=1):
        user.ask("Search the knowledge base for the leave policy.")
    assert user.history()[0]["tools"]


def test_stop(user, llama_server):
    tab = user.tab()
    started = tab.start("Write a long story about the sea.")
    tab.until("delta")
    assert tab.stop(started)["status"] == "stopped"
    eventually(lambda: not llama_server.busy())


def test_a_bad_key(server, admin, user):
    admin.rpc("credentials.set", ref="WRONG_KEY", value="wrong")
    with server.changed("llm-qwen-local", apiKeyEnv="WRONG_KEY"):
        assert user.ask("Say hello.")["error"]["code"] == "AUTH"


def test_an_overflow_fails_clearly_and_the_conversation_goes_on(user):
    assert user.ask("1 " * 6000)["error"]["code"] == "CONTEXT_WINDOW_EXCEEDED"
    assert user.ask("Say hello.")["status"] == "completed"
