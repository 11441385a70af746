"""Set-up, signing in, and what ends a session."""

import base64
import json
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import jwt
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from citewell.sdk.testing import Answer
from citewell.settings.cipher import Cipher
from citewell.settings.store import SIGNING_KEY
from tests.support.server import PASSWORD, Account, eventually


def signed(claims, key):
    return jwt.encode(claims, jwt.Key.load(key, "HS256"), "HS256")


def log_in(server, username, password):
    return server.http.post("/api/v1/auth/login", json={"username": username, "password": password})


def test_the_first_admin_comes_from_a_one_time_link(new_server):
    server = new_server(environment={"CITEWELL_ADMIN_PASSWORD": None})
    listening = {
        each.laddr.ip for each in psutil.Process(server.process.pid).net_connections() if each.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}
    assert server.http.get("/api/v1/auth/options").json()["setupNeeded"]
    account = {"setupToken": server.setup_link.partition("=")[2], "username": "管理员", "password": PASSWORD}

    def set_up(**changes):
        return server.http.post("/api/v1/auth/setup", json=account | changes).status_code

    assert [set_up(setupToken="guess"), set_up(password="short"), set_up(), set_up(username="b")] == [
        404,
        400,
        200,
        404,
    ]
    assert server.sign_in("管理员").call("GET", "/me")["role"] == "admin"


def test_only_admins_make_accounts(server, admin, user):
    account = {"username": "newcomer", "password": PASSWORD}
    assert server.http.post("/api/v1/users", json=account).status_code == 401
    assert user.request("POST", "/users", account).status_code == 403
    assert user.request("PATCH", f"/users/{user.id}", {"role": "admin"}).status_code == 403
    assert admin.request("POST", "/operator/token", {"username": user.username}).status_code == 403
    assert admin.request("POST", "/users", account | {"username": user.username.upper()}).status_code == 409
    assert admin.request("POST", "/users", account | {"orgTags": ["unknown"]}).status_code == 400


def test_the_last_admin_stays(new_server):
    admin = new_server().admin
    for changes in ({"role": "user"}, {"disabled": True}):
        assert admin.request("PATCH", f"/users/{admin.id}", changes).status_code == 409


def test_a_forged_token_is_a_401_problem(server, user):
    claims = jwt.decode(user.token, options={"verify_signature": False})
    head, _, signature = user.token.split(".")
    altered = base64.urlsafe_b64encode(json.dumps(claims | {"sub": server.admin.id}).encode()).decode().rstrip("=")
    for token in ("x", jwt.encode(claims, None, "none"), signed(claims, "k" * 32), f"{head}.{altered}.{signature}"):
        reply = Account(server, "", token).request("GET", "/me")
        assert (reply.status_code, reply.json()["code"]) == (401, "UNAUTHORIZED")
        assert reply.headers["content-type"].startswith("application/problem+json")


def test_guessing_is_throttled_and_tells_nothing(server, user):
    unknown = log_in(server, "nobody-at-all", "wrong password")
    replies = [log_in(server, user.username, "wrong password") for _ in range(11)]
    assert replies[0].json() == unknown.json()
    assert [reply.status_code for reply in replies] == [401] * 10 + [429] and replies[-1].headers["retry-after"]


@pytest.mark.parametrize(
    "revoke",
    [
        lambda user: user.server.admin.call("PATCH", f"/users/{user.id}", {"disabled": True}),
        lambda user: user.call("PUT", "/me/password", {"current": PASSWORD, "password": "another password"}),
    ],
    ids=["disabled", "new password"],
)
def test_a_revoked_token_ends_its_sockets(server, user, revoke):
    tab = user.tab()
    revoke(user)
    with pytest.raises(ConnectionClosed) as closed:
        tab.until("never")
    assert closed.value.rcvd.code == 4401
    assert user.request("GET", "/me").status_code == log_in(server, user.username, PASSWORD).status_code == 401


def test_an_expired_token_ends_its_sockets(server, user):
    master = Cipher((server.data / "secret.key").read_text().split())
    with closing(sqlite3.connect(server.data / "citewell.db")) as database:
        (sealed,) = database.execute("SELECT sealed FROM settings WHERE namespace = ?", [SIGNING_KEY]).fetchone()
    claims = jwt.decode(user.token, options={"verify_signature": False}) | {"exp": int(time.time()) + 4}
    tab = Account(server, user.username, signed(claims, master.open(sealed))).tab()
    with pytest.raises(ConnectionClosed) as closed:
        tab.until("never")
    assert closed.value.rcvd.code == 4401


@pytest.mark.parametrize(("password", "statuses"), [(PASSWORD, [200] * 16), ("wrong", [401] * 10 + [429] * 6)])
def test_only_wrong_passwords_are_throttled_when_many_arrive_together(server, user, password, statuses):
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(lambda _: log_in(server, user.username, password), range(16))
    assert sorted(reply.status_code for reply in replies) == statuses


def test_disabling_an_account_stops_its_answers(admin, user, model):
    model.queue(Answer("a long answer", wait_midway=(release := threading.Event())))
    user_id, tab = user.id, user.tab()
    tab.start("question")
    tab.until("delta")
    admin.call("PATCH", f"/users/{user_id}", {"disabled": True})
    try:
        eventually(lambda: admin.history(user=user.username)[0]["status"] == "stopped")
    finally:
        release.set()


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/org-tags", None, "body: It is empty"),
        ("/org-tags", {"id": "sales/north"}, "no / in it"),
        ("/org-tags", {"id": "sales "}, "no space at either end"),
        ("/me/keys", {"name": " "}, "name: It is blank"),
    ],
)
def test_a_bad_body_is_explained_in_words(admin, path, body, cause):
    reply = admin.request("POST", path, body)
    assert reply.status_code == 400 and cause in reply.json()["detail"]
