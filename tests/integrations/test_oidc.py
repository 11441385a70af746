from urllib.parse import parse_qsl

import httpx
import pytest

from tests.integrations.identity_provider import SECRET, IdentityProvider, new_key
from tests.support.server import Account

GROUPS = {"Engineering": "oidc-eng", "Sales": "oidc-sales", "Ghosts": "no-such-tag"}


@pytest.fixture(scope="module")
def running_provider(shared_server):
    for tag in ("oidc-eng", "oidc-sales", "oidc-by-hand"):
        shared_server.admin.call("POST", "/org-tags", {"id": tag})
    shared_server.admin.rpc("credentials.set", ref="OIDC_SECRET", value=SECRET)
    with IdentityProvider() as provider:
        yield provider
        provider.shutdown()


@pytest.fixture
def provider(server, running_provider):
    running_provider.reset()
    with server.changed("oidc", issuer=running_provider.url, clientSecretEnv="OIDC_SECRET", name="Acme", groups=GROUPS):
        yield running_provider


def browser():
    return httpx.Client(verify=False, trust_env=False)


def callback_for(server, tab):
    return tab.get(tab.get(f"{server.url}/api/v1/auth/oidc/start").headers["location"]).headers["location"]


def outcome(reply):
    page, _, fragment = reply.headers["location"].partition("#")
    assert page == "/"
    return dict(parse_qsl(fragment))


def attempt(server):
    with browser() as tab:
        return outcome(tab.get(callback_for(server, tab)))


def me(server):
    return Account(server, None, attempt(server)["token"]).call("GET", "/me")


def test_it_is_off_until_it_is_set_up(server, admin):
    assert server.http.get("/api/v1/auth/options").json()["oidc"] is None
    assert "not set up" in outcome(server.http.get("/api/v1/auth/oidc/start"))["error"]
    refusal = admin.rpc_reply("settings.replace", namespace="oidc", value={"issuer": "http://id.example.invalid"})
    assert refusal["error"]["data"]["path"] == "issuer"


def test_groups_give_and_take_their_tags_at_each_sign_in(server, admin, provider):
    assert server.http.get("/api/v1/auth/options").json()["oidc"] == {"name": "Acme"}
    provider.person |= {"preferred_username": "张 三", "groups": ["Engineering", "Ghosts", "oidc-sales"]}
    first = me(server)
    assert (first["username"], first["role"], first["orgTags"]) == ("张-三", "user", ["oidc-eng"])

    admin.call("PATCH", f"/users/{first['id']}", {"orgTags": ["oidc-eng", "oidc-by-hand"]})
    provider.person = {"sub": provider.person["sub"], "preferred_username": "renamed"}
    provider.userinfo = {"groups": "Sales"}

    assert me(server) == first | {"orgTags": ["oidc-by-hand", "oidc-sales"]}
    assert SECRET not in server.output


def test_a_name_never_opens_someone_elses_account(server, admin, provider):
    provider.person["preferred_username"] = "Admin"
    account = me(server)
    assert account["id"] != admin.id and account["role"] == "user" and account["username"].startswith("Admin-")

    admin.call("PATCH", f"/users/{account['id']}", {"disabled": True})
    assert "disabled" in attempt(server)["error"]


def test_an_answer_holds_once_and_only_in_the_browser_that_asked(server, provider):
    with browser() as mine, browser() as other:
        callback = callback_for(server, mine)
        assert "another browser" in outcome(other.get(callback))["error"]
        callback_for(server, other)
        assert "another browser" in outcome(other.get(callback))["error"]
        assert "token" in outcome(mine.get(callback))
        assert "expired" in outcome(mine.get(callback))["error"]


@pytest.mark.parametrize(
    "claims", [{"nonce": "other"}, {"aud": "other"}, {"azp": "other"}, {"iss": "https://other.invalid"}, {"exp": 1}]
)
def test_a_token_for_another_occasion_is_refused(server, provider, claims):
    provider.person |= claims
    assert "provider's token" in attempt(server)["error"]


def test_a_token_that_the_provider_did_not_sign_is_refused(server, provider):
    for provider.signing in [(new_key(), "RS256"), ("k" * 32, "HS256"), (None, "none")]:
        assert "not valid" in attempt(server)["error"]


def test_who_may_sign_in(server, provider):
    with server.changed("oidc", allowedGroups=["Sales"], allowedDomains=["Acme.test"]):
        assert "no group" in attempt(server)["error"]
        provider.person |= {"groups": ["Sales"], "email": "li@acme.test", "email_verified": False}
        assert "no verified email" in attempt(server)["error"]
        provider.person["email_verified"] = True
        assert me(server)["username"] == "li@acme.test"


def test_a_missing_secret_is_named(server, provider):
    with server.changed("oidc", clientSecretEnv="NO_SUCH_SECRET"):
        assert "NO_SUCH_SECRET" in attempt(server)["error"]
