"""Chat, as answers lengthen, turns pile up and an import runs beside it."""

import asyncio
import time
from contextlib import aclosing
from itertools import pairwise
from statistics import median

from bench import corpus
from bench.answer import Answer
from bench.growth.seed import TURNS_PER_CONVERSATION, seeding
from bench.growth.step import FLAT, Step, counted
from bench.measures.chat import first_token_ms, first_tokens
from bench.measures.library import prepare
from bench.rig import milliseconds, p95
from bench.systems.citewell import Citewell
from bench.web import until
from tests.support.server import COMMAND

FAST_PACE, LONG_STREAMS = 1000, 10
IMPORT_LIMIT = 2
TALKERS, LEVEL = 10, 1.1


async def long_answer(rig, sizes):
    costs = []
    async with Citewell.running(rig.mock, "none") as citewell:
        for tokens in sizes:
            async with citewell.clients(LONG_STREAMS) as clients:
                await first_tokens(clients[0], 0)
                async with citewell.family.metered() as cost:
                    await asyncio.gather(*(Answer(tokens, FAST_PACE).complete(client) for client in clients))
            costs.append(1e6 * cost.cpu / (tokens * LONG_STREAMS))
    yield Step("CPU per token", "µs", counted("tokens", *sizes), tuple(costs), FLAT)


async def lists(rig, sizes):
    """One user owns all: a conversation and a document for every ten turns."""
    babble, times = corpus.Babble(), []
    async with Citewell.running(rig.mock, "none") as citewell:
        await prepare(citewell)
        await _first_tokens_of_owner(citewell, 0)
        for size in sizes:
            async with seeding(citewell, babble) as seed:
                seed.turns(size)
                seed.documents(size // TURNS_PER_CONVERSATION, 1)
            times.append(await _list_times(citewell, rig.scale.samples))
    for work in times[0]:
        yield Step(work, "ms", counted("turns", *sizes), (times[0][work], times[1][work]), FLAT)


async def _list_times(citewell, samples):
    async def timed(path):
        return median([await milliseconds(citewell.owner.call("GET", f"/api/v1/{path}")) for _ in range(samples)])

    latest = (await citewell.owner.call("GET", "/api/v1/conversations"))["items"][0]["conversationId"]
    return {
        "History": await timed("history?order=newest"),
        "History of one conversation": await timed(f"history?conversationId={latest}"),
        "Conversation list": await timed("conversations"),
        "Document list": await timed("documents"),
        "First token": median(await _first_tokens_of_owner(citewell, samples)),
    }


async def _first_tokens_of_owner(citewell, count):
    async with aclosing(await citewell.connect(citewell.owner)) as tab:
        return await first_tokens(tab, count)


async def bulk_import(rig, sizes):
    """Chats go on while `citewell ingest` runs, or for its first while."""
    for size in sizes:
        async with Citewell.running(rig.mock, rig.embedder) as citewell, citewell.clients(1) as [client]:
            await prepare(citewell)
            await citewell.family.settle()
            quiet = await first_tokens(client, 2 * rig.scale.samples)
            busy = await _first_tokens_in_import(citewell, client, corpus.files(size), rig.scale.samples / 2)
        states = "no import", f"{size:,} files"
        yield Step("First token in an import", "ms", states, (median(quiet), median(busy)), IMPORT_LIMIT)
        yield Step("First token in an import, p95", "ms", states, (p95(quiet), p95(busy)))


async def _first_tokens_in_import(citewell, client, files, seconds):
    async def begun():
        if command.returncode:
            raise RuntimeError("citewell ingest failed")
        return (await citewell.api.call("GET", "/api/v1/documents?limit=1"))["items"]

    (folder := citewell.server.folder / "import").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    words = *COMMAND, "ingest", folder, "--data-dir", citewell.server.data
    command = await asyncio.create_subprocess_exec(
        *words, env=citewell.server.environment, stdout=asyncio.subprocess.DEVNULL
    )
    try:
        await until(begun, 60)
        deadline, times = time.monotonic() + seconds, [await first_token_ms(client)]
        while command.returncode is None and time.monotonic() < deadline:
            times.append(await first_token_ms(client))
        return times
    finally:
        if command.returncode is None:
            command.terminate()
        await command.wait()


async def memory(rig, sizes):
    """Only the last stretch has to be level: caches and pools fill during the first."""

    async def talk(user, turns):
        for pair in range(turns // 2):
            tab = await citewell.connect(user)
            await Answer(20, FAST_PACE).complete(tab)
            await _abandon(tab)
            if (2 * pair + 2) % TURNS_PER_CONVERSATION == 0:
                await tab.new_chat()

    held = {}
    async with Citewell.running(rig.mock, "none") as citewell:
        users = [citewell.api.as_user(await citewell.new_token()) for _ in range(TALKERS)]
        for done, size in pairwise((0, *sizes)):
            await asyncio.gather(*(talk(user, (size - done) // TALKERS) for user in users))
            await citewell.family.settle()
            held[size] = citewell.family.mebibytes()
    for small, large in pairwise(sizes):
        figures, limit = (held[small], held[large]), LEVEL if large == sizes[-1] else None
        yield Step("Memory, half of the turns abandoned", "MiB", counted("turns", small, large), figures, limit)


async def _abandon(tab):
    """The page closes at the first token."""
    answer = Answer(50, FAST_PACE)
    async with asyncio.TaskGroup() as group:
        asking = group.create_task(answer.ask(tab))
        await answer.begun.wait()
        asking.cancel()
    await tab.leave()
