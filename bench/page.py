"""How the chat page holds up in a conversation of 500 turns. From the checkout: python -m bench.page"""

import gzip
import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from citewell.sdk.testing import Answer, ScriptedServer
from tests.support.server import Server, settings_for
from tests.web.chat_page import ChatPage

TURNS = 500
PARAGRAPH = "Annual leave is **fifteen days**, and 年假须提前申请. " * 5
ANSWER = (
    f"{PARAGRAPH}\n\n- one\n- two\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\nprint(1)\n```\n\n{PARAGRAPH}\n\n"
)
LONG = {"prose": ANSWER * 30, "one table": "| a | b |\n|---|---|\n" + "| some words | **12** |\n" * 800}

OPENED = "() => document.querySelector('article') && performance.now()"
ENDED = "() => !document.querySelector('.send.stop')"
SCRIPTS = "performance.getEntriesByType('resource').map((entry) => entry.name).filter((url) => url.endsWith('js'))"
WATCH_FRAMES = """() => {
    window.gaps = []
    const tick = (last) => requestAnimationFrame((now) => { gaps.push(now - last); tick(now) })
    window.watching ??= requestAnimationFrame(tick)
}"""


def frames(chat, what, action):
    chat.page.evaluate(WATCH_FRAMES)
    action()
    gaps = chat.page.evaluate("gaps")
    slow = statistics.quantiles(gaps, n=20)[-1]
    print(f"{what}: frames take {statistics.median(gaps):.0f} ms, {slow:.0f} ms at the 95th percentile")


def measure(page, server, model, conversation):
    chat = ChatPage(page)
    page.goto(server.url)
    chat.box.wait_for()
    size = sum(len(gzip.compress(server.http.get(url).content)) for url in page.evaluate(SCRIPTS))
    print(f"script before the first question: {size / 1000:.0f} KB gzipped")

    page.goto("about:blank")
    page.goto(f"{server.url}/#chat/{conversation}")
    print(f"opening {TURNS} turns: {page.wait_for_function(OPENED).json_value():.0f} ms")
    while (count := chat.turns.count()) < TURNS:
        page.locator(".scroller").evaluate("(box) => box.scrollTo(0, 0)")
        expect(chat.turns).not_to_have_count(count)

    # Looking an element up by its role would itself hold up a page of this size.
    page.locator("textarea").focus()
    frames(chat, "typing, all turns loaded", lambda: page.keyboard.type("How many days? " * 6, delay=30))
    for name, text in LONG.items():
        model.queue(Answer([text[at : at + 40] for at in range(0, len(text), 40)], pace=50))
        page.keyboard.type("More")
        page.keyboard.press("Enter")
        page.wait_for_function("() => document.querySelector('.send.stop')")
        frames(
            chat, f"streaming {len(text):,} characters of {name}", lambda: page.wait_for_function(ENDED, polling=500)
        )


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedServer(lambda _: Answer([ANSWER])) as model:
        server = Server(
            Path(folder), settings_for(model.url, chat={"model": "qwen-local/scripted", "windowMessages": 0})
        )
        try:
            tab = server.admin.tab()
            for number in range(TURNS):
                tab.ask(f"Question {number}")
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(f"{server.url}/healthz")
                page.evaluate("(token) => localStorage.setItem('citewell.token', token)", server.admin.token)
                measure(page, server, model, tab.frames[1]["conversationId"])
        finally:
            server.close()


if __name__ == "__main__":
    main()
