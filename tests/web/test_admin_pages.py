"""Users, prompts, usage and feedback; and every page's accessibility."""

import pytest
from playwright.sync_api import expect

from citewell.sdk.testing import Answer
from tests.support.server import PASSWORD
from tests.web.test_admin_forms import save


@pytest.fixture
def visit(server, open_page):
    return lambda place, **options: open_page(f"{server.url}/admin#{place}", server.admin.token, **options)


@pytest.fixture
def disliked(server, model):
    """The user who disliked an answer that cites a private document and a public one."""
    user = server.new_user()
    user.upload("diary.txt", "The zeppelin hangar key is under my mat.")
    public = server.admin.upload("hangar.txt", "The zeppelin hangar opens at nine.", visibility="public")
    model.queue(Answer(calls=[("search_knowledge", {"query": "zeppelin hangar"})]), "It opens at **ten** [1][2].")
    done = user.ask("When does the <i>hangar</i> open?")
    user.call("POST", f"/generations/{done['generationId']}/feedback", {"rating": "down", "reason": "Wrong hour"})
    yield user
    server.admin.call("DELETE", f"/documents/{public['id']}")


def submit(page, action="Save"):
    page.get_by_role("dialog").get_by_role("button", name=action).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_users_tags_and_balances(server, visit, axe):
    page = visit("users")
    for tag, parent in [("研发", ""), ("研发 #2", "研发")]:
        page.get_by_role("button", name="Add tag").click()
        page.get_by_role("dialog").get_by_label("Name").fill(tag)
        page.get_by_label("Under").select_option(parent)
        submit(page)

    page.get_by_role("button", name="Add user").click()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("checkbox", name="研发 #2").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("is taken")
    page.get_by_label("Username").fill("newcomer")
    submit(page)
    newcomer = server.sign_in("newcomer")
    assert newcomer.call("GET", "/me")["orgTags"] == ["研发 #2"]

    page.get_by_role("button", name="Edit newcomer").click()
    assert axe(page) == []
    page.get_by_label("Token balance").fill("50,000")
    submit(page)
    assert newcomer.balance == 50_000

    # What is spent while the dialog is open is not given back.
    page.get_by_role("button", name="Edit newcomer").click()
    newcomer.ask("Hello?")
    page.get_by_label("Role").select_option("admin")
    page.get_by_role("checkbox", name="研发", exact=True).check()
    submit(page)
    me = newcomer.call("GET", "/me")
    assert (me["role"], me["tokenBalance"]) == ("admin", 50_000 - 120)

    page.get_by_role("button", name="Delete 研发 #2").click()
    submit(page, "Delete")
    assert newcomer.call("GET", "/me")["orgTags"] == ["研发"]

    page.get_by_role("searchbox").fill("NEWCOM")
    expect(page.get_by_role("row")).to_have_count(2)
    page.get_by_role("button", name="Edit newcomer").click()
    page.get_by_label("Disabled").check()
    submit(page)
    assert newcomer.request("GET", "/me").status_code == 401


def test_a_user_is_told_that_the_page_is_for_admins(server, user, open_page):
    expect(open_page(f"{server.url}/admin", user.token).get_by_role("heading")).to_have_text("This page is for admins.")


def test_installing_is_not_offered_unless_the_operator_allows_it(visit):
    page = visit("plugins")
    expect(page.get_by_text("CITEWELL_ALLOW_PLUGIN_INSTALL=1")).to_be_visible()
    expect(page.get_by_role("button", name="Install")).to_be_hidden()


def test_a_template_is_previewed_before_it_is_saved(server, visit):
    with server.changed("prompts"):
        page = visit("settings/prompts")
        page.get_by_text("Preview").click()
        page.get_by_label("Rules").fill("Answer in verse.")
        expect(page.locator("pre")).to_contain_text("Answer in verse.")
        expect(page.locator("pre")).to_contain_text(page.get_by_label("How to answer").input_value())
        save(page)
        assert server.admin.section("prompts")["value"] == {
            "templates": [{"id": "default", "rules": "Answer in verse."}]
        }


def test_usage_and_a_disliked_answer_with_the_sources_that_the_admin_may_read(server, disliked, visit):
    page = visit("feedback")
    entry = page.get_by_role("article").filter(has_text=disliked.username)
    expect(entry.get_by_role("heading")).to_have_text("When does the <i>hangar</i> open?")
    expect(entry).to_contain_text("Wrong hour")
    entry.get_by_text("hangar.txt").click()
    expect(entry).to_contain_text("opens at nine")
    expect(entry).to_contain_text("not yours to read")

    page.get_by_role("link", name="Usage").click()
    page.get_by_role("button", name="7 days").click()
    turns = sum(day["turns"] for day in server.admin.call("GET", "/usage", params={"days": 7})["days"])
    expect(page.get_by_role("definition").first).to_have_text(f"{turns:,}")
    bars = page.get_by_role("img", name="Questions a day").locator("i")
    expect(bars).to_have_count(7)
    assert [bar.bounding_box()["height"] > 0 for bar in bars.all()[:5]] == [False] * 5
    assert any(bar.bounding_box()["height"] > 0 for bar in bars.all()[5:])


@pytest.mark.parametrize(
    "options",
    [{}, {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 360, "height": 700}}],
    ids=["english-light", "chinese-dark-phone"],
)
def test_every_page_is_accessible_and_fits_the_screen(server, disliked, visit, axe, options):
    page = visit("models", **options)
    links = page.locator("nav a")
    expect(links.nth(10)).to_be_attached()
    for place in links.evaluate_all("links => links.map((link) => link.hash)"):
        page.goto(f"{server.url}/admin{place}")
        expect(page.locator("[aria-current=page]")).to_have_attribute("href", place)
        expect(page.locator("main .card").first).to_be_visible()
        expect(page.locator(".pending")).to_have_count(0)
        assert axe(page) == [], place
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
