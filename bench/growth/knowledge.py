"""Search, ingestion and the command line, as the library and its files grow."""

import asyncio
import subprocess
from functools import partial
from statistics import median

from bench import corpus
from bench.growth.seed import seeding
from bench.growth.step import FLAT, Step, counted
from bench.measures.library import WARM_UP_QUERIES, prepare, search_ms
from bench.rig import milliseconds
from bench.systems.citewell import Citewell
from tests.support import files
from tests.support.server import COMMAND

CHUNKS_PER_DOCUMENT = 10
SEARCH_LIMIT = 3
PAGE_CHARACTERS = 2500
COMMAND_RUNS = 5


async def search(rig, sizes):
    babble, times = corpus.Babble(), []
    async with Citewell.running(rig.mock, rig.embedder) as citewell:
        await prepare(citewell)
        readers = {"1%": citewell.api.as_user(await citewell.new_token()), "all": citewell.owner}
        for size in sizes:
            async with seeding(citewell, babble) as seed:
                seed.documents(size // CHUNKS_PER_DOCUMENT, CHUNKS_PER_DOCUMENT)
                questions = seed.questions(WARM_UP_QUERIES + 2 * rig.scale.samples)
            times.append({share: await search_ms(citewell, questions, user=user) for share, user in readers.items()})
    for share in readers:
        for size, taken in zip(sizes[1:], times[1:], strict=True):
            limit = SEARCH_LIMIT if size <= 100 * sizes[0] else None
            figures = times[0][share], taken[share]
            yield Step(f"Search, {share} visible", "ms", counted("chunks", sizes[0], size), figures, limit)


def _pdf(pages):
    return files.pdf([corpus.excerpt(page, PAGE_CHARACTERS) for page in range(pages)])


def _sheet(rows):
    babble, header = corpus.Babble(), ["Order", "Customer", "Item", "Quantity", "Price"]
    orders = ([f"A-{row}", babble.text(2), babble.text(4), row % 50, row % 997 / 4] for row in range(rows))
    return files.xlsx({"Orders": [header, *orders]})


async def _ingest(make, suffix, noun, rig, sizes):
    """With the mock's vectors: the embedder's cost for each chunk is fixed, and would hide all the rest."""
    costs = []
    for size in sizes:
        content = make(size)
        async with Citewell.running(rig.mock, "mock") as citewell:
            await prepare(citewell, {f"first.{suffix}": make(1)})
            async with citewell.family.metered() as cost:
                await citewell.add({f"large.{suffix}": content})
                await citewell.await_vectors()
            costs.append(cost)
    for what, unit, field, limit in (
        ("time", "s", "seconds", FLAT * sizes[1] / sizes[0]),
        ("CPU", "s", "cpu", FLAT * sizes[1] / sizes[0]),
        ("peak memory", "MiB", "peak", FLAT),
    ):
        figures = tuple(getattr(cost, field) for cost in costs)
        yield Step(f"Ingesting {suffix.upper()}, {what}", unit, counted(noun, *sizes), figures, limit)


pdf = partial(_ingest, _pdf, "pdf", "pages")
sheet = partial(_ingest, _sheet, "xlsx", "rows")


async def commands(rig, sizes):
    async def timed(run, *arguments, **options):
        runs = range(min(COMMAND_RUNS, rig.scale.samples // 2))
        return median([await milliseconds(asyncio.to_thread(run, *arguments, **options)) for _ in runs])

    babble, times = corpus.Babble(), []
    async with Citewell.running(rig.mock, rig.embedder) as citewell:
        await prepare(citewell)
        owner = (await citewell.owner.call("GET", "/api/v1/me"))["username"]
        for size in sizes:
            async with seeding(citewell, babble) as seed:
                seed.documents(size // CHUNKS_PER_DOCUMENT, CHUNKS_PER_DOCUMENT)
                searching = citewell.server.cli, "search", *seed.questions(1), "--user", owner
            taken = {"`citewell --help`": await timed(subprocess.check_output, [*COMMAND, "--help"])}
            taken["`citewell search`"] = await timed(*searching)
            async with citewell.stopped():
                taken["`citewell search`, with no server running"] = await timed(*searching)
            times.append(taken)
    for work in times[0]:
        yield Step(work, "ms", counted("chunks", *sizes), (times[0][work], times[1][work]), FLAT)
