"""What it costs to carry answers. Every turn is the first of a new conversation."""

import asyncio
import math
import time
from statistics import median

from bench.answer import Answer
from bench.rig import note, p95
from bench.systems.relays import Relay
from bench.web import until

WARM_UP_TURNS = 3
LAG_LIMIT_MS = 250
FIRST_STREAMS, CLOSE_ENOUGH = 25, 1.25


async def first_token_ms(client):
    answer = await Answer(3).complete(client)
    await client.new_chat()
    # Work that follows one turn is not to delay the next.
    await asyncio.sleep(0.05)
    return answer.first_token_ms


async def first_tokens(client, count):
    return [await first_token_ms(client) for _ in range(WARM_UP_TURNS + count)][WARM_UP_TURNS:]


async def first_token(system, rig):
    medians = []
    for each in (system, Relay(rig.mock.http, rig.mock.url)):
        async with each.clients(1) as [client]:
            await system.family.settle()
            medians.append(median(await first_tokens(client, rig.scale.samples)))
    return {"first-token": medians[0] - medians[1]}


async def load(system, rig):
    scale = rig.scale
    answers = [Answer(scale.tokens) for _ in range(scale.chats)]
    async with system.clients(scale.chats) as clients:
        await first_tokens(clients[0], 0)
        async with system.family.metered() as cost, asyncio.TaskGroup() as group:
            for place, (answer, client) in enumerate(zip(answers, clients, strict=True)):
                group.create_task(answer.complete(client, delay=scale.ramp_seconds * place / scale.chats))
    return {
        "cpu": 1e6 * cost.cpu / (scale.chats * scale.tokens),
        "burst": p95(answer.first_token_ms for answer in answers),
    }


async def stop(system, rig):
    async def stopped(client):
        answer = Answer(500)
        async with asyncio.TaskGroup() as group:
            group.create_task(answer.ask(client))
            await answer.begun.wait()
            await asyncio.sleep(0.21)
            asked = time.monotonic()
            await client.stop()
        # A quiet moment, so that the asking does not compete with what it times.
        await asyncio.sleep(0.1)
        await until(lambda: rig.mock.call("GET", f"/cut/{answer.id}"), 5)
        await client.new_chat()
        return 1000 * (await rig.mock.call("GET", f"/cut/{answer.id}") - asked)

    async with system.clients(1) as [client]:
        await system.family.settle()
        return {"stop": median([await stopped(client) for _ in range(rig.scale.samples // 2)])}


async def streams(system, rig):
    """Climbs by the share of a core that is still free, and then halves the gap to the first failure."""
    most = rig.scale.most_streams
    held, too_many, count = 0, None, min(FIRST_STREAMS, most)
    while True:
        try:
            lag, busy = await _hold(system, rig, count)
            note(f"  {count} streams: p95 lag {lag} ms, {busy:.0%} of a core")
        except ExceptionGroup as errors:
            # Refusing or dropping streams is one way not to hold them.
            if not held:
                raise
            lag, busy = math.inf, 1
            note(f"  {count} streams: {errors.exceptions[0]!r}")
            await rig.mock.call("POST", "/release")
        held, too_many = (count, too_many) if lag < LAG_LIMIT_MS else (held, count)
        if held == most or (too_many and too_many <= held * CLOSE_ENOUGH + 1):
            return {"streams": held}
        room = max(CLOSE_ENOUGH, 0.8 / max(busy, 0.2))
        count = (held + too_many) // 2 if too_many else min(most, int(count * room))


async def _hold(system, rig, count):
    """The streams open a few at a time and then run together, so that the cost of starting them is left out."""
    answers = [Answer(rig.scale.tokens * 2 // 3, held=True) for _ in range(count)]

    async def all_held():
        return await rig.mock.call("GET", "/held") >= opened

    async with system.clients(count) as clients, asyncio.TaskGroup() as group:
        turns = []
        for opened, (answer, client) in enumerate(zip(answers, clients, strict=True), 1):
            turns.append(group.create_task(answer.complete(client)))
            if opened % 10 == 0 or opened == count:
                await until(all_held, 30)
        async with system.family.metered() as cost:
            await rig.mock.call("POST", "/release")
            await asyncio.wait(turns)
    return p95(lag for answer in answers for lag in answer.lags), cost.cpu / cost.seconds
