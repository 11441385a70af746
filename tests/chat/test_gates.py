"""Limits and balances."""

import threading

import pytest

from citewell.sdk.testing import Answer
from tests.support.server import eventually


def give(user, balance):
    user.server.admin.call("PATCH", f"/users/{user.id}", {"tokenBalance": balance})


@pytest.mark.parametrize(("limit", "longest_wait"), [("messagesPerMinute", 60), ("messagesPerDay", 86_400)])
def test_an_accounts_limit_refuses_before_the_model(server, user, model, limit, longest_wait):
    other = server.new_user()
    with server.changed("limits", **{limit: 2}):
        *_, refusal = (user.ask("hi") for _ in range(3))
        assert other.ask("hi")["status"] == "completed"
    with server.changed("limits", **{limit: 3}):
        assert [user.ask("hi").get("code") for _ in range(2)] == [None, "RATE_LIMITED"]
    assert refusal["code"] == "RATE_LIMITED" and longest_wait - 60 < refusal["retryAfterSeconds"] <= longest_wait
    assert len(model.requests) == 4


@pytest.mark.parametrize(("proxies", "refusal"), [(None, "RATE_LIMITED"), ("127.0.0.1", None)])
def test_a_forwarded_address_counts_only_from_a_trusted_proxy(new_server, model, proxies, refusal):
    server = new_server(environment={"CITEWELL_TRUSTED_PROXIES": proxies})
    with server.changed("limits", ipRequestsPerMinute=1):
        tabs = [server.admin.tab(additional_headers={"X-Forwarded-For": f"203.0.113.{n}"}) for n in (1, 2)]
        assert tabs[0].ask("hi") == tabs[1].until("done")
        assert tabs[1].ask("hi").get("code") == refusal


def test_past_the_most_at_once_the_answer_is_busy(server, user, model):
    model.queue(Answer("slow", wait_before=(held := threading.Event())))
    with server.changed("chat", maxConcurrent=1):
        tab = user.tab()
        tab.start("one")
        refusal = server.new_user().ask("two")
        held.set()
        tab.until("done")
        assert tab.ask("three")["status"] == "completed"
    assert refusal["code"] == "BUSY" and "系统繁忙" in refusal["message"]


def test_the_balance_caps_the_output_and_counts_the_tools(user, model):
    give(user, 2_000)
    user.ask("hi")
    assert 0 < model.requests[0].body["max_tokens"] < 2_000 - len(str(model.requests[0].body["tools"])) // 4
    assert user.balance == 2_000 - 120
    give(user, 200)
    assert user.ask("hi")["code"] == "QUOTA_EXCEEDED"
    give(user, None)
    assert user.ask("hi")["status"] == "completed" and user.balance is None


def test_a_balance_that_runs_out_in_thought_is_not_the_models_fault(user, model):
    give(user, 2_000)
    model.queue(Answer(reasoning="still thinking", finish="length"))
    assert user.ask("hi")["error"]["code"] == "QUOTA_EXCEEDED"


def test_concurrent_turns_cannot_overspend(user, model):
    held = threading.Event()
    model.respond = lambda body: Answer("x", usage=(500, body["max_tokens"]), wait_before=held)
    give(user, 70_000)
    tab = user.tab()
    for _ in range(8):
        tab.send("chat", text="spend")
    eventually(lambda: len(model.requests) == 3)
    held.set()
    ended = [tab.until("done", "error") for _ in range(8)]
    spent = sum(done["usage"]["inputTokens"] + done["usage"]["outputTokens"] for done in ended if "usage" in done)
    assert user.balance == 70_000 - spent >= 0
    assert "QUOTA_EXCEEDED" in [done.get("error", done).get("code") for done in ended]


@pytest.mark.parametrize(
    ("answer", "charged"),
    [(Answer("word " * 60, usage=None), True), (Answer("half", fault="truncate"), True), (Answer(status=400), False)],
)
def test_unreported_use_is_estimated_and_a_refused_call_is_free(user, model, answer, charged):
    model.queue(answer)
    before = user.balance
    usage = user.ask("hi")["usage"]
    assert before - user.balance == usage["inputTokens"] + usage["outputTokens"]
    assert (usage["estimated"], usage["outputTokens"] > 0) == (charged, charged)


def test_a_request_sent_on_several_sockets_at_once_counts_once(server, user, model):
    tabs = [user.tab() for _ in range(4)]
    with server.changed("limits", messagesPerDay=2):
        for tab in tabs:
            tab.send("chat", text="hello", requestId="same")
        assert [tab.until("done", "error")["type"] for tab in tabs] == ["done"] * 4
        assert user.ask("another")["type"] == "done" and len(model.requests) == 2
