"""The other processes of `serve --workers N`. The first holds the data folder's lock, and keeps these running."""

import asyncio
import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import structlog
import uvicorn

log = structlog.get_logger()
LOOK_SECONDS = 0.1
RESTART_SECONDS = 2


async def keep_running(work: Callable[..., None], arguments: tuple[Any, ...], ending: Callable[[], bool]) -> None:
    """Runs `work(line, *arguments)` in a process, again whenever it dies. Once `ending`, it waits for it to drain."""
    context = multiprocessing.get_context("spawn")
    while not ending():
        theirs, ours = context.Pipe(duplex=False)
        with theirs, ours:
            process = context.Process(target=work, args=(theirs, *arguments))
            process.start()
            while process.is_alive() and not ending():
                await asyncio.sleep(LOOK_SECONDS)
            ours.send_bytes(b"drain")
            while process.is_alive():
                await asyncio.sleep(LOOK_SECONDS)
        if not ending():
            log.warning("a worker has ended, and will be started again", status=process.exitcode)
            await asyncio.sleep(RESTART_SECONDS)


def obey(line: Connection, server: uvicorn.Server) -> None:
    """Blocks, and ends the server when told to, or at once if the first process dies. A pipe works on every system."""
    with suppress(EOFError, OSError):
        while line.recv_bytes():
            server.should_exit = True
    server.force_exit = server.should_exit = True
