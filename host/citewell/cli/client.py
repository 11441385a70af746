"""Commands are clients: of the running server, or else of one that they host for as long as they run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
import httpx

from citewell.cli.options import Place
from citewell.storage.folder import Address


class Refused(click.ClickException):
    """The server's own words."""


class Client:
    def __init__(self, address: Address) -> None:
        self.url, self.token = address.url, address.token
        # Plain HTTP to this machine: no proxy, and no certificates to load.
        self._http = httpx.Client(base_url=f"{self.url}/api/v1", timeout=None, trust_env=False, verify=False)

    def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            reply = self._http.request(method, path, headers={"Authorization": f"Bearer {self.token}"}, **options)
        except httpx.TransportError:
            raise click.ClickException(f"The server at {self.url} does not answer") from None
        if reply.is_error:
            raise Refused(reply.json()["detail"])
        return reply.json() if reply.content else None

    def items(self, path: str, **params: Any) -> Iterator[Any]:
        while True:
            page = self.call("GET", path, params={"limit": 500, **params})
            yield from page["items"]
            if not page["next"]:
                return
            params["cursor"] = page["next"]

    def rpc(self, method: str, **params: Any) -> Any:
        reply = self.call("POST", "/rpc", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        if "error" in reply:
            raise Refused(reply["error"]["message"])
        return reply["result"]

    def act_as(self, username: str | None) -> None:
        """From the operator to a user: the first admin, unless named."""
        self.token = self.call("POST", "/operator/token", json={"username": username})["token"]


@contextmanager
def connect(place: Place) -> Iterator[Client]:
    """As the operator."""
    if address := lock_or_find_server(place):
        yield Client(address)
        return
    from citewell.cli.hosting import host_privately

    try:
        with host_privately(place) as address:
            yield Client(address)
    finally:
        place.folder.unlock()


def lock_or_find_server(place: Place) -> Address | None:
    """None once this process holds the folder's lock. It waits for a server that is starting, or another command."""
    tries = 0
    while not place.folder.try_lock():
        if address := place.folder.server_address():
            return address
        if (tries := tries + 1) == 40:
            click.echo(f"Waiting for another citewell process to finish with {place.folder.path}", err=True)
        time.sleep(0.05)
    return None
