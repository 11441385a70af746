"""Stopping, resuming, several tabs, slow readers, and a server that dies."""

import socket
import threading

import pytest

from citewell.sdk.testing import Answer
from tests.support.server import eventually, joined

WORDS = [f"w{n} " for n in range(200)]


def seqs(frames):
    return [frame["seq"] for frame in frames]


@pytest.mark.parametrize(
    ("script", "awaited", "kept"),
    [
        (lambda held: [Answer("never", wait_before=held)], None, ""),
        (lambda held: [Answer("never", reasoning=["hm", "hm"], wait_midway=held)], "delta", ""),
        (lambda held: [Answer(["half", "rest"], wait_midway=held)], "delta", "half"),
        (
            lambda held: [Answer(calls=[("generate_summary", {"topic": "owls"})]), Answer("x", wait_before=held)],
            "tool",
            "",
        ),
    ],
    ids=["before the first byte", "while reasoning", "while answering", "during a tool call"],
)
def test_stop_closes_the_upstream_and_settles_once(user, model, script, awaited, kept):
    user.upload("owls.txt", "Owls hunt at night.")
    model.queue(*(answers := script(threading.Event())))
    tab, balance = user.tab(), user.balance
    started = tab.start("go")
    if awaited:
        tab.until(awaited)
    eventually(lambda: len(model.requests) == len(answers))

    done = tab.stop(started)
    assert (done["status"], done["text"], done["usage"]["estimated"]) == ("stopped", kept, True)
    assert model.requests[-1].hung_up.wait(10) and len(model.requests) == len(answers)
    assert balance - user.balance == done["usage"]["inputTokens"] + done["usage"]["outputTokens"] > 0
    assert (user.history()[0]["status"], user.history()[0]["answer"]) == ("stopped", kept)
    assert all(use["status"] == "failed" for use in user.history()[0]["tools"])
    assert tab.ask("next")["status"] == "completed"


def test_stop_needs_the_owner_and_that_generations_token(server, user, model):
    model.respond = lambda _: Answer(["a", "b"], wait_midway=held)
    held, tab = threading.Event(), user.tab()
    first, second = tab.start("one"), tab.start("two")
    assert tab.stop(first | {"stopToken": second["stopToken"]})["code"] == "FORBIDDEN"
    assert server.new_user().tab().stop(first)["code"] == "NOT_FOUND"
    assert tab.stop(first)["generationId"] == first["generationId"]
    held.set()
    assert (tab.until("done")["status"], joined(tab.of(second))) == ("completed", "ab")


def test_a_reload_gets_every_piece_once(user, model):
    model.queue(Answer(WORDS, wait_midway=(held := threading.Event())))
    tab = user.tab()
    started = tab.start("go")
    last = tab.until("delta")
    tab.close()

    running = user.call("GET", f"/generations/{started['generationId']}")
    assert (running["status"], running["text"], running["seq"]) == ("running", "w0 ", last["seq"])
    again = user.tab()
    assert again.ready["active"] == [started["generationId"]]
    again.send("resume", generationId=started["generationId"], after=last["seq"])
    held.set()
    frames = tab.of(again.until("done")) + again.of(started)
    assert joined(frames) == "".join(WORDS) and seqs(frames) == list(range(len(frames)))


def test_an_ended_generation_resumes_from_any_seq(user, model):
    model.queue(Answer(calls=[("knowledge_stats", {})]), Answer(WORDS[:30], reasoning="so", pace=200))
    live = user.tab()
    frames = live.of(live.ask("go"))
    for after in range(-1, len(frames) - 1):
        tab = user.tab()
        tab.send("resume", generationId=frames[0]["generationId"], after=after)
        assert tab.of(tab.until("done")) == frames[after + 1 :]


def test_every_tab_gets_the_stream_and_a_question_lands_where_its_tab_is(user, model):
    left, right = user.tab(), user.tab()
    first, second = (user.call("POST", "/conversations")["conversationId"] for _ in range(2))
    done = left.ask("left", conversationId=first)
    assert right.of(right.until("done")) == left.of(done)
    right.ask("right", conversationId=second)
    assert [[turn["question"] for turn in user.history(conversationId=each)] for each in (first, second)] == [
        ["left"],
        ["right"],
    ]


def test_a_stalled_reader_holds_up_nothing_and_catches_up(server, user, model):
    pieces = [f"{n:04}" + "x" * 100_000 for n in range(120)]
    model.queue(Answer(pieces, pace=100))
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", server.port))
    tab = user.tab(sock=narrow, max_queue=1)
    started = tab.start("go")
    eventually(lambda: user.tab().ready["active"] == [], 60)
    frames = tab.of(tab.until("done"))
    assert frames[0] == started and seqs(frames) == list(range(len(frames)))
    assert joined(frames) == "".join(pieces)


def test_a_killed_server_keeps_the_turn_and_charges_what_was_used(new_server, model):
    server = new_server()
    user = server.admin
    kept, balance = user.ask("first"), user.balance
    model.queue(Answer(WORDS * 100, pace=100))
    tab = user.tab()
    started = tab.start("second")
    eventually(lambda: user.history()[-1]["answer"])
    seen = user.call("GET", f"/generations/{started['generationId']}")["seq"]
    server.kill()
    server.start()

    first, second = user.history()
    assert (first["status"], second["status"]) == ("completed", "interrupted") and second["answer"].startswith("w0 ")
    assert 0 < balance - user.balance < 5_000
    tab = user.tab()
    assert tab.ready["active"] == []
    tab.send("resume", generationId=started["generationId"], after=seen + 100)
    done = tab.until("done")
    assert (done["status"], done["text"], done["seq"]) == ("interrupted", second["answer"], seen + 101)
    tab.send("resume", generationId=kept["generationId"], after=-1)
    assert (tab.until("started")["question"], tab.until("done")) == ("first", kept)

    tab.ask("third", conversationId=started["conversationId"])
    assert [message["content"] for message in model.requests[-1].body["messages"][1::2]] == ["first", "second", "third"]
