"""Ingesting files one after another, as a page uploads a folder, and then searching them."""

import time
from statistics import median

from bench import corpus
from bench.rig import milliseconds

HITS, WARM_UP_QUERIES = 3, 3


async def prepare(system, files=None):
    """A library with its first files: downloading and loading the model is no part of the work."""
    await system.open_library()
    await system.add(files or {f"first-{number}.txt": corpus.excerpt(-number).encode() for number in (1, 2)})
    await system.await_vectors()


async def library(system, rig):
    if not system.has_library:
        return {}
    await prepare(system)
    files = corpus.files(rig.scale.files)
    async with system.family.metered() as cost:
        began = time.monotonic()
        await system.add(files)
        searchable = time.monotonic() - began
        await system.await_vectors()
    figures = {"searchable": searchable, "vectors": cost.cpu, "peak-memory": cost.peak}
    questions = corpus.questions(WARM_UP_QUERIES + rig.scale.samples, len(files))
    async for name in system.searches():
        figures[name] = await search_ms(system, questions)
    return figures


async def search_ms(system, questions, **options):
    async def find(question):
        if not await system.search(question, HITS, **options):
            raise RuntimeError(f"Nothing was found for: {question}")

    return median([await milliseconds(find(question)) for question in questions][WARM_UP_QUERIES:])
