"""What a server costs before it does anything."""

import asyncio

from bench.systems.open_webui import PassThrough


async def start(system, rig):
    if isinstance(system, PassThrough):
        return {}
    seconds = await system.restart()
    await asyncio.sleep(rig.scale.idle_seconds)
    return {"restart": seconds, "idle-memory": system.family.mebibytes()}


async def size(system, rig):
    if not system.environment:
        return {}
    files = (path for path in system.environment.rglob("*") if path.is_file() and not path.is_symlink())
    return {"size": sum(path.stat().st_size for path in files) / 2**20}
