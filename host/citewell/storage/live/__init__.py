"""Live state: what is shared between sockets and nodes, and may be lost."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from citewell.storage.live.local import LocalState
from citewell.storage.live.state import LiveState

__all__ = ["LiveState", "LocalState", "open_live_state"]


@asynccontextmanager
async def open_live_state(redis_url: str | None) -> AsyncIterator[LiveState]:
    live: LiveState
    if redis_url:
        from citewell.storage.live.redis import RedisState

        live = RedisState(redis_url)
    else:
        live = LocalState()
    try:
        await live.open()
        yield live
    finally:
        await live.close()
