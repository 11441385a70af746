"""Work that runs in the background."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import structlog

log = structlog.get_logger()
T = TypeVar("T")


class Tasks:
    """Keeps tasks alive, logs their failures, and ends them together."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    def repeat(self, work: Callable[[], Awaitable[object]], seconds: float, wake: asyncio.Event | None = None) -> None:
        """Runs `work` now, then after each pause or as soon as `wake` is set. A failure waits for the next time."""
        self.spawn(_repeat(work, seconds, wake or asyncio.Event()))

    async def wait(self, seconds: float) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)

    async def close(self) -> None:
        while self._running:
            for task in self._running:
                task.cancel()
            await self.wait(1)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("background work failed", work=task.get_name(), **_cause(error))


class Locks:
    """A lock for each key, kept only while it is in use."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


def _cause(error: BaseException) -> dict[str, Any]:
    """Where a store is down, a traceback adds nothing."""
    return {"cause": str(error)} if isinstance(error, ConnectionError) else {"exc_info": error}


async def _repeat(work: Callable[[], Awaitable[object]], seconds: float, wake: asyncio.Event) -> None:
    failing = False
    while True:
        wake.clear()
        try:
            await work()
            failing = False
        except Exception as error:
            if not failing:
                log.error("background work failed, and will be tried again", work=work.__qualname__, **_cause(error))
            failing = True
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()


async def uninterrupted(work: Awaitable[T]) -> T:
    """Lets `work` end before a cancellation takes effect."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await task
        raise


async def persistently(work: Callable[[], Awaitable[T]], tries: int = 60) -> T:
    """Tries once a second. Only tries that reach the database count, so a write outlasts an outage of any length."""
    while tries > 1:
        try:
            return await work()
        except ConnectionError:
            await asyncio.sleep(1)
        except Exception as error:
            log.warning("a write failed, and will be tried again", cause=type(error).__name__)
            tries -= 1
            await asyncio.sleep(1)
    return await work()
