"""From the set-up link to a cited answer, and what surrounds a question."""

import gzip
import io
import random
import re
import threading

import pytest
from PIL import Image
from playwright.sync_api import expect

from citewell.sdk.testing import Answer
from tests.support import files
from tests.support.server import PASSWORD, settings_for
from tests.web.chat_page import ChatPage, payload, search

PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
RICH = """# Plan

| item | cost |
|---|--:|
| desk<br>oak | 300 |

```python
def total(costs):
    return sum(costs)  # all
```

So $a^2 + b^2$ costs $5 or $10 [1], and

$$
x
- y
$$

1. **注意：**请先[申请](https://example.com/form)
2. last
"""
PASTE = """(box, {bytes, texts}) => {
    const clipboardData = new DataTransfer()
    clipboardData.items.add(new File([new Uint8Array(bytes)], "image.png", {type: "image/png"}))
    for (const type of texts) clipboardData.setData(type, "words")
    return box.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}))
}"""


def sign_in(page, username, password):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_label("Password").press("Enter")


def test_from_the_set_up_link_to_a_source(new_server, model, open_page, axe):
    server = new_server(environment={"CITEWELL_ADMIN_PASSWORD": None})
    chat = ChatPage(page := open_page(server.setup_link))
    sign_in(page, "ada", PASSWORD)
    chat.choose(re.compile("^ada"), "Sign out")
    assert "setup" not in page.url

    expect(chat.button("Sign in")).to_be_visible()
    sign_in(page, "ada", "not the password")
    expect(page.get_by_role("alert")).to_have_text("The username or password is wrong.")
    assert axe(page) == []
    sign_in(page, "ada", PASSWORD)

    handbook = files.pdf(["Welcome aboard.", "Annual leave is fifteen days."])
    chat.pick_files("Add images or documents", payload("handbook.pdf", handbook))
    expect(page.get_by_text("handbook.pdf is in your library.")).to_be_visible()

    rest = threading.Event()
    model.queue(search("annual leave"), Answer(["Fifteen days [1].", " Ask first."], wait_midway=rest))
    chat.send("How much leave do I get?")
    expect(chat.turns.get_by_text("annual leave")).to_be_visible()
    chat.marker(1).click()
    expect(chat.source.locator("mark")).to_have_text("Annual leave is fifteen days.")
    expect(chat.button("Stop")).to_be_visible()
    rest.set()
    expect(chat.answer).to_contain_text("Ask first.")
    expect(chat.chats).to_have_text(["How much leave do I get?"])


def test_with_no_model_the_passages_are_the_answer(new_server, open_chat):
    server = new_server(settings_for())
    server.admin.upload("vpn.txt", "The VPN gateway is in Basel.")
    chat = open_chat(server.admin)
    expect(chat.page.get_by_role("link", name="Set up a model")).to_be_visible()
    chat.ask("Where is the VPN gateway?")
    expect(chat.answer.get_by_role("link")).to_have_attribute("href", "/admin#models")
    chat.marker(1).click()
    expect(chat.source.locator(".cited")).to_have_text("The VPN gateway is in Basel.")


def test_tables_code_and_maths_are_typeset(chat, model):
    model.queue(RICH)
    chat.ask("Show me")
    answer = chat.answer
    expect(answer.get_by_role("cell", name="300")).to_have_css("text-align", "right")
    expect(answer.locator(".hljs-keyword")).to_have_text(["def", "return"])
    expect(answer.locator(".katex annotation")).to_have_text(["a^2 + b^2", "x - y"])
    expect(answer).to_contain_text("costs $5 or $10")
    expect(answer.locator("ol strong")).to_have_text("注意：")
    assert answer.get_by_role("cell").first.inner_text() == "desk\noak"


def test_any_markdown_is_the_same_streamed_as_from_history(open_chat, user, model):
    starts = ["", "", "- ", "  - ", "1. ", "> ", "# ", "    ", "| a | b |", "|---|---|", "~~~", "===", "---", "2"]
    ends = ["\n", "\n\n", "\r\n", "word\n", "**粗：**体\n\n", "`x` [1\n", "*a\n", "b* 😀\n"]
    seeded = random.Random(7)
    lines = [seeded.choice(starts) + seeded.choice(ends) for _ in range(200)]
    model.queue(Answer(["".join(lines[at : at + 2]) for at in range(0, 200, 2)], pace=50))
    chat = open_chat(user, reduced_motion="no-preference")
    chat.ask("Anything")
    streamed = chat.answer.inner_html()
    chat.page.reload()
    assert chat.answer.inner_html() == streamed
    assert chat.answer.locator("> *").count() > 20


def test_enter_during_a_composition_does_not_send(chat, user):
    chat.box.fill("年假")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    chat.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    chat.box.press("Shift+Enter")
    chat.box.press_sequentially("2")
    expect(chat.box).to_have_value("年假\n2")
    chat.box.press("Enter")
    chat.wait_for_the_end()
    assert [turn["question"] for turn in user.history()] == ["年假\n2"]


def test_a_pasted_image_and_the_chosen_effort_reach_the_model(chat, model):
    Image.new("RGB", (40, 30), "teal").save(image := io.BytesIO(), "PNG")
    from_word = {"bytes": list(image.getvalue()), "texts": ["text/plain", "text/html"]}
    assert chat.box.evaluate(PASTE, from_word), "the browser is left to paste the words"
    chat.box.evaluate(PASTE, from_word | {"texts": []})
    chat.page.get_by_label("Reasoning effort").select_option("high")
    chat.ask("What colour?")

    expect(chat.turns.get_by_role("img", name="Attached image")).to_have_js_property("naturalWidth", 40)
    assert model.requests[-1].body["reasoning_effort"] == "high"
    assert [part["type"] for part in model.requests[-1].body["messages"][-1]["content"]].count("image_url") == 1


def test_a_template_is_previewed_and_chosen(server, user, model, open_chat):
    with server.changed("prompts", templates=[{"id": "plain"}, {"id": "legal", "rules": "Quote the clause."}]):
        chat = open_chat(user)
        chat.button("plain").click()
        chat.page.get_by_role("combobox", name="Prompt template").select_option("legal")
        expect(chat.page.get_by_label("What the model is told")).to_have_value(re.compile("^Quote the clause."))
        chat.confirm("Save")
        chat.ask("Hello")
    assert model.requests[-1].body["messages"][0]["content"].startswith("Quote the clause.")


def test_copy_rate_regenerate_and_reword(open_chat, user, model):
    chat = open_chat(user, permissions=["clipboard-read", "clipboard-write"])
    model.queue("**first**", "second", "third")
    chat.ask("Hello")
    expect(chat.page.get_by_text(f"{user.balance:,} tokens left")).to_be_visible()
    chat.button("Copy").click()
    expect(chat.button("Copied")).to_be_visible()
    assert chat.page.evaluate("navigator.clipboard.readText()") == "**first**"

    chat.button("Bad answer").click()
    chat.page.get_by_label("What was wrong?").fill("Too curt")
    chat.confirm("Send")
    expect(chat.button("Bad answer")).to_have_attribute("aria-pressed", "true")
    chat.button("Regenerate").click()
    expect(chat.turns.locator(".markdown")).to_have_text(["second"])
    assert "Too curt" in model.requests[-1].body["messages"][0]["content"]

    chat.button("Edit the question").click()
    chat.page.get_by_role("dialog").get_by_label("Question", exact=True).fill("Hello again")
    chat.confirm("Send")
    expect(chat.turns.locator(".markdown")).to_have_text(["third"])
    chat.button("Good answer").click()
    expect(chat.button("Good answer")).to_have_attribute("aria-pressed", "true")
    chat.page.reload()
    expect(chat.turns.locator(".question p")).to_have_text(["Hello again"])
    expect(chat.button("Good answer")).to_have_attribute("aria-pressed", "true")


def test_a_refused_question_stays_in_the_box(chat, user, admin):
    admin.call("PATCH", f"/users/{user.id}", {"tokenBalance": 0})
    chat.send("A question that took long to write")
    expect(chat.page.get_by_role("alert")).to_contain_text("balance")
    expect(chat.box).to_have_value("A question that took long to write")
    expect(chat.turns).to_have_count(0)


def test_conversations_are_renamed_found_exported_archived_and_deleted(chat, model):
    page = chat.page
    model.queue("On the third floor.")
    chat.ask("Printers")
    page.get_by_role("link", name="New chat").first.click()
    expect(chat.turns).to_have_count(0)
    chat.ask("Lunch")
    expect(chat.chats).to_have_text(["Lunch", "Printers"])

    chat.choose("Options for Printers", "Rename")
    page.get_by_label("Title").fill("<b>打印机</b>")
    chat.confirm("Save")
    page.get_by_label("Search chats").fill("third floor")
    expect(chat.chats).to_have_text(["<b>打印机</b>"])
    with page.expect_download() as download:
        chat.choose("Options for <b>打印机</b>", "Export as Markdown")
    assert "On the third floor." in download.value.path().read_text(encoding="utf-8")

    page.get_by_label("Search chats").fill("")
    chat.choose("Options for Lunch", "Archive")
    expect(chat.chats).to_have_text(["<b>打印机</b>"])
    chat.button("Archived chats").click()
    expect(chat.chats).to_have_text(["Lunch"])
    chat.choose("Options for Lunch", "Delete")
    chat.confirm("Delete")
    expect(chat.chats).to_have_count(0)
    expect(chat.turns).to_have_count(0)


def test_the_page_needs_under_150_kb_of_script(chat, server):
    chat.ask("Hello")
    fetched = chat.page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    scripts = [server.http.get(url).content for url in set(fetched) if url.endswith("js")]
    assert 0 < sum(len(gzip.compress(script)) for script in scripts) < 150_000


@pytest.mark.parametrize("options", [{"color_scheme": "light"}, {"color_scheme": "dark", "locale": "zh-CN", **PHONE}])
def test_nothing_bars_a_screen_reader_or_overflows(open_chat, user, model, axe, options):
    user.upload("desks.pdf", files.pdf(["Desks cost 300 francs."]))
    model.queue(search("desks", reasoning="Look it up."), RICH + "x" * 300)
    user.ask("What do desks cost?")
    chat = open_chat(user, f"#chat/{user.history()[0]['conversationId']}", **options)
    expect(chat.answer.locator(".katex, .hljs-keyword")).to_have_count(4)
    expect(chat.page.locator("html")).to_have_attribute("lang", options.get("locale", "en"))
    assert axe(chat.page) == []
    assert chat.page.locator(".scroller").evaluate("(box) => box.scrollWidth <= box.clientWidth")

    chat.marker(1).press("Enter")
    expect(chat.page.locator(".source mark")).to_be_visible()
    assert axe(chat.page) == []
    chat.page.keyboard.press("Escape")
    expect(chat.marker(1)).to_be_focused()
