import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.chat_page import ChatPage

AXE = Path(__file__).parents[2] / "host/web/node_modules/axe-core/axe.min.js"
REPORT_VIOLATIONS = """
addEventListener("securitypolicyviolation", (event) => {
    reportViolation(`${event.violatedDirective} ${event.blockedURI}`)
})
"""

expect.set_options(timeout=15_000)


# Playwright keeps an event loop running, so it has to end with this package, before any async test begins.
@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_context(browser):
    """Makes fresh browser profiles. An uncaught error or a policy violation in any of them fails the test."""
    contexts, faults = [], []

    def make(**options):
        context = browser.new_context(**{"locale": "en-US", "reduced_motion": "reduce", **options})
        context.set_default_timeout(15_000)
        context.on("weberror", lambda event: faults.append(str(event.error)))
        context.expose_function("reportViolation", lambda violation: faults.append(violation))
        context.add_init_script(REPORT_VIOLATIONS)
        contexts.append(context)
        return context

    yield make
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def open_page(new_context):
    """Opens a URL in a fresh profile, signed in if given a token. Options are those of a Playwright context."""

    def open_(url, token=None, **options):
        if token:
            origin = "/".join(url.split("/")[:3])
            storage = [{"name": "citewell.token", "value": token}]
            options["storage_state"] = {"origins": [{"origin": origin, "localStorage": storage}]}
        page = new_context(**options).new_page()
        page.goto(url)
        return page

    return open_


@pytest.fixture
def open_chat(open_page):
    """Opens the chat page as an account, at a place such as `#library`."""
    return lambda account, place="", **options: ChatPage(
        open_page(f"{account.server.url}/{place}", account.token, **options)
    )


@pytest.fixture
def chat(open_chat, user):
    return open_chat(user)


@pytest.fixture
def axe():
    """Lists a page's serious and critical accessibility faults."""
    if not AXE.exists():
        pytest.skip("axe-core is missing: run `npm ci` in host/web")

    def audit(page):
        page.evaluate(AXE.read_text(encoding="utf-8"))
        violations = page.evaluate("axe.run({preload: false}).then((result) => result.violations)")
        return [
            f"{violation['id']}: {node['html']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]

    return audit
