"""One question, from the socket to its `done`."""

import json
import threading

import pytest
from websockets.exceptions import InvalidStatus

from citewell.sdk.testing import Answer
from tests.support.files import pdf
from tests.support.server import MODEL, Tab, joined


def searching(*queries, **arguments):
    return Answer(calls=[("search_knowledge", {"query": query, **arguments}) for query in queries])


def last_messages(model):
    return model.requests[-1].body["messages"]


def test_a_cited_answer_streams_and_is_stored(user, model):
    document = user.upload("手册.pdf", pdf(["封面", "出差住宿每晚不超过五百元。"]))
    model.queue(searching("住宿标准"), Answer("五百元[1]，另见[7]。", reasoning="the handbook says"))
    tab = user.tab()
    done = tab.ask("住宿标准是多少？", requestId="r1")

    frames = tab.of(done)
    assert [frame["seq"] for frame in frames] == list(range(len(frames)))
    assert (frames[0]["type"], frames[0]["requestId"]) == ("started", "r1")
    assert [frame["status"] for frame in frames if frame["type"] == "tool"] == ["running", "done"]
    assert (done["status"], done["model"], done["text"]) == ("completed", MODEL, joined(frames))
    assert joined(frames, "reasoning") == "the handbook says"
    assert done["usage"] == {"inputTokens": 200, "outputTokens": 40, "estimated": False}
    assert list(done["citations"]) == ["1"]
    assert (done["citations"]["1"]["documentId"], done["citations"]["1"]["page"]) == (document["id"], 2)
    assert document["id"] not in json.dumps(last_messages(model))
    (turn,) = user.history()
    assert (turn["answer"], turn["citations"]) == (done["text"], done["citations"])


def test_the_system_prompt_is_one_message_in_six_parts(user, model):
    user.call(
        "POST", f"/generations/{user.ask('hi')['generationId']}/feedback", {"rating": "down", "reason": "too long"}
    )
    user.ask("again")
    system, *others = last_messages(model)
    assert system["role"] == "system" and all(message["role"] != "system" for message in others)
    assert len(system["content"].split("\n\n")) == 6
    assert system["content"].endswith("Disliked: too long")


def test_each_passage_keeps_one_number_through_all_searches(user, model):
    first = user.upload("notes.txt", "Herons nest in colonies.")
    second = user.upload("notes.txt", "Badgers dig setts.")
    model.queue(searching("herons", "badgers"), searching("herons colonies"), "[1][2]")
    citations = user.ask("animals")["citations"]
    assert {number: each["documentId"] for number, each in citations.items()} == {"1": first["id"], "2": second["id"]}
    assert last_messages(model)[-1]["content"].startswith("[1] notes.txt")


def test_text_of_several_rounds_is_joined(user, model):
    model.queue(Answer("Let me look.", calls=[("knowledge_stats", {})]), "None.")
    tab = user.tab()
    assert tab.ask("count")["text"] == joined(tab.frames) == "Let me look.\n\nNone."


@pytest.mark.parametrize(("at_once", "requests", "run", "refused"), [(1, 5, 4, 0), (3, 4, 8, 1), (20, 2, 8, 12)])
def test_a_spent_budget_takes_the_tools_away(user, model, at_once, requests, run, refused):
    model.respond = lambda body: searching(*["more"] * at_once) if "tools" in body else "enough"
    assert user.ask("loop")["text"] == "enough"
    assert ["tools" in request.body for request in model.requests] == [True] * (requests - 1) + [False]
    assert [use["status"] for use in user.history()[0]["tools"]] == ["done"] * run + ["failed"] * refused


def test_a_rounds_calls_run_together(user, model):
    user.upload("a.txt", "Herons nest in colonies.")
    both_asked = threading.Barrier(2, timeout=20)
    model.queue(Answer(calls=[("generate_summary", {"topic": "herons"})] * 2))
    model.respond = lambda body: "done" if "tools" in body else f"summary {both_asked.wait()}"
    assert user.ask("summarise")["text"] == "done"
    assert sorted(message["content"][:9] for message in last_messages(model)[-2:]) == ["summary 0", "summary 1"]


def test_bad_calls_go_back_as_results(user, model):
    calls = [
        ("nope", {}),
        ("search_knowledge", '{"query": '),
        ("search_knowledge", {"topK": 1}),
        ("knowledge_stats", ""),
    ]
    model.queue(Answer(calls=calls), "recovered")
    assert user.ask("go")["text"] == "recovered"
    assert [use["status"] for use in user.history()[0]["tools"]] == ["failed", "failed", "failed", "done"]
    calling, unknown, malformed, incomplete, _ = last_messages(model)[-5:]
    assert "search_knowledge" in unknown["content"] and "JSON" in malformed["content"]
    assert "query" in incomplete["content"]
    assert all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calling["tool_calls"])


@pytest.mark.parametrize(
    "answer",
    [
        Answer('<tool_call>{"name": "search_knowledge", "arguments": {"query": "x"}}</tool_call>'),
        Answer(reasoning="all of it is thought"),
        Answer(calls=[("search_knowledge", {"query": "x"})]),
    ],
)
def test_a_reply_with_no_answer_is_a_clear_failure(server, user, model, answer):
    model.respond = lambda _: answer
    with server.changed("chat", maxRounds=0):
        tab = user.tab()
        done = tab.ask("go")
    assert (done["status"], done["text"], joined(tab.frames)) == ("failed", "", "")


def test_thoughts_before_a_lone_closing_tag_are_not_stored_as_the_answer(user, model):
    model.queue("private thoughts</think>public")
    assert user.ask("go")["text"] == "public"
    assert user.history()[0]["reasoning"] == "private thoughts"


def test_a_truncated_answer_says_so(user, model):
    model.queue(Answer("half", finish="length"))
    assert [notice["code"] for notice in user.ask("go")["notices"]] == ["ANSWER_TRUNCATED"]


@pytest.mark.parametrize(
    ("question", "line"), [("kestrel diet", "unavailable"), ("kestrel 吃什么", "AI 服务暂时不可用")]
)
def test_a_failed_model_leaves_a_friendly_line_and_the_best_passages(user, model, question, line):
    user.upload("birds.txt", "The kestrel eats voles.")
    model.queue(Answer(status=401, error="secret detail"))
    done = user.ask(question)
    assert (done["status"], done["text"], done["error"]["code"]) == ("failed", "", "AUTH")
    assert line in done["error"]["message"] and "secret detail" not in json.dumps(done)
    assert [passage["text"] for passage in done["passages"]] == ["The kestrel eats voles."]


def test_with_no_model_the_passages_are_the_answer(server, user, model):
    user.upload("birds.txt", "The kestrel eats voles [2].")
    with server.changed("chat", model=None):
        tab = user.tab()
        done = tab.ask("kestrel")
        nothing = tab.ask("zzzz")
    assert (done["status"], done["model"], model.requests) == ("completed", None, [])
    assert done["text"] == joined(tab.of(done))
    assert "[1]" in done["text"] and r"eats voles \[2\]" in done["text"] and "/admin" in done["text"]
    assert done["citations"]["1"]["fileName"] == "birds.txt"
    assert "no passage matches" in nothing["text"] and "by keyword alone" in nothing["text"]


def test_what_a_database_cannot_store_is_dropped(user, model):
    model.queue(Answer(["a\0b", "c\ud800d"]))
    assert user.ask("x\0y\udc00z")["text"] == "abcd"
    assert user.history()[0]["question"] == "xyz"


@pytest.mark.parametrize("text", ["plain words", "[1, 2]", "42", '"quoted"', "{broken"])
def test_a_frame_that_is_no_json_object_is_a_question(user, text):
    tab = user.tab()
    tab.socket.send(text)
    assert tab.until("started")["question"] == text
    assert tab.until("done")["status"] == "completed"


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ({"type": "dance"}, "BAD_REQUEST"),
        ({"type": "chat", "text": "  "}, "BAD_REQUEST"),
        ({"type": "chat", "text": 5}, "BAD_REQUEST"),
        ({"type": "chat", "text": "x" * 100_001}, "TOO_LARGE"),
        ({"type": "chat", "text": "x", "attachments": ["a"] * 11}, "TOO_LARGE"),
        ({"type": "chat", "text": "x", "attachments": ["a"]}, "NOT_FOUND"),
        ({"type": "chat", "text": "x", "model": "no/such"}, "NOT_FOUND"),
        ({"type": "chat", "text": "x", "conversationId": "nope"}, "NOT_FOUND"),
        ({"type": "chat", "text": "x", "replaces": "nope"}, "NOT_FOUND"),
        ({"type": "stop", "generationId": "nope", "stopToken": "x"}, "NOT_FOUND"),
        ({"type": "resume", "generationId": "nope", "after": -1}, "NOT_FOUND"),
    ],
    ids=lambda value: str(value)[:60],
)
def test_a_refusal_starts_nothing_and_leaves_the_socket_open(user, model, frame, code):
    tab = user.tab()
    tab.socket.send(json.dumps(frame | {"requestId": "r"}))
    refusal = tab.until("error", "started")
    assert (refusal["code"], refusal["requestId"]) == (code, "r")
    tab.send("ping")
    assert tab.until("pong") == {"type": "pong"}
    assert user.history() == model.requests == user.call("GET", "/conversations")["items"] == []


def test_a_repeated_request_starts_nothing_new(user, model):
    tab = user.tab()
    first = tab.ask("once", requestId="same")
    tab.send("chat", text="once", requestId="same")
    assert tab.ask("twice")["generationId"] != first["generationId"]
    assert user.ask("once", requestId="same") == first
    assert len(model.requests) == 2


def test_a_bad_token_is_refused_before_any_frame_and_no_token_is_logged(server, user):
    with pytest.raises(InvalidStatus):
        Tab(f"ws://127.0.0.1:{server.port}/ws/chat?token={user.token}x")
    user.ask("hello")
    assert user.token not in server.output
