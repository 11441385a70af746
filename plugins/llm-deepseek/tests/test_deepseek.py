import msgspec
import pytest

from citewell.sdk import Message, ModelError, Request, ToolCall, ToolSpec
from citewell.sdk.testing import Answer, PluginHost, RouteConformance, ScriptedServer, collect
from citewell_llm_deepseek import Settings, llm_routes

HISTORY = [
    Message("user", "One"),
    Message("assistant", "Another model wrote this."),
    Message("user", "Two"),
    Message("assistant", reasoning="hmm", tool_calls=(ToolCall("a", "search", "{}"),)),
    Message("tool", "Found", tool_call_id="a"),
]
REPLAY_REFUSED = Answer(status=400, error="The `reasoning_content` in the thinking mode must be passed back.")


def route_for(host, **section):
    return llm_routes(msgspec.convert(section, Settings), host)[0]


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
async def ask(server):
    async with PluginHost({"DEEPSEEK_API_KEY": "sk-test"}) as host:
        route = route_for(host, baseURL=server.url)
        yield lambda effort=None: collect(
            route, Request("deepseek-flash", HISTORY, [ToolSpec("search", "", {})], effort)
        )


def replayed(request):
    return [message.get("reasoning_content") for message in request.body["messages"] if message["role"] == "assistant"]


class TestConformance(RouteConformance):
    def route(self, url, host):
        return route_for(host, baseURL=url, apiKeyEnv=self.KEY_NAME)


def test_dormant_until_configured_whatever_keys_there_are():
    assert not route_for(PluginHost({"DEEPSEEK_API_KEY": "sk-test"}, configured=False)).models


def test_the_catalogue():
    flash, pro = route_for(PluginHost()).models
    assert (flash.id, flash.multimodal, pro.id, pro.multimodal) == ("deepseek-flash", True, "deepseek-v4-pro", False)
    assert [effort.id for effort in pro.efforts] == ["off", "low", "high", "max"]
    assert (pro.default_effort, pro.context_window) == ("high", 1_000_000)


async def test_thinking_replays_reasoning_on_every_turn(ask, server):
    await ask()
    (request,) = server.requests
    assert (request.body["thinking"], request.body["reasoning_effort"]) == ({"type": "enabled"}, "high")
    assert replayed(request) == ["", "hmm"]


async def test_off(ask, server):
    await ask("off")
    (request,) = server.requests
    assert request.body["thinking"] == {"type": "disabled"} and "reasoning_effort" not in request.body
    assert replayed(request) == [None, None]


async def test_a_refused_replay_is_asked_again_without_thinking(ask, server):
    server.queue(REPLAY_REFUSED, "Ten days.")
    assert (await ask()).message.text == "Ten days."
    assert [request.body["thinking"]["type"] for request in server.requests] == ["enabled", "disabled"]


@pytest.mark.parametrize(("refusal", "tries"), [(REPLAY_REFUSED, 2), (Answer(status=400, error="Bad tool"), 1)])
async def test_no_more_tries_than_that(ask, server, refusal, tries):
    server.respond = lambda _: refusal
    with pytest.raises(ModelError, match="HTTP 400"):
        await ask()
    assert len(server.requests) == tries


@pytest.mark.parametrize("reason", ["content_filter", "insufficient_system_resource", "aborted"])
async def test_a_cut_off_answer_is_a_failure(ask, server, reason):
    server.queue(Answer("half", finish=reason))
    error = (await ask()).finish.error
    assert error.code == "PROVIDER_ERROR" and reason in error.message
