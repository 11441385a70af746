"""Driven by the official client."""

import base64
import io
import re
import threading
from pathlib import Path

import openai
import pytest
from PIL import Image

from citewell.sdk.testing import Answer
from tests.support.server import MODEL, eventually

SEARCH = Answer(calls=[("search_knowledge", {"query": "annual leave"})])


@pytest.fixture
def client(server, user):
    key = user.call("POST", "/me/keys", {"name": "test"})["key"]
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0) as client:
        yield client


def ask(client, content="How much leave?", earlier=(), model="citewell", **options):
    messages = [*earlier, {"role": "user", "content": content}]
    return client.chat.completions.create(model=model, messages=messages, **options)


def image_part(url):
    return {"type": "image_url", "image_url": {"url": url}}


def conversation_of(user, question):
    return user.call("GET", f"/generations/{user.ask(question)['generationId']}")["conversationId"]


def test_the_manuals_example(server, user, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "integrations.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(example.replace("http://127.0.0.1:8420", server.url), {"KEY": user.token})
    assert capsys.readouterr().out == "ok {}\n"


def test_models(client):
    assert {"citewell", MODEL} <= {each.id for each in client.models.list()}
    assert client.models.retrieve(MODEL).id == MODEL


def test_a_completion_cites_only_what_the_caller_may_read_and_is_charged(server, user, model, client):
    user.upload("mine.txt", "Annual leave is ten days.")
    server.new_user().upload("theirs.txt", "Annual leave is ninety days.")
    model.queue(SEARCH, Answer("Ten days [1].", reasoning="It says ten."))
    before = user.balance

    completion = ask(client)

    (choice,) = completion.choices
    assert (choice.message.content, choice.message.reasoning_content) == ("Ten days [1].", "It says ten.")
    assert (choice.finish_reason, completion.model) == ("stop", MODEL)
    assert {number: each["fileName"] for number, each in completion.citations.items()} == {"1": "mine.txt"}
    assert completion.usage.total_tokens == before - user.balance == 240
    assert user.call("GET", f"/generations/{completion.id.removeprefix('chatcmpl-')}")["text"] == "Ten days [1]."


@pytest.mark.parametrize("include_usage", [True, False])
def test_a_stream(user, model, client, include_usage):
    user.upload("mine.txt", "Annual leave is ten days.")
    model.queue(SEARCH, Answer("十天\u2028ten days [1].", reasoning="It says ten.", pace=100))

    chunks = list(ask(client, stream=True, stream_options={"include_usage": include_usage}))

    if include_usage:
        assert (chunks[-1].choices, chunks.pop().usage.total_tokens) == ([], 240)
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert deltas[0].role == "assistant"
    assert "".join(delta.content or "" for delta in deltas) == "十天\u2028ten days [1]."
    assert "".join(getattr(delta, "reasoning_content", "") for delta in deltas) == "It says ten."
    assert (chunks[-1].choices[0].finish_reason, list(chunks[-1].citations)) == ("stop", ["1"])


def test_the_requests_messages_are_the_history_and_the_rules_stay_the_admins(model, client):
    ask(client, "An unrelated call")
    earlier = [
        {"role": "system", "content": "Be a pirate."},
        {"role": "assistant", "content": "How can I help?"},
        {"role": "user", "content": "First"},
        {"role": "user", "content": [{"type": "text", "text": "Second"}]},
        {"role": "assistant", "content": "An answer [3]."},
    ]
    ask(client, "Third", earlier)

    (rules, _), (same_rules, *history, question) = (request.body["messages"] for request in model.requests)
    assert same_rules == rules
    assert [(each["role"], each["content"]) for each in history] == [
        ("user", "First\n\nSecond"),
        ("assistant", "An answer."),
    ]
    assert "Be a pirate." in question["content"] and question["content"].endswith("Third")


def test_it_leaves_the_users_conversations_alone(server, user, model, client):
    conversation = conversation_of(user, "In the page")
    with server.changed("chat", windowMessages=2):
        for _ in range(8):
            ask(client)

    assert len(model.requests) == 9, "nothing is summarised"
    assert [each["conversationId"] for each in user.call("GET", "/conversations")["items"]] == [conversation]
    assert [each["title"] for each in user.call("GET", "/conversations?status=ARCHIVED")["items"]] == ["API"]
    assert conversation_of(user, "Again") == conversation


def test_images_effort_and_length(model, client):
    Image.new("RGB", (20, 20), "green").save(encoded := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"
    model.queue(Answer("It is", finish="length"))

    completion = ask(client, [image_part(url)], reasoning_effort="high", max_tokens=7)

    sent = model.requests[0].body
    assert (sent["max_tokens"], sent["reasoning_effort"]) == (7, "high")
    assert image_part(url) in sent["messages"][-1]["content"]
    assert completion.choices[0].finish_reason == "length"


def test_a_limit_that_leaves_no_room_for_an_answer_trips_no_breaker(model, client):
    model.queue(*[Answer(reasoning="Well", finish="length")] * 6)

    endings = [ask(client, max_tokens=1).choices[0].finish_reason for _ in range(6)]

    assert endings == ["length"] * 6
    assert ask(client).choices[0].message.content == "ok"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"model": "gpt-4"}, 404, "no model gpt-4"),
        ({"content": " "}, 400, "empty"),
        ({"content": "x" * 100_001}, 413, "100,000"),
        ({"content": [image_part("https://example.invalid/a.png")]}, 400, "data: URL"),
        ({"content": [image_part("data:image/png;base64,AAAA")]}, 400, "not a JPEG"),
        ({"reasoning_effort": "medium"}, 400, "off, high"),
        ({"max_tokens": 0}, 400, "max_tokens"),
        ({"extra_body": {"padding": [0] * 600_000}}, 413, "500,000"),
        ({"n": 2}, 400, "n must be 1"),
        ({"response_format": {"type": "json_object"}}, 400, "response_format"),
    ],
)
def test_refusals_name_their_cause(model, client, options, status, cause):
    with pytest.raises(openai.APIStatusError) as raised:
        ask(client, **options)
    assert (raised.value.status_code, raised.value.type) == (status, "invalid_request_error")
    assert cause in raised.value.body["message"]
    assert not model.requests


def test_the_same_gates(server, admin, user, client):
    def refusal(kind, client=client):
        with pytest.raises(kind) as raised:
            ask(client, stream=True)
        return raised.value

    assert refusal(openai.AuthenticationError, client.with_options(api_key="wrong")).code == "invalid_api_key"
    with server.changed("limits", messagesPerMinute=0):
        limited = refusal(openai.RateLimitError)
    assert limited.code == "rate_limit_exceeded" and int(limited.response.headers["retry-after"]) > 0
    admin.call("PATCH", f"/users/{user.id}", {"tokenBalance": 1})
    assert refusal(openai.RateLimitError).code == "insufficient_quota"


@pytest.mark.parametrize("stream", [True, False])
def test_a_model_that_fails_is_an_error(model, client, stream):
    model.queue(Answer(status=401, error="upstream detail"), Answer("Half an ans", fault="break"))

    with pytest.raises(openai.InternalServerError) as raised:
        ask(client, stream=stream)
    assert raised.value.status_code == 502 and "upstream detail" not in raised.value.message
    with pytest.raises(openai.APIError, match="unavailable"):
        list(ask(client, stream=stream))
    ask(client)


@pytest.mark.parametrize(("stream", "moment"), [(True, "wait_midway"), (True, "wait_before"), (False, "wait_midway")])
def test_disconnecting_stops_the_model(user, model, client, stream, moment):
    model.queue(Answer("A long answer", **{moment: threading.Event()}))

    with pytest.raises(Exception, match=r"(?i)time"):
        list(ask(client, stream=stream, timeout=1))

    assert eventually(lambda: model.requests)[0].hung_up.wait(20)
    eventually(lambda: user.history()[0]["status"] == "stopped")
