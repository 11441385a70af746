"""Notices a silent stream, with one timer for each idle period rather than one for each token."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from time import monotonic
from typing import Self


class Watchdog:
    """Calls `close` once a read has waited for `seconds`; whatever that read then does becomes a TimeoutError."""

    def __init__(self, seconds: float, close: Callable[[], Coroutine[None, None, None]]) -> None:
        self.waiting_since = monotonic()
        """The reader keeps this. It is infinite while no read waits, so a slow reader is not taken for silence."""
        self._seconds = seconds
        self._close = close
        self._closing: asyncio.Task[None] | None = None

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        if self._closing and (kind is None or issubclass(kind, Exception)):
            raise TimeoutError

    def _check(self) -> None:
        left = self._seconds if self.waiting_since == math.inf else self.waiting_since + self._seconds - monotonic()
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._closing = asyncio.create_task(self._close())
