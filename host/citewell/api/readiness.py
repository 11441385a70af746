"""`/readyz`: whether this node can take a question."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

import sqlalchemy as sa
from litestar import get

from citewell.api.request import Request
from citewell.base.errors import Busy, NotFound
from citewell.base.tasks import Tasks
from citewell.storage.files import Files

PATIENCE_SECONDS = 2
VITAL = ("database", "liveState")
_looks = Tasks()


@get("/readyz")
async def readiness(request: Request) -> dict[str, object]:
    """Without search or files a node still answers, and tells the user what is down. So it stays in service."""
    services = request.services
    if services.chat.draining:
        raise Busy("Shutting down")
    checks = {
        "database": services.database.first(sa.select(1)),
        "liveState": services.live.get("ready"),
        "files": _reach(services.files),
        "search": services.indexing.probe(),
    }
    looks = {name: _looks.spawn(_succeeds(check)) for name, check in checks.items()}
    await asyncio.wait(looks.values(), timeout=PATIENCE_SECONDS)
    down = [name for name, look in looks.items() if look.cancel() or not look.result()]
    if any(name in VITAL for name in down):
        raise Busy(f"Not reachable: {', '.join(down)}")
    return {"status": "degraded", "down": down} if down else {"status": "ready"}


async def _reach(files: Files) -> None:
    with suppress(NotFound):
        await files.get("ready")


async def _succeeds(check: Awaitable[object]) -> bool:
    try:
        await check
    except Exception:
        return False
    return True
