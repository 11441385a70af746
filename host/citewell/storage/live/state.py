"""The interface that both implementations meet."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

Part = str | int | bool | None
Listener = Callable[..., object]


class LiveState(ABC):
    """`append` and `publish` never wait, and take effect in the order of their calls."""

    def __init__(self) -> None:
        self._listeners: dict[str, tuple[Listener, ...]] = {}

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    def append(self, log: str, seq: int, entry: str, seconds: float) -> None:
        """Adds to a log, which then lives for `seconds`."""

    @abstractmethod
    def seal(self, log: str) -> None:
        """Says that nothing more will be added, so that the log may be packed."""

    @abstractmethod
    async def entries(self, log: str, start: int, limit: int) -> list[tuple[int, str]]:
        """Entries from `start` on. There may be gaps, where state was lost."""

    @abstractmethod
    async def count(self, key: str, seconds: float, most: int = 2**53) -> tuple[int, float]:
        """Adds one to a counter that resets `seconds` after its first use. Returns it, and the time to its reset.

        A count past `most` is returned but not kept, so that refused uses do not add up.
        """

    @abstractmethod
    async def get(self, key: str) -> str | None: ...

    @abstractmethod
    async def put(self, key: str, value: str, seconds: float) -> None: ...

    @abstractmethod
    async def add(self, key: str, value: str, seconds: float) -> bool:
        """Puts the value unless the key has one. Returns whether it did."""

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    def publish(self, topic: str, *message: Part) -> None:
        """Calls every node's listeners with the message's parts. Delivery to other nodes is not guaranteed."""
        for listener in self._listeners.get(topic, ()):
            listener(*message)

    @asynccontextmanager
    async def subscribe(self, topic: str, listener: Listener) -> AsyncIterator[None]:
        """The listener must neither block nor raise."""
        self._listeners[topic] = (*self._listeners.get(topic, ()), listener)
        try:
            yield
        finally:
            if others := tuple(each for each in self._listeners.pop(topic) if each is not listener):
                self._listeners[topic] = others

    @abstractmethod
    async def close(self) -> None: ...
