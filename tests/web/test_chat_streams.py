"""Answers that are stopped, reloaded, shared between tabs or cut off."""

import json
import threading

import pytest
from playwright.sync_api import expect

from citewell.sdk.testing import Answer
from tests.support.server import eventually
from tests.web.chat_page import ChatPage

WORDS = [f"w{number} " for number in range(120)]
WHOLE = "".join(WORDS).strip()


class Line:
    """Stands between the page and its socket, so that a test can lose frames and cut the link."""

    def __init__(self, page):
        self.lose = lambda frame: False
        page.route_web_socket("**/ws/chat*", self._connect)
        page.reload()

    def _connect(self, near):
        self.near, self.far = near, near.connect_to_server()
        self.far.on_message(lambda message: self.lose(json.loads(message)) or near.send(message))

    def cut(self):
        self.far.close()
        self.near.close()
        self.lose = lambda frame: False


@pytest.mark.parametrize(
    ("halt", "script", "shown"),
    [
        ("wait_before", {}, "Working…"),
        ("wait_midway", {"reasoning": ["Let me see", "more"]}, "Let me see"),
        ("wait_midway", {"text": ["Half of it", "more"]}, "Half of it"),
    ],
)
def test_stop_closes_the_model_and_the_next_question_works(chat, model, halt, script, shown):
    model.queue(Answer(**script, **{halt: threading.Event()}))
    chat.send("First")
    expect(chat.turns).to_contain_text(shown)
    expect(chat.chats).to_have_text(["First"])
    eventually(lambda: model.requests)
    chat.button("Stop").click()
    expect(chat.turns).to_contain_text("Stopped")
    assert model.requests[0].hung_up.wait(10)
    if "reasoning" in script:
        chat.turns.get_by_text("Reasoning").click()
    if script:
        expect(chat.turns.get_by_text(shown)).to_be_visible()
    chat.ask("Second")
    expect(chat.answer).to_have_text("ok")
    assert len(model.requests) == 2


def test_stop_reaches_a_tool_that_is_running(chat, user, model):
    user.upload("fees.txt", "The fees are low.")
    model.queue(Answer(calls=[("generate_summary", {"topic": "fees"})]), Answer(wait_before=threading.Event()))
    chat.send("Summarise")
    expect(chat.turns.locator(".step", has_text="fees").locator(".spinner")).to_be_visible()
    eventually(lambda: len(model.requests) == 2)
    chat.button("Stop").click()
    expect(chat.turns).to_contain_text("Stopped")
    expect(chat.page.locator(".spinner")).to_have_count(0)
    assert model.requests[1].hung_up.wait(10)


def test_a_reload_mid_answer_shows_each_piece_once_and_can_stop(chat, model):
    model.queue(Answer([*WORDS], pace=80, fault="stall"))
    chat.send("Count")
    expect(chat.answer).to_contain_text("w5 ")
    chat.page.reload()
    expect(chat.answer).to_have_text(WHOLE)
    chat.button("Stop").click()
    expect(chat.turns).to_contain_text("Stopped")
    expect(chat.turns).to_have_count(1)


def test_a_dropped_link_resumes_unnoticed(open_chat, user, model):
    chat = open_chat(user, reduced_motion="no-preference")
    line = Line(chat.page)
    model.queue(Answer(WORDS, pace=60, fault="stall"))
    chat.send("Count")
    expect(chat.answer).to_contain_text("w5 ")
    line.cut()
    expect(chat.answer).to_have_text(WHOLE)
    chat.button("Stop").click()
    chat.wait_for_the_end()


def test_a_question_whose_whole_answer_was_lost_is_asked_once(chat, user, model):
    line, lost = Line(chat.page), []
    line.lose = lambda frame: "seq" in frame and not lost.append(frame["type"])
    chat.send("Once")
    eventually(lambda: chat.page.wait_for_timeout(10) or "done" in lost)
    user.ask("From elsewhere")
    line.cut()
    expect(chat.turns.locator(".question p")).to_have_text(["Once", "From elsewhere"])
    expect(chat.turns.locator(".markdown")).to_have_text(["ok", "ok"])
    expect(chat.button("Send")).to_be_visible()
    assert len(model.requests) == 2


def test_each_tab_asks_in_the_conversation_that_it_shows(chat, server, user, model):
    chat.ask("Apples")
    other = ChatPage(chat.page.context.new_page())
    other.page.goto(server.url)
    other.ask("Pears")

    rest = threading.Event()
    model.queue(Answer(["Red", " and green"], wait_midway=rest))
    chat.send("More apples")
    expect(chat.answer).to_have_text("Red")
    other.ask("More pears")
    expect(other.turns.locator(".question p")).to_have_text(["Pears", "More pears"])

    other.chats.filter(has_text="Apples").click()
    expect(other.answer).to_have_text("Red")
    rest.set()
    for tab in (chat, other):
        expect(tab.turns.locator(".markdown")).to_have_text(["ok", "Red and green"])


def test_a_crash_leaves_the_half_answer_and_the_page_goes_on(new_server, model, open_chat):
    server = new_server()
    chat = open_chat(server.admin)
    model.queue(Answer(["Half of it", "more"], wait_midway=threading.Event()))
    chat.send("Tell me")
    expect(chat.answer).to_have_text("Half of it")
    eventually(lambda: server.admin.history()[0]["answer"])
    server.kill()
    server.start()
    expect(chat.turns).to_contain_text("The server restarted")
    expect(chat.answer).to_have_text("Half of it")
    chat.ask("Again")
    expect(chat.answer).to_have_text("ok")


def test_a_long_conversation_loads_from_its_end_and_keeps_its_place(open_chat, user, model):
    tab = user.tab()
    for number in range(100):
        tab.ask(f"q{number}")
    chat = open_chat(user, f"#chat/{tab.frames[1]['conversationId']}")
    expect(chat.turns.last).to_be_in_viewport()
    expect(chat.turns).to_have_count(30)
    scroller = chat.page.get_by_role("region", name="Conversation")
    for count, first in ((60, "q70"), (90, "q40"), (100, "q10")):
        scroller.evaluate("(box) => box.scrollTo(0, 0)")
        expect(chat.turns).to_have_count(count)
        expect(chat.turns.get_by_text(first, exact=True)).to_be_in_viewport()

    rest = threading.Event()
    model.queue(Answer(["Start", "\n\nline" * 80], wait_midway=rest))
    chat.send("Last")
    expect(chat.answer).to_be_in_viewport()
    scroller.evaluate("(box) => box.scrollBy(0, -900)")
    expect(chat.button("Go to the end")).to_be_visible()
    top = scroller.evaluate("(box) => box.scrollTop")
    rest.set()
    chat.wait_for_the_end()
    assert scroller.evaluate("(box) => box.scrollTop") == top
    chat.button("Go to the end").click()
    expect(chat.button("Regenerate")).to_be_in_viewport()
