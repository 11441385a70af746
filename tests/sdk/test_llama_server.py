"""The wire against a real llama-server."""

import asyncio
import json
from contextlib import aclosing

import msgspec
import numpy as np
import pytest

import citewell_llm_openai
from citewell.models.probe import SEARCH, probe
from citewell.sdk import DiscoveredModel, Message, ModelError, Request, TextDelta
from citewell.sdk.testing import PluginHost, check_events, collect
from citewell_llm_qwen_local import Settings, llm_routes
from tests.support.llama import KEY, KEY_NAME, MODEL, WINDOW, run_llama

ASK_TO_SEARCH = Message("user", "Search the knowledge base for the leave policy.")


@pytest.fixture
def server(llama_server):
    return llama_server


@pytest.fixture
async def host():
    async with PluginHost({KEY_NAME: KEY, "WRONG_KEY": "sk-wrong"}) as host:
        yield host


def route_to(server, host, **changes):
    return llm_routes(msgspec.convert(server.section | changes, Settings), host)[0]


async def ask(route, *messages, max_tokens=64, **options):
    return check_events(
        [event async for event in route.stream(Request(MODEL, messages, max_tokens=max_tokens, **options))]
    )


async def test_text(server, host):
    reply = await ask(route_to(server, host), Message("user", "What is the capital of France?"), max_tokens=16)
    assert "Paris" in reply.message.text
    assert not reply.usage.estimated and 0 < reply.usage.output_tokens <= 16


async def test_a_tool_call_and_its_result(server, host):
    route = route_to(server, host)
    reply = await ask(route, ASK_TO_SEARCH, tools=[SEARCH])
    (call,) = reply.message.tool_calls
    assert (reply.finish.reason, call.name) == ("tool-calls", SEARCH.name)
    assert "query" in json.loads(call.arguments)

    result = Message("tool", "Staff have ten days of leave.", tool_call_id=call.id)
    follow_up = await ask(route, ASK_TO_SEARCH, reply.message, result, tools=[SEARCH], max_tokens=8)
    assert follow_up.usage.input_tokens > reply.usage.input_tokens and follow_up.usage.cached_tokens > 0


async def test_stopping_frees_the_slot(server, host):
    counting = Message("user", "Continue for ever: " + ", ".join(map(str, range(30))))
    async with aclosing(route_to(server, host).stream(Request(MODEL, [counting]))) as events:
        while not isinstance(await anext(events), TextDelta):
            pass
        assert server.busy()
    async with asyncio.timeout(10):
        while server.busy():
            await asyncio.sleep(0.02)


async def test_a_bad_key(server, host):
    with pytest.raises(ModelError) as caught:
        await ask(route_to(server, host, apiKeyEnv="WRONG_KEY"), Message("user", "Hello"))
    assert (caught.value.code, caught.value.status) == ("AUTH", 401)


async def test_an_overflow_reports_the_window(server, host):
    with pytest.raises(ModelError) as caught:
        await ask(route_to(server, host), Message("user", "年假有几天？" * WINDOW))
    assert (caught.value.code, caught.value.context_window) == ("CONTEXT_WINDOW_EXCEEDED", WINDOW)


async def test_back_to_back_calls_survive_dropped_connections(server, host):
    route = route_to(server, host)
    for _ in range(30):
        assert (await collect(route, Request(MODEL, [Message("user", "Hi")], max_tokens=1))).usage.output_tokens == 1


async def test_discovery(server, host):
    route = route_to(server, host)
    assert await route.discover(server.section["baseURL"], None) == [DiscoveredModel(MODEL, WINDOW)]


async def test_the_probe_finds_wrong_declarations(server, host):
    route = route_to(server, host, models=[server.section["models"][0] | {"multimodal": True}])
    checks = {check.name: check for check in await probe(route, route.models[0])}
    assert checks["streaming"].ok and checks["tools"].ok and checks["effort:off"].ok
    assert not checks["images"].ok and "--mmproj" in checks["images"].detail
    assert not checks["reasoning"].ok  # This model cannot think.


async def test_embeddings_with_a_text_that_is_too_long(host):
    with run_llama("--embeddings", "--pooling", "mean", "-b", 128, "-ub", 128) as server:
        section = {"embedder": {"baseURL": f"{server.url}/v1", "apiKeyEnv": KEY_NAME, "model": MODEL}}
        (embedder,) = citewell_llm_openai.embedders(msgspec.convert(section, citewell_llm_openai.Settings), host)
        vectors = await embedder.embed_passages(["annual leave", "a long report " * 100, "the printer is broken"])
        assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1], abs=1e-4)
        assert np.argmax(vectors @ await embedder.embed_query("the printer is broken")) == 2
