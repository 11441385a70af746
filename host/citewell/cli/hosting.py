"""Runs the application on uvicorn: for everyone, or on a thread for one command."""

import asyncio
import gc
import logging
import os
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

import click
import uvicorn

from citewell.api.services import Services
from citewell.api.web import create_web_app
from citewell.app import open_citewell
from citewell.base.allocator import release_large_blocks
from citewell.base.environment import Environment
from citewell.base.errors import CannotStart
from citewell.base.logs import configure_logging
from citewell.cli.options import Place
from citewell.cli.workers import keep_running, obey
from citewell.storage.errors import Unreachable
from citewell.storage.folder import Address, DataFolder

DRAIN_SECONDS = 20
LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server(uvicorn.Server):
    def __init__(self, services: Services, on_ready: Callable[["Server"], Awaitable[None]]) -> None:
        proxies = services.environment.trusted_proxies
        super().__init__(
            uvicorn.Config(
                create_web_app(services),
                lifespan="off",
                ws="websockets-sansio",
                ws_per_message_deflate=False,
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=bool(proxies),
                forwarded_allow_ips=proxies,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=3,
            )
        )
        self.services = services
        self.signalled = False
        self.companions: list[asyncio.Task[None]] = []
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await self._on_ready(self)

    async def on_tick(self, counter: int) -> bool:
        self.should_exit |= self.services.node.recalled
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Before the sockets close, so that readers see their answers end. A second Ctrl-C cuts it short.
        await self.services.chat.drain(DRAIN_SECONDS, lambda: self.force_exit or self.services.node.recalled)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: object) -> None:
        """Unlike uvicorn's own, it does not raise the signal again, which would skip closing the stores."""
        self.force_exit, self.should_exit, self.signalled = self.signalled, True, True


def host_publicly(place: Place, host: str, port: int, docs: Path | None, workers: int = 1) -> None:
    configure_logging(as_json=Environment.read().log_json)

    async def announce(server: Server) -> None:
        sign_in = server.services.sign_in
        place.folder.remember_settings_file(place.settings_file)
        place.folder.announce(Address(url, sign_in.operator_token, server.services.environment.store_variables))
        click.echo(f"Citewell is at {url}")
        if token := await sign_in.setup_token():
            click.echo(f"Create the first admin with this one-time link: {url}/#setup={token}")
        # What start-up made lives for good, so the collector need not walk it again and again.
        gc.freeze()
        for number in range(1, workers):
            arguments = (place.folder.path, number, place.settings_file, listener, sign_in.operator_token)
            server.companions.append(asyncio.create_task(keep_running(_work, arguments, lambda: server.should_exit)))

    with _listen(host, port) as listener:
        url = _url(listener)
        # After standing aside for a restore it opens everything anew. The port stays open, so callers only wait.
        while not _run(place, listener, announce, docs).signalled:
            gc.unfreeze()


def _work(line: Connection, path: Path, number: int, settings_file: Path, listener: socket.socket, token: str) -> None:
    """One of the further workers."""

    async def follow_the_first(server: Server) -> None:
        # A command may reach any worker.
        server.services.sign_in.operator_token = token
        threading.Thread(target=obey, args=(line, server), daemon=True).start()
        gc.freeze()

    configure_logging(as_json=Environment.read().log_json)
    folder = DataFolder(path, number)
    try:
        if not folder.try_lock():
            raise CannotStart("An earlier one is still running")
        _run(Place(folder, settings_file), listener, follow_the_first)
    except (CannotStart, Unreachable) as error:
        sys.exit(f"Error in worker {number}: {error.message}")


@contextmanager
def host_privately(place: Place) -> Iterator[Address]:
    configure_logging(as_json=False, level=logging.WARNING)
    ready: Future[Server] = Future()

    async def hand_over(server: Server) -> None:
        ready.set_result(server)

    def run() -> None:
        try:
            _run(place, listener, hand_over)
        except BaseException as error:
            ready.set_exception(error)

    with _listen("127.0.0.1", 0) as listener:
        (thread := threading.Thread(target=run, daemon=True)).start()
        server = ready.result()
        try:
            yield Address(_url(listener), server.services.sign_in.operator_token)
        finally:
            server.force_exit = server.should_exit = True
            thread.join()


def _run(
    place: Place, listener: socket.socket, on_ready: Callable[[Server], Awaitable[None]], docs: Path | None = None
) -> Server:
    async def serve() -> Server:
        async with open_citewell(place.folder, place.settings_file, docs) as services:
            server = Server(services, on_ready)
            await server.serve([listener.dup()])
            place.folder.withdraw()
        await asyncio.gather(*server.companions)
        return server

    release_large_blocks()
    with asyncio.Runner(loop_factory=uvicorn.Config("", log_config=None).get_loop_factory()) as runner:
        return runner.run(serve())


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CannotStart(f"Cannot listen on {host}:{port}: {cause}") from None


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = LOOPBACK.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
