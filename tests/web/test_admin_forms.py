"""Forms generated from a third party's schema, and two pages that edit one section."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.server import Server, eventually, settings_for

SURVEY = """
from typing import Annotated, Literal
from msgspec import Meta
from citewell.sdk import CredentialName, Name, Positive, Section, about, hookimpl

class Site(Section):
    id: Name
    weight: float = 1.0

class Retry(Section):
    tries: Positive = 2
    pause_ms: Positive = 100

class Settings(Section):
    greeting: Annotated[str, about("Said first", "开场白")] = "Hello"
    page_size: Annotated[int, Meta(ge=1, le=5000)] | None = 10
    is_polite: bool = True
    tone: Literal["plain", "warm"] = "plain"
    token_env: CredentialName | None = None
    sites: tuple[Site, ...] = ()
    mirrors: tuple[Site, ...] = (Site(id="near"), Site(id="far", weight=0.5))
    headers: dict[str, str] = {}
    retry: Retry = Retry(tries=5)
    either: int | list[str] = 0

@hookimpl
def settings_section():
    return Settings
"""

WITH_PAGE = """
from pathlib import Path
from citewell.sdk import Section, SettingsPage, hookimpl

class Settings(Section):
    greeting: str = "Hello"

@hookimpl
def settings_section():
    return Settings

@hookimpl
def settings_page():
    return SettingsPage(__name__, Path(__file__).parent / "index.js")
"""

PLUGINS = {
    "survey": {"__init__.py": SURVEY},
    "crashing": {"__init__.py": "raise RuntimeError('<b>no licence</b>')"},
    "unmountable": {"__init__.py": WITH_PAGE, "index.js": "export function mount() { throw new Error('no canvas') }"},
    "watcher": {
        "__init__.py": WITH_PAGE,
        "index.js": """export async function mount(element, host) {
            const { plugins } = await host.rpc("plugins.list");
            element.append(`${host.locale} ${plugins.some(({ name }) => name === host.namespace)}`);
            host.onUpdate(({ namespace }) => element.append(` saw ${namespace}`));
        }""",
    },
}


def distribution(name, files):
    return {f"{name}/{path}": text for path, text in files.items()} | {
        f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}-1.0.dist-info/RECORD": "",
        f"{name}-1.0.dist-info/entry_points.txt": f"[citewell]\n{name} = {name}\n",
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    for name, files in PLUGINS.items():
        for path, text in distribution(name, files).items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    environment = {"PYTHONPATH": str(folder), "CITEWELL_ALLOW_PLUGIN_INSTALL": "1"}
    server = Server(tmp_path_factory.mktemp("server"), settings_for(), environment=environment)
    yield server
    server.close()


@pytest.fixture
def visit(site, open_page):
    return lambda place, **options: open_page(f"{site.url}/admin#{place}", site.admin.token, **options)


@pytest.fixture
def survey(site):
    """Reads the section, or with a value, writes it."""

    def access(value=None):
        if value is not None:
            site.admin.rpc("settings.replace", namespace="survey", value=value)
        return site.admin.section("survey")["value"]

    access({})
    return access


SLOW_LINK = """() => {
    const send = fetch;
    fetch = (...request) => new Promise((go) => setTimeout(go, 800)).then(() => send(...request));
}"""


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("button", name="Discard")).to_be_hidden()


def row(page, name):
    return page.get_by_role("group", name=name, exact=True)


def test_every_kind_of_field_saves_only_what_was_set(site, survey, visit, axe):
    page = visit("settings/survey")
    page.get_by_label("Greeting").press_sequentially("Good day ")
    page.get_by_label("Page size").fill("１,０００")
    page.get_by_label("Is polite").click(click_count=2)
    page.get_by_label("Tone").select_option(label="warm")
    page.get_by_label("Token", exact=True).fill("sk-typed-here")
    row(page, "Mirrors 1").get_by_label("Weight").press_sequentially("0.25")
    page.get_by_label("New name in Headers").fill("X-Team")
    page.keyboard.press("Enter")
    page.get_by_label("X-Team", exact=True).fill("blue")
    page.get_by_text("Retry", exact=True).click()
    page.get_by_label("Pause ms").fill("7")
    page.get_by_label("Either").fill('["a"]')
    assert axe(page) == []
    save(page)

    assert survey() == {
        "greeting": "Good day ",
        "pageSize": 1000,
        "tone": "warm",
        "tokenEnv": "SURVEY_TOKEN",
        "mirrors": [{"id": "near", "weight": 0.25}, {"id": "far", "weight": 0.5}],
        "headers": {"X-Team": "blue"},
        "retry": {"tries": 5, "pauseMs": 7},
        "either": ["a"],
    }
    expect(page.get_by_text("Stored, encrypted")).to_be_visible()
    assert "sk-typed-here" not in site.settings.read_text(encoding="utf-8") + site.output + page.content()

    page.get_by_label("Greeting").clear()
    page.get_by_label("Off").check()
    save(page)
    assert "greeting" not in survey()
    assert survey()["pageSize"] is None


def test_an_error_opens_its_fold_and_takes_the_focus(survey, visit):
    page = visit("settings/survey", locale="zh-CN")
    expect(page.get_by_text("开场白")).to_be_visible()
    page.evaluate(SLOW_LINK)
    page.get_by_text("Retry", exact=True).click()
    page.get_by_label("Tries").fill("0")
    page.get_by_text("Retry", exact=True).click()
    page.get_by_role("button", name="保存", exact=True).click()

    expect(page.get_by_label("Tries")).to_be_focused()
    expect(page.get_by_label("Tries")).to_have_accessible_description("必须大于 0。")
    assert survey() == {}
    page.keyboard.type("3")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.keyboard.press("Enter")
    eventually(lambda: survey() == {"retry": {"tries": 3}})


def test_a_row_keeps_the_focus_while_typed_in_moved_and_displaced(survey, visit):
    survey({"sites": [{"id": "one"}]})
    page = visit("settings/survey")
    page.get_by_role("button", name="Add to Sites").click()
    page.keyboard.type(" tw")
    survey({"sites": [{"id": "zero"}, {"id": "one"}]})
    expect(row(page, "Sites 3").get_by_label("ID")).to_be_focused()
    page.keyboard.type("o")

    page.get_by_role("button", name="Move up: Sites 3").press("Enter")
    expect(page.get_by_role("button", name="Move up: Sites 2")).to_be_focused()
    page.get_by_role("button", name="Remove: Sites 1").press("Enter")
    expect(page.get_by_role("button", name="Add to Sites")).to_be_focused()
    save(page)
    assert survey() == {"sites": [{"id": "two"}, {"id": "one"}]}


def test_two_pages_converge_and_neither_loses_its_draft(survey, visit):
    survey({"sites": [{"id": "a"}, {"id": "b"}, {"id": "c"}]})
    mine, theirs = visit("settings/survey"), visit("settings/survey")
    mine.get_by_label("Greeting").fill("Mine")
    mine.get_by_label("Token", exact=True).fill("sk-unsaved")
    row(mine, "Sites 2").get_by_label("ID").fill("b2")
    mine.get_by_role("link", name="Models").click()

    theirs.get_by_label("Greeting").fill("Theirs")
    theirs.get_by_label("Page size").fill("50")
    row(theirs, "Sites 2").get_by_label("Weight").fill("2")
    theirs.get_by_role("button", name="Remove: Sites 1").click()
    save(theirs)

    mine.get_by_role("link", name="survey Unsaved changes").click()
    expect(mine.get_by_label("Page size")).to_have_value("50")
    expect(mine.get_by_label("Token", exact=True)).to_have_value("sk-unsaved")
    expect(mine.get_by_role("status")).to_contain_text('greeting Saving replaces their value, "Theirs"')
    save(mine)

    expect(theirs.get_by_label("Greeting")).to_have_value("Mine")
    expect(theirs.get_by_text("Unsaved changes")).to_be_hidden()
    sites = [{"id": "b2", "weight": 2}, {"id": "c"}]
    assert survey() == {"greeting": "Mine", "pageSize": 50, "tokenEnv": "SURVEY_TOKEN", "sites": sites}


def test_a_save_that_races_another_overwrites_nothing(survey, visit):
    page = visit("settings/survey")

    def overtake(route):
        if "settings.replace" in route.request.post_data and not survey():
            survey({"tone": "warm"})
        route.continue_()

    page.route("**/rpc", overtake)
    page.get_by_label("Greeting").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Someone else saved")
    assert survey() == {"tone": "warm"}
    save(page)
    assert survey() == {"tone": "warm", "greeting": "Mine"}


def test_history_shows_a_change_and_restores_a_revision(site, survey, visit):
    survey({"greeting": "Earlier"})
    revision = site.admin.section("survey")["revision"]
    survey({"greeting": "Later"})
    page = visit("history")
    expect(page.get_by_label(f"survey revision {revision + 1}", exact=True)).to_contain_text('greeting"Earlier""Later"')
    page.get_by_label(f"survey revision {revision}", exact=True).get_by_role("button", name="Restore").click()
    page.get_by_role("dialog").get_by_role("button", name="Restore").click()
    expect(page.get_by_label(f"survey revision {revision + 2}", exact=True)).to_contain_text("Current")
    assert survey() == {"greeting": "Earlier"}


def test_a_broken_file_is_named_with_its_line_until_it_is_fixed(site, visit):
    page = visit("models")
    good = site.settings.read_text(encoding="utf-8")
    site.settings.write_text(f"chat:\n  maxRound: 2\n{good}", encoding="utf-8")
    expect(page.get_by_role("alert")).to_contain_text("on line 2")
    expect(page.get_by_role("alert")).to_contain_text("did you mean maxRounds")
    site.settings.write_text(good, encoding="utf-8")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_plugins_show_their_errors_and_switch_off_and_on(visit):
    page = visit("plugins")
    expect(page.get_by_label("crashing", exact=True)).to_contain_text("RuntimeError: <b>no licence</b>")
    entry, link = page.get_by_label("survey", exact=True), page.get_by_role("link", name="survey")
    entry.get_by_role("button", name="Disable").click()
    expect(link).to_be_hidden()
    entry.get_by_role("button", name="Enable").click()
    expect(link).to_be_visible()


def test_a_plugin_is_installed_and_uninstalled(visit, tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "latecomer-1.0-py3-none-any.whl", "w") as archive:
        for path, text in distribution("latecomer", PLUGINS["survey"]).items():
            archive.writestr(path, text)
    page = visit("plugins")
    dialog, link = page.get_by_role("dialog"), page.get_by_role("link", name="latecomer")
    page.get_by_role("button", name="Install a plugin").click()
    dialog.get_by_role("textbox").fill(str(wheel))
    page.keyboard.press("Enter")
    expect(link).to_be_visible(timeout=60_000)
    page.get_by_role("button", name="Uninstall").click()
    dialog.get_by_role("button", name="Uninstall").click()
    expect(link).to_be_hidden()


def test_a_plugins_page_gets_the_host_and_a_broken_one_gives_way_to_the_form(survey, visit):
    page = visit("settings/watcher")
    expect(page.get_by_role("main")).to_contain_text("en true")
    page.get_by_label("Language").select_option("zh")
    expect(page.get_by_role("main")).to_contain_text("zh true")
    survey({"tone": "warm"})
    expect(page.get_by_role("main")).to_contain_text("zh true saw survey")

    page.get_by_role("link", name="unmountable").click()
    expect(page.get_by_role("alert")).to_contain_text("no canvas")
    expect(page.get_by_label("Greeting")).to_be_editable()


def test_stored_settings_that_are_not_in_force_are_named(visit):
    def as_after_an_upgrade(route):
        reply = route.fetch().json()
        for section in reply["result"].get("sections", ()):
            section["problem"] = "maxRounds: Expected `int`" if section["namespace"] == "chat" else None
        route.fulfill(json=reply)

    page = visit("models")
    page.route("**/rpc", as_after_an_upgrade)
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("stored chat settings")
    expect(page.get_by_role("alert")).to_contain_text("maxRounds: Expected `int`")
    page.unroute_all(behavior="ignoreErrors")
