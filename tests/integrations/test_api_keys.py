import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.server import PASSWORD, Account


def with_key(account, name="script"):
    made = account.call("POST", "/me/keys", {"name": name})
    return Account(account.server, account.username, made["key"]), made


def test_a_key_is_shown_once_and_stored_nowhere(server, user):
    program, made = with_key(user, "报表 script")

    assert program.id == user.id
    assert user.call("GET", "/me/keys")["items"] == [{key: made[key] for key in ("id", "name", "createdAt")}]
    stored = b"".join(path.read_bytes() for path in server.data.glob("citewell.db*"))
    assert made["id"].encode() in stored
    assert made["key"].encode() not in stored
    assert made["key"] not in server.output


def test_only_its_owner_revokes_a_key_and_that_closes_its_sockets(server, user):
    program, made = with_key(user)
    tab = program.tab()
    assert server.new_user().request("DELETE", f"/me/keys/{made['id']}").status_code == 404

    user.call("DELETE", f"/me/keys/{made['id']}")

    assert program.request("GET", "/me").status_code == 401
    with pytest.raises(ConnectionClosed):
        tab.until("never")


def test_a_key_has_no_power_over_the_account_and_none_of_an_admin(server):
    program, made = with_key(server.new_user(role="admin"))
    calls = [
        ("POST", "/me/keys", {"name": "another"}),
        ("GET", "/me/keys", None),
        ("DELETE", f"/me/keys/{made['id']}", None),
        ("PUT", "/me/password", {"current": PASSWORD, "password": "another password"}),
        ("GET", "/users", None),
        ("GET", "/history?all=true", None),
        ("POST", "/rpc", {"jsonrpc": "2.0", "id": 1, "method": "settings.describe"}),
    ]
    assert [program.request(*call).status_code for call in calls] == [403] * len(calls)


@pytest.mark.parametrize("change", [{"password": "another password"}, {"disabled": True}])
def test_keys_end_with_the_accounts_tokens(admin, user, change):
    program, _ = with_key(user)
    admin.call("PATCH", f"/users/{user.id}", change)
    assert program.request("GET", "/me").status_code == 401
