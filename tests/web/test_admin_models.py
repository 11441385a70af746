"""From the set-up link to an answer, the Qwen plugin's own page, and the Models page."""

import pytest
from playwright.sync_api import expect

from citewell.sdk.testing import Answer, ScriptedServer
from tests.support.server import MODEL, PASSWORD, Server, settings_for
from tests.web.test_admin_forms import row, save

QWEN = "llm-qwen-local"


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"), settings_for())
    yield server
    server.close()


@pytest.fixture
def upstream():
    with ScriptedServer() as model:
        yield model


@pytest.fixture
def site(own_server, upstream):
    for namespace in (QWEN, "chat"):
        own_server.admin.rpc("settings.replace", namespace=namespace, value=settings_for(upstream.url)[namespace])
    return own_server


@pytest.fixture
def visit(site, open_page):
    return lambda place: open_page(f"{site.url}/admin#{place}", site.admin.token)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_first_run_goes_from_the_set_up_link_to_an_answer(new_server, upstream, open_page):
    server = new_server(settings_for(), environment={"CITEWELL_ADMIN_PASSWORD": None})
    upstream.queue("Hello from Qwen.")
    page = open_page(server.setup_link)
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    click(page, "Create admin")

    expect(page.get_by_role("region", name="deepseek")).to_contain_text("Dormant")
    page.get_by_role("region", name="qwen-local").get_by_role("link", name="Set up").click()
    page.get_by_label("Endpoint").fill(upstream.url)
    click(page, "Discover models")
    expect(row(page, "Models 1")).to_be_visible()
    save(page)
    click(page, "Use scripted")
    page.get_by_role("link", name="Ask a question").click()
    page.get_by_placeholder("Ask about your documents").fill("Hello?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Hello from Qwen.").first).to_be_visible()


def test_discovery_uses_the_draft_and_merges_into_its_rows(site, visit, axe):
    before = site.admin.section(QWEN)["value"]
    page = visit(f"settings/{QWEN}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Qwen 本地 (vLLM)")
    with ScriptedServer() as other:
        other.models = [{"id": name, "max_model_len": 4096} for name in ("new", "scripted", "Qwen/Qwen3.8-27B")]
        page.get_by_label("Endpoint").fill(other.url)
        page.get_by_label("API key").fill("sk-draft")
        row(page, "Models 1").get_by_label("Name", exact=True).fill("Mine")
        row(page, "Models 1").get_by_label("Preserve thinking").uncheck()
        click(page, "Discover models")
        expect(page.get_by_text("New to this list: 2.")).to_be_visible()
        assert other.requests[0].headers["authorization"] == "Bearer sk-draft"
        assert site.admin.section(QWEN)["value"] == before

        row(page, "Models 2").get_by_label("Context window").fill("2048")
        click(page, "Discover models")
        expect(page.get_by_text("New to this list: 0.")).to_be_visible()
    row(page, "Models 3").get_by_text("Reasoning efforts").first.click()
    assert axe(page) == []

    row(page, "Efforts 2").get_by_label("Sent as").clear()
    click(page, "Save")
    expect(row(page, "Efforts 2").get_by_label("Sent as")).to_be_focused()
    expect(row(page, "Efforts 2")).to_contain_text("needs a wire value")
    page.keyboard.type("minimal")
    page.get_by_label("Image budget per request").fill("4,000,000")
    save(page)

    saved = site.admin.section(QWEN)["value"]
    kept, new, preset = saved["models"]
    assert kept == before["models"][0] | {"name": "Mine", "preserveThinking": False, "contextWindow": 4096}
    assert new == {"id": "new", "contextWindow": 2048}
    assert (preset["multimodal"], preset["contextWindow"]) == (True, 4096)
    assert preset["reasoning"]["efforts"][1] == {"id": "low", "wire": "minimal"}
    assert saved["maxRequestImageBytes"] == 4_000_000


def test_a_key_is_stored_kept_cleared_and_missed(site, upstream, visit):
    def key_sent():
        assert site.admin.ask("Hello?")["status"] == "completed"
        return upstream.requests[-1].headers.get("authorization")

    page = visit(f"settings/{QWEN}")
    page.get_by_label("API key").fill(" sk-secret ")
    save(page)
    expect(page.get_by_label("API key")).to_have_value("")
    assert site.admin.section(QWEN)["value"]["apiKeyEnv"] == "QWEN_LOCAL_API_KEY"

    page.get_by_label("API key").fill("second thoughts")
    page.get_by_label("API key").clear()
    page.get_by_label("Idle timeout").fill("9000")
    save(page)
    assert key_sent() == "Bearer sk-secret"

    click(page, "Clear")
    save(page)
    assert key_sent() is None
    assert site.admin.rpc("credentials.describe", refs=["QWEN_LOCAL_API_KEY"])["credentials"][0]["source"] is None

    with site.changed(QWEN, apiKeyEnv="NOWHERE_KEY"):
        expect(page.get_by_text("NOWHERE_KEY is neither stored nor in the environment")).to_be_visible()


@pytest.mark.parametrize("namespace", [QWEN, "llm-deepseek"])
def test_the_connection_is_tested_on_the_unsaved_draft(site, visit, namespace):
    before = site.admin.section(namespace)
    page = visit(f"settings/{namespace}")
    with ScriptedServer() as other:
        page.get_by_label("Endpoint").fill(other.url)
        page.get_by_label("API key").fill("sk-draft")
        click(page, "Test connection")
        expect(page.get_by_role("dialog")).to_contain_text("PassedStreaming")
        expect(page.get_by_role("dialog")).to_contain_text("FailedToolsThe model answered without calling")
        assert {request.headers["authorization"] for request in other.requests} == {"Bearer sk-draft"}
    assert site.admin.section(namespace) == before


def test_an_endpoint_is_added_and_becomes_the_fallback_of_a_tripped_route(site, upstream, visit):
    page = visit("models")
    with ScriptedServer(lambda _: "From the spare.") as spare:
        page.get_by_role("link", name="Add a route").click()
        click(page, "Add to Endpoints")
        page.keyboard.type("spare")
        row(page, "Endpoints 1").get_by_label("Endpoint").fill(spare.url)
        page.get_by_label("API key").fill("sk-spare")
        save(page)
        assert site.admin.section("llm-openai")["value"]["endpoints"][0]["apiKeyEnv"] == "OPENAI_SPARE_API_KEY"
        click(page, "Discover models")
        click(page, "Add this one")
        save(page)

        page.get_by_role("link", name="Models").click()
        expect(page.get_by_role("region", name="spare")).to_contain_text("Active")
        click(page, "Add to Fallback order")
        page.get_by_role("combobox", name="Fallback order 1").select_option(label="spare/scripted")
        save(page)
        assert site.admin.section("chat")["value"] == {"model": MODEL, "fallbacks": ["spare/scripted"]}

        upstream.respond = lambda _: Answer(status=503)
        assert {site.admin.ask("Hello?")["text"] for _ in range(5)} == {"From the spare."}
    expect(page.get_by_role("region", name="qwen-local")).to_contain_text("Breaker open")
    expect(page.get_by_role("region", name="qwen-local")).to_contain_text("Last error SERVER")
