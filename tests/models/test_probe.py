import threading

import msgspec
import pytest

from citewell.models import probe as probing
from citewell.sdk.testing import Answer, PluginHost, ScriptedServer
from citewell_llm_qwen_local import Settings, llm_routes
from citewell_llm_qwen_local.settings import QWEN3_8_27B


def thinks(body):
    return body.get("reasoning_effort", "none") != "none"


def has_image(body):
    return isinstance(body["messages"][0]["content"], list)


def healthy(body):
    if "tools" in body:
        return Answer(calls=[("search_knowledge", {"query": "leave"})])
    return Answer("Green" if has_image(body) else "42", reasoning="Hmm" if thinks(body) else "")


async def checks_of(respond, model=QWEN3_8_27B):
    with ScriptedServer(respond) as server:
        async with PluginHost() as host:
            (route,) = llm_routes(msgspec.convert({"baseURL": server.url, "models": [model]}, Settings), host)
            return await probing.probe(route, route.models[0])


async def test_every_declared_ability_is_checked():
    efforts = [f"effort:{effort}" for effort in ("off", "low", "medium", "xhigh")]
    for model, names in ((QWEN3_8_27B, [*efforts, "images"]), ({"id": "plain"}, [])):
        checks = await checks_of(healthy, model)
        assert [check.name for check in checks if check.ok] == ["streaming", "reasoning", "tools", *names]


def effort_is(wire):
    return lambda body: body["reasoning_effort"] == wire


@pytest.mark.parametrize(
    ("when", "answer", "failing", "advice"),
    [
        (thinks, "<think>Hmm</think>42", "reasoning", "--reasoning-parser"),
        (thinks, "Hmm</think>42", "reasoning", "--reasoning-parser"),
        (thinks, Answer(reasoning="42"), "reasoning", "--reasoning-parser"),
        (thinks, "42", "reasoning", "remove them"),
        (lambda body: "tools" in body, "<tool_call>{}</tool_call>", "tools", "--tool-call-parser"),
        (lambda body: "tools" in body, "I cannot.", "tools", "--tool-call-parser"),
        (lambda body: "tools" in body, Answer(calls=[("search_knowledge", "{")]), "tools", "--tool-call-parser"),
        (lambda body: "tools" in body, Answer(status=400), "tools", "--enable-auto-tool-choice"),
        (effort_is("low"), Answer(status=400), "effort:low", "wire value"),
        (effort_is("none"), Answer(status=400), "effort:off", "offMode"),
        (has_image, Answer(status=400), "images", "multimodal"),
        (has_image, "I see no image.", "images", "multimodal"),
    ],
)
async def test_one_fault_fails_one_check_and_names_the_remedy(when, answer, failing, advice):
    checks = await checks_of(lambda body: answer if when(body) else healthy(body))
    (failed,) = [check for check in checks if not check.ok]
    assert failed.name == failing and advice in failed.detail


async def test_a_model_that_thinks_when_told_not_to():
    checks = await checks_of(lambda body: healthy(body | {"reasoning_effort": "low"}))
    assert [check.name for check in checks if not check.ok] == ["effort:off"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(status=401), "apiKeyEnv"),
        (Answer(status=404), "baseURL"),
        (Answer(raw=[b"{}"], headers={"Content-Type": "application/json"}), "server-sent events"),
    ],
)
async def test_an_endpoint_that_does_not_answer_ends_the_probe(answer, cause):
    (check,) = await checks_of(lambda _: answer)
    assert (check.name, check.ok) == ("streaming", False) and cause in check.detail


async def test_a_silent_endpoint(monkeypatch):
    monkeypatch.setattr(probing, "SECONDS", 0.1)
    (check,) = await checks_of(lambda _: Answer(wait_before=threading.Event()))
    assert not check.ok and check.detail.startswith("TIMEOUT")
