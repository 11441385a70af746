"""Retries, failover, windows and images, in whole turns."""

import io
import threading
import uuid

import pytest
from PIL import Image

from citewell.sdk import estimate_tokens
from citewell.sdk.testing import Answer, ScriptedServer
from tests.support.server import MODEL, eventually

BACKUP = "backup/spare"
SEARCH = Answer(calls=[("search_knowledge", {"query": "年假", "topK": 20})])


@pytest.fixture(autouse=True)
def own_breaker(server, model):
    with server.changed("llm-qwen-local", baseURL=f"{model.url}/{uuid.uuid4().hex}"):
        yield


@pytest.fixture
def backup(server):
    with ScriptedServer(lambda _: "from the backup") as backup:
        endpoint = {"name": "backup", "baseURL": backup.url, "models": [{"id": "spare"}]}
        with server.changed("llm-openai", endpoints=[endpoint]), server.changed("chat", fallbacks=[BACKUP]):
            yield backup


def breaker(admin):
    return next(each["breaker"] for each in admin.rpc("llm.providers")["providers"] if each["route"] == "qwen-local")


def picture(user):
    Image.new("RGB", (40, 30), "red").save(file := io.BytesIO(), "PNG")
    return user.call("POST", "/attachments", files={"file": ("red.png", file.getvalue())})["id"]


@pytest.mark.parametrize(
    ("failure", "tries"),
    [
        (Answer(status=503), 3),
        (Answer(status=429, headers={"Retry-After": "0"}), 3),
        (Answer(), 3),
        (Answer(status=429, headers={"Retry-After": "60"}), 1),
        (Answer(status=401), 1),
        (Answer("half", fault="break"), 1),
    ],
)
def test_only_passing_faults_are_retried_and_only_while_nothing_was_shown(user, model, failure, tries):
    model.respond = lambda _: failure
    assert (user.ask("hi")["status"], len(model.requests)) == ("failed", tries)


def test_an_outage_fails_over_opens_the_breaker_and_a_new_endpoint_closes_it(server, admin, user, model, backup):
    model.respond = lambda _: Answer(status=500)
    assert {user.ask("hi", effort="high")["model"] for _ in range(7)} == {BACKUP}
    assert (len(model.requests), breaker(admin)) == (5 * 3, "open")
    assert "reasoning_effort" not in backup.requests[0].body
    with server.changed("llm-qwen-local", maxTokens=999):
        assert breaker(admin) == "open"
    with server.changed("llm-qwen-local", baseURL=model.url):
        assert breaker(admin) == "closed"


def test_there_is_no_failover_after_text_a_stop_or_an_unknown_effort(user, model, backup):
    model.queue(Answer("half", fault="break"), Answer(wait_before=threading.Event()))
    tab = user.tab()
    assert (tab.ask("hi")["model"], user.history()[0]["answer"]) == (MODEL, "half")
    started = tab.start("hi")
    eventually(lambda: len(model.requests) == 2)
    assert tab.stop(started)["status"] == "stopped"
    assert tab.ask("hi", effort="turbo")["error"]["code"] == "UNSUPPORTED_REASONING_EFFORT"
    assert backup.requests == []


def test_the_model_that_took_over_finishes_the_turn(user, model, backup):
    model.queue(Answer(status=401))
    backup.queue(SEARCH)
    assert user.ask("hi")["model"] == BACKUP
    assert (len(model.requests), len(backup.requests)) == (1, 2)


def test_a_call_keeps_its_settings_and_the_next_sees_the_save(server, admin, user, model):
    model.queue(Answer(status=503, wait_before=(prepared := threading.Event())), SEARCH)
    admin.rpc("credentials.set", ref="OLD_KEY", value="old")
    admin.rpc("credentials.set", ref="NEW_KEY", value="new")
    tab = user.tab()
    with ScriptedServer() as moved, server.changed("llm-qwen-local", apiKeyEnv="OLD_KEY", maxTokens=111):
        tab.start("hi")
        eventually(lambda: model.requests)
        with server.changed("llm-qwen-local", baseURL=moved.url, apiKeyEnv="NEW_KEY", maxTokens=222):
            prepared.set()
            assert tab.until("done")["status"] == "completed"
    sent = [(each.headers["authorization"], each.body["max_tokens"]) for each in model.requests + moved.requests]
    assert sent == [("Bearer old", 111), ("Bearer old", 111), ("Bearer new", 222)] and len(moved.requests) == 1


def test_a_small_window_drops_history_then_passages(server, user, model):
    user.upload("年假.txt", "\n\n".join(f"第{n}条 年假" + "规定内容。" * 60 for n in range(20)))
    tab = user.tab()
    for n in range(3):
        tab.ask(f"{n}" + "很长的历史" * 200)
    model.queue(SEARCH, "好[1]")
    with server.changed("llm-qwen-local", defaultContextWindow=4096):
        done = tab.ask("年假有几天？")
    *_, searching, answering = (request.body for request in model.requests)
    assert [message["content"][0] for message in searching["messages"][1::2]] == ["1", "2", "年"]
    assert [message["role"] for message in answering["messages"]] == ["system", "user", "assistant", "tool"]
    assert 1 < len(done["citations"]) < 20
    assert [f"[{n}]" in answering["messages"][-1]["content"] for n in range(1, 21)] == [
        str(n) in done["citations"] for n in range(1, 21)
    ]
    assert (
        sum(estimate_tokens(message["content"]) for message in answering["messages"]) + answering["max_tokens"] <= 4096
    )


def test_an_overflow_is_trimmed_and_tried_once_more(user, model):
    overflow = Answer(status=400, error="This model's maximum context length is 2048 tokens.")
    tab = user.tab()
    tab.ask("long " * 2000)
    model.queue(overflow, "fits", overflow, overflow)
    assert tab.ask("short")["text"] == "fits"
    assert len(model.requests[-1].body["messages"]) == 2 and "max_tokens" not in model.requests[-1].body
    assert (tab.ask("again")["error"]["code"], len(model.requests)) == ("CONTEXT_WINDOW_EXCEEDED", 5)


def test_an_image_is_its_owners_alone_and_is_replayed(server, user, model):
    attachment = picture(user)
    assert user.request("GET", f"/attachments/{attachment}").headers["content-type"] == "image/png"
    assert server.admin.request("GET", f"/attachments/{attachment}").status_code == 404
    assert server.new_user().ask("see", attachments=[attachment])["code"] == "NOT_FOUND"
    assert user.request("POST", "/attachments", files={"file": ("x.png", b"<svg/>")}).status_code == 400
    user.ask("see", attachments=[attachment])
    user.ask("and?")
    assert "data:image/png" in str(model.requests[-1].body["messages"][1])


def test_a_text_only_model_gets_a_placeholder_and_the_user_is_told(user, backup):
    done = user.ask("see", attachments=[picture(user)], model=BACKUP)
    assert [notice["code"] for notice in done["notices"]] == ["IMAGES_OMITTED"]
    assert "data:image" not in str(backup.requests[0].body)


def test_refused_images_do_not_poison_the_conversation(user, model):
    model.respond = lambda body: Answer(status=400) if "data:image" in str(body) else "fine"
    assert "images" in user.ask("see", attachments=[picture(user)])["error"]["message"]
    assert user.ask("words alone")["text"] == "fine"


def test_a_draft_is_probed_with_the_stored_key_only_at_the_saved_origin(server, admin, model):
    admin.rpc("credentials.set", ref="STORED_KEY", value="stored")
    with server.changed("llm-qwen-local", apiKeyEnv="STORED_KEY"), ScriptedServer() as other:
        saved = admin.section("llm-qwen-local")["value"]
        for target, key, sent in [(model, None, "Bearer stored"), (other, None, None), (other, "once", "Bearer once")]:
            target.reset()
            report = admin.rpc("llm.probe", route="qwen-local", draft=saved | {"baseURL": target.url}, apiKey=key)
            assert report["checks"] and {each.headers.get("authorization") for each in target.requests} == {sent}


def test_deepseek_gets_its_reasoning_back_after_a_restart(new_server, model):
    server = new_server(environment={"DEEPSEEK_API_KEY": "key"})
    server.admin.rpc("settings.replace", namespace="llm-deepseek", value={"baseURL": model.url})
    model.queue("by qwen", Answer("by deepseek", reasoning="kept"))
    conversation = server.admin.call("POST", "/conversations")["conversationId"]
    server.admin.ask("one")
    server.admin.ask("two", model="deepseek/deepseek-flash")
    server.stop()
    server.start()
    server.admin.ask("three", model="deepseek/deepseek-flash", conversationId=conversation)
    assert [message["reasoning_content"] for message in model.requests[-1].body["messages"][2::2]] == ["", "kept"]
