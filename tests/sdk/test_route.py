"""The HTTP side of the wire, over real sockets."""

import asyncio
import gzip
import socket
import subprocess
import sys
import threading

import msgspec
import pytest

from citewell.sdk import DiscoveredModel, Image, Message, ModelError, Request, ToolCall
from citewell.sdk.openai import OpenAIRoute, RouteSettings
from citewell.sdk.testing import Answer, PluginHost, ScriptedServer, collect

HELLO = Request("m", [Message("user", "Hello")])
IMAGE = Image("image/png", b"png")


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
async def host():
    async with PluginHost({"KEY": "sk-stored", "ODD": "sk-a\nX-Injected: 1"}) as host:
        yield host


@pytest.fixture
def route(server, host):
    def route(**fields):
        section = {"baseURL": server.url, "models": [{"id": "m"}, {"id": "eyes", "multimodal": True}], **fields}
        return OpenAIRoute("test", msgspec.convert(section, RouteSettings), host)

    return route


async def failure(route, request=HELLO):
    with pytest.raises(ModelError) as caught:
        await collect(route, request)
    return caught.value


async def hung_up(server):
    return await asyncio.to_thread(server.requests[-1].hung_up.wait, 10)


async def test_a_request_holds_only_what_is_set(route, server):
    await collect(route(), HELLO)
    await collect(route(), Request("m", HELLO.messages, max_tokens=5, temperature=0, stop=["END"]))
    plain, full = server.requests
    assert plain.body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hello"}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert full.body == plain.body | {"max_tokens": 5, "temperature": 0, "stop": ["END"]}
    assert plain.headers["user-agent"].startswith("Citewell/") and "authorization" not in plain.headers


async def test_the_shape_of_messages(route, server):
    messages = [
        Message("system", "Rules"),
        Message("user", "Look", (IMAGE,)),
        Message("system", "Summary"),
        Message("assistant", tool_calls=(ToolCall("a", "chart", "{}"), ToolCall("b", "chart", '{"broken'))),
        Message("tool", images=(IMAGE,), tool_call_id="a"),
        Message("tool", "Second", (Image("image/jpeg", b"jpg"),), tool_call_id="b"),
    ]
    await collect(route(), Request("eyes", messages))
    system, user, calling, first, second, images = server.requests[0].body["messages"]
    assert system == {"role": "system", "content": "Rules\n\nSummary"}
    assert user["content"][1] == {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}
    assert calling["content"] == "" and calling["tool_calls"][1]["function"]["arguments"] == "{}"
    assert "images" in first["content"] and second == {"role": "tool", "tool_call_id": "b", "content": "Second"}
    assert images["role"] == "user" and images["content"][0]["type"] == "text"
    assert [part["image_url"]["url"][-4:] for part in images["content"][1:]] == ["cG5n", "anBn"]


@pytest.mark.parametrize(
    ("fields", "asked", "code"),
    [
        ({"apiKeyEnv": "NOWHERE"}, HELLO, "MISSING_CREDENTIAL"),
        ({"apiKeyEnv": "ODD"}, HELLO, "AUTH"),
        ({}, Request("m", HELLO.messages, effort="turbo"), "UNSUPPORTED_REASONING_EFFORT"),
        ({}, Request("m", [Message("user", images=(IMAGE,))]), "UNSUPPORTED_CONTENT"),
        ({}, Request("eyes", [Message("assistant", images=(IMAGE,))]), "UNSUPPORTED_CONTENT"),
        ({}, Request("unknown", HELLO.messages), "INVALID_REQUEST"),
    ],
)
async def test_refused_before_the_network(route, server, fields, asked, code):
    assert (await failure(route(**fields), asked)).code == code
    assert not server.requests


async def test_a_route_keeps_the_credential_that_it_was_built_with(route, server, host):
    before = route(apiKeyEnv="KEY")
    host.credentials["KEY"] = "sk-new"
    await collect(before, HELLO)
    assert server.requests[0].headers["authorization"] == "Bearer sk-stored"
    assert before.endpoint != route(apiKeyEnv="KEY").endpoint
    assert route().endpoint == route(maxTokens=7).endpoint


async def test_a_refusal_keeps_its_details(route, server):
    server.queue(Answer(status=429, error="Slow down", headers={"Retry-After": "3", "X-Request-Id": "req-1"}))
    error = await failure(route())
    assert (error.code, error.status, error.retry_after, error.request_id) == ("RATE_LIMIT", 429, 3, "req-1")
    assert "Slow down" in error.message


@pytest.mark.parametrize(
    ("body", "window"),
    [
        ("This model's maximum context length is 4096 tokens. However, you requested 5000 tokens", 4096),
        ("max_tokens=32768 cannot be greater than max_model_len=max_total_tokens=8192.", 8192),
        (
            {
                "object": "error",
                "message": "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            },
            8192,
        ),
        ({"error": {"message": "too much", "type": "exceed_context_size_error", "n_ctx": 2048}}, 2048),
        ("Range of input length should be [1, 30720]", 30720),
        ({"error": {"message": "Too long", "code": "context_length_exceeded"}}, None),
    ],
)
async def test_each_servers_overflow(route, server, body, window):
    server.queue(Answer(status=400, error=body))
    error = await failure(route())
    assert (error.code, error.context_window) == ("CONTEXT_WINDOW_EXCEEDED", window)


async def test_no_redirect_is_followed(route, server):
    server.queue(Answer(status=307, headers={"Location": f"{server.url}/elsewhere"}))
    assert (await failure(route())).code == "HTTP_307" and len(server.requests) == 1


async def test_a_reply_that_is_no_stream(route, server):
    server.queue(Answer(raw=[b"<html>Sign in</html>"], headers={"Content-Type": "text/html"}))
    error = await failure(route())
    assert error.code == "MALFORMED_RESPONSE" and "baseURL" in error.message


async def test_a_stream_that_a_proxy_compressed(route, server):
    answer = Answer("squeezed")
    body = gzip.compress(b"".join([*answer.opening(0), *answer.closing()]))
    server.queue(Answer(raw=[body], headers={"Content-Encoding": "gzip"}))
    assert (await collect(route(), HELLO)).message.text == "squeezed"


async def test_nobody_listens(route):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert (await failure(route(baseURL=f"http://127.0.0.1:{closed.getsockname()[1]}"))).code == "TRANSPORT"


@pytest.mark.parametrize("suffix", ["/", "/chat/completions"])
async def test_an_address_as_people_paste_it(route, server, suffix):
    await collect(route(baseURL=server.url + suffix), HELLO)
    assert server.requests[0].path == "/v1/chat/completions"


async def test_a_dead_connection_is_retried_once(route, server):
    server.queue(Answer(fault="drop"), "alive", Answer(fault="drop"), Answer(fault="drop"))
    assert (await collect(route(), HELLO)).message.text == "alive"
    assert (await failure(route())).code == "TRANSPORT" and len(server.requests) == 4


@pytest.mark.parametrize("answer", [Answer(wait_before=threading.Event()), Answer("half", fault="stall")])
async def test_silence_times_out_and_hangs_up(route, server, answer):
    server.queue(answer)
    assert (await failure(route(streamIdleTimeoutMs=300))).code == "TIMEOUT"
    assert await hung_up(server)


async def test_comments_count_as_life(route, server):
    answer = Answer("late")
    server.queue(Answer(raw=[b": keep-alive\n\n"] * 30 + [*answer.opening(0), *answer.closing()], pace=20))
    assert (await collect(route(streamIdleTimeoutMs=1000), HELLO)).message.text == "late"


async def test_done_ends_the_call_even_if_the_body_goes_on(route, server):
    server.queue(Answer(raw=[*Answer("ok").opening(0), b"data: [DONE]\n\n"], fault="stall"))
    assert (await collect(route(), HELLO)).finish.reason == "stop"


@pytest.mark.parametrize(
    "answer",
    [
        Answer(wait_before=threading.Event()),
        Answer(reasoning="thinking on", wait_midway=threading.Event()),
        Answer(calls=[("search", {"query": "x"})], wait_midway=threading.Event()),
    ],
    ids=["before the first byte", "while reasoning", "during a tool call"],
)
async def test_cancelling_hangs_up_and_the_next_call_works(route, server, answer):
    server.queue(answer, "next")
    seen = []

    async def read():
        async for event in route().stream(HELLO):
            seen.append(event)

    task = asyncio.create_task(read())
    while not (server.requests if answer.wait_before else seen):
        await asyncio.sleep(0.01)
    task.cancel()
    assert await hung_up(server) and task.cancelled()
    assert (await collect(route(), HELLO)).message.text == "next" and len(server.requests) == 2


async def test_discovery_reads_each_servers_capacity(route, server):
    server.models = [
        {"id": "vllm", "max_model_len": 1},
        {"id": "deepseek", "context_window": 2},
        {"id": "llama", "meta": {"n_ctx": 3}},
        {"id": "ollama", "max_model_len": None},
    ]
    found = await route().discover(server.url, None)
    assert found == [DiscoveredModel(m["id"], size) for m, size in zip(server.models, (1, 2, 3, None), strict=True)]


async def test_discovery_sends_the_stored_key_only_to_the_saved_origin(route, server):
    saved = route(apiKeyEnv="KEY")
    with ScriptedServer() as other:
        await saved.discover(f"{server.url}/other-path", None)
        await saved.discover(other.url, None)
        await saved.discover(other.url, "sk-typed")
    keys = [request.headers.get("authorization") for request in server.requests + other.requests]
    assert keys == ["Bearer sk-stored", None, "Bearer sk-typed"]


def test_importing_the_plugins_loads_nothing_heavy():
    plugins = "citewell_llm_deepseek, citewell_llm_openai, citewell_llm_qwen_local"
    code = f"import sys, {plugins}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"aiohttp", "httpx", "numpy", "PIL"} & set(loaded)
