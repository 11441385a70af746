"""Stops calling a route that keeps failing, and tries it again now and then."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from citewell.sdk import ModelError

PASSING_FAULTS = frozenset({"TRANSPORT", "RATE_LIMIT", "SERVER", "TIMEOUT", "EMPTY_RESPONSE"})
IN_A_ROW = 5
REMEMBERED = 20
OPEN_SECONDS = 30


class Breaker:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failed: deque[bool] = deque(maxlen=REMEMBERED)
        self._opened_at: float | None = None
        self._probing = False
        self.last_error: ModelError | None = None

    @property
    def state(self) -> Literal["closed", "open", "half-open"]:
        if self._opened_at is None:
            return "closed"
        return "open" if self._clock() - self._opened_at < OPEN_SECONDS else "half-open"

    @contextmanager
    def call(self) -> Iterator[None]:
        """Counts one call, with all of its retries. While open, it repeats the last failure's code at once."""
        state = self.state
        if self.last_error and state != "closed" and (state == "open" or self._probing):
            raise ModelError(self.last_error.code, f"The route is paused after repeated failures: {self.last_error}")
        probe = state == "half-open"
        self._probing |= probe
        try:
            yield
        except ModelError as error:
            # A bare copy: the error's traceback would keep the whole prompt alive.
            self._record(probe, ModelError(error.code, error.message))
            raise
        else:
            self._record(probe, None)
        finally:
            self._probing &= not probe

    def _record(self, probe: bool, error: ModelError | None) -> None:
        if self._opened_at is not None and not probe:
            return
        self.last_error = error
        failed = error is not None and error.code in PASSING_FAULTS
        self._failed.append(failed)
        if probe:
            self._failed.clear()
        streak = sum(list(self._failed)[-IN_A_ROW:]) == IN_A_ROW
        tripped = failed and (probe or streak or 2 * sum(self._failed) >= REMEMBERED)
        self._opened_at = self._clock() if tripped else None
