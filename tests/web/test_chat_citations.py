"""Markers, the sources that they open, and answers that try to be more than text."""

import pytest
from playwright.sync_api import expect

from citewell.sdk.testing import Answer
from tests.support import files
from tests.web.chat_page import search


def test_markers_link_in_prose_and_not_in_code(chat, user, model):
    user.upload("a.txt", "Kiwi one.")
    user.upload("b.txt", "Kiwi two.")
    text = (
        "Use `arr[1]` [1, 2] or【2】, not [99]. See [1-2] and https://example.com/a[1]。\n\n"
        "```\nb = arr[2]\n```\n\n[1]: https://example.com/b"
    )
    model.queue(search("kiwi"), Answer(list(text), pace=200))
    chat.ask("Kiwi?")
    expect(chat.answer.locator(".marker")).to_have_text(["1", "2", "2", "1", "2", "1", "1"])
    expect(chat.answer.locator("code")).to_have_text(["arr[1]", "b = arr[2]"])
    expect(chat.answer).to_contain_text("not [99].")
    expect(chat.answer.get_by_role("link")).to_have_text(["https://example.com/a", "https://example.com/b"])


def test_each_number_opens_its_own_passage_live_and_in_history(chat, user, model):
    user.upload("policy.txt", "Berlin staff get thirty days.")
    user.upload("policy.txt", "Shanghai staff get fifteen days.")
    model.queue(search("Berlin"), search("Shanghai", "Berlin"), "Thirty [1] or fifteen [2], never [3].")
    chat.ask("Leave?")
    for _ in ("live", "history"):
        expect(chat.answer.locator(".marker")).to_have_count(2)
        for number, city in ((1, "Berlin"), (2, "Shanghai")):
            chat.marker(number).hover()
            expect(chat.page.get_by_role("tooltip")).to_contain_text(city)
            chat.marker(number).click()
            expect(chat.source.locator(".cited")).to_contain_text(city)
        chat.page.reload()


def test_html_script_links_and_images_stay_text(chat, server, model):
    pieces = [
        f'<img src="{server.url}/fetched" onerror="alert(1)"><script>alert(1)</script>',
        "[click](javascript:alert(1)) <javascript:alert(1)> [data](data:text/html,x)",
        f"![secret]({server.url}/fetched.png)",
    ]
    maths = rf"$\href{{javascript:alert(1)}}{{x}} \includegraphics{{{server.url}/fetched}}$"
    requested = []
    chat.page.on("request", lambda request: requested.append(request.url))
    model.queue("\n\n".join([*pieces, maths, "```html\n<img src=fetched>\n```"]))
    chat.ask("<i>Go</i>")
    expect(chat.answer.locator(".katex, .hljs-tag")).to_have_count(2)
    for piece in pieces:
        expect(chat.answer).to_contain_text(piece)
    expect(chat.turns.locator("img, script, i, a:not([href^=http])")).to_have_count(0)
    assert not [url for url in requested if "fetched" in url]


@pytest.mark.parametrize(
    ("filler", "fact", "query"),
    [
        ("Nothing of note is said here. ", "The well-known office safe opens at nine. ", "safe"),
        ("这一段没有什么值得注意的内容。", "员工每年享有十五天带薪年假，须提前申请。", "带薪年假"),
    ],
)
def test_a_pdf_opens_at_its_page_with_the_passage_marked(chat, user, model, filler, fact, query):
    user.upload("rules.pdf", files.pdf([filler, filler * 110 + fact + filler * 60, filler]))
    model.queue(search(query), "See [1].")
    chat.ask("When?")
    chat.marker(1).click()
    expect(chat.source.get_by_text("2 / 3")).to_be_visible()
    expect(chat.source.locator("mark").first).to_be_in_viewport()
    cited = user.history()[0]["citations"]["1"]["text"]
    assert "".join("".join(chat.source.locator("mark").all_text_contents()).split()) == "".join(cited.split())

    chat.button("Next page").click()
    expect(chat.source.locator(".pdf-text")).to_have_text(filler)
    expect(chat.source.locator("mark")).to_have_count(0)
    chat.button("Extracted text").click()
    expect(chat.source.locator(".cited")).to_contain_text(query)


def test_a_source_says_that_it_changed_or_is_gone(chat, user, model):
    document = user.upload("fee.txt", "The fee is ten francs.")["id"]
    model.queue(search("fee"), "Ten [1].")
    chat.ask("Fee?")

    user.call("PUT", f"/documents/{document}/content", files={"file": ("fee.txt", b"The fee is twelve francs.")})
    user.settled(document)
    chat.marker(1).click()
    expect(chat.source.get_by_role("alert")).to_contain_text("has changed")
    expect(chat.source).to_contain_text("ten francs")
    chat.button("Show the current version").click()
    expect(chat.source).to_contain_text("twelve francs")

    user.call("DELETE", f"/documents/{document}")
    chat.marker(1).click()
    expect(chat.source.get_by_role("alert")).to_contain_text("was removed")
    expect(chat.source).not_to_contain_text("francs")
    chat.page.reload()
    chat.marker(1).hover()
    expect(chat.page.get_by_role("tooltip")).to_contain_text("was removed")


def test_a_failed_model_leaves_the_best_passages(chat, user, model):
    user.upload("wifi.txt", "访客无线网络的密码在前台。")
    model.queue(Answer(status=401))
    chat.ask("无线网络的密码在哪里？")
    expect(chat.turns).to_contain_text("AI 服务暂时不可用")
    chat.turns.get_by_role("button", name="wifi.txt").click()
    expect(chat.source.locator(".cited")).to_have_text("访客无线网络的密码在前台。")
