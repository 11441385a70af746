"""Passwords, API keys and single sign-on."""

import re

from playwright.sync_api import expect

from tests.support.server import PASSWORD, Account


def test_a_new_password_keeps_this_page_and_signs_out_others(open_chat, user):
    chat, other = open_chat(user), open_chat(user)
    expect(other.box).to_be_visible()
    chat.choose(re.compile(f"^{user.username}"), "Change password")
    chat.page.get_by_label("Current password").fill(PASSWORD)
    chat.page.get_by_label("New password").fill("another long password")
    chat.confirm("Save")
    expect(other.button("Sign in")).to_be_visible()
    chat.ask("Still here?")
    expect(chat.answer).to_have_text("ok")


def test_a_token_in_a_link_signs_nobody_in(server, user, open_page):
    page = open_page(f"{server.url}/#token={user.token}")
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert page.url == f"{server.url}/"


def test_single_sign_on_comes_back_with_an_error_or_a_token(server, user, new_context):
    outcomes = ["error=No%20such%20account", f"token={user.token}"]
    page = new_context().new_page()
    page.route("**/auth/options", lambda route: route.fulfill(json={"setupNeeded": False, "oidc": {"name": "Acme"}}))
    page.route("**/oidc/start", lambda route: route.fulfill(status=302, headers={"Location": f"/#{outcomes.pop(0)}"}))
    page.goto(f"{server.url}/#library")
    page.get_by_role("button", name="Sign in with Acme").click()
    expect(page.get_by_role("alert")).to_have_text("No such account")
    page.get_by_role("button", name="Sign in with Acme").click()
    expect(page.get_by_role("heading", name="Library")).to_be_visible()
    assert page.url == f"{server.url}/#library"


def test_an_api_key_is_shown_once_and_works_until_it_is_deleted(chat, server, user, axe):
    chat.choose(re.compile(f"^{user.username}"), "API keys")
    chat.page.get_by_label("Name of a new key").fill("editor")
    chat.button("Create key").click()
    program = Account(server, user.username, chat.page.locator(".new-key code").inner_text())
    assert program.found("anything") == []
    assert axe(chat.page) == []

    chat.confirm("Close")
    chat.choose(re.compile(f"^{user.username}"), "API keys")
    chat.button("Delete the key editor").click()
    expect(chat.page.locator("body")).not_to_contain_text(program.token)
    chat.confirm("Delete")
    expect(chat.page.get_by_role("dialog")).to_have_count(1)
    assert program.request("POST", "/search", {"query": "anything"}).status_code == 401
