"""How the time of one hybrid search grows with the library: `python bench/search_growth.py 1000 100000`.

Half of the passages are English and half Chinese, of 100 words drawn by Zipf's law, with random vectors. Queries go
through the real embedder and ranking, but no HTTP or SQL. Indexes are kept in --folder, to be measured again.
"""

import argparse
import asyncio
import random
import string
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from statistics import median

import numpy as np

from citewell.knowledge.ranking import rank
from citewell.sdk import Index, IndexedDocument
from citewell_retrieval_local.embedder import LocalEmbedder
from citewell_retrieval_local.engine import LocalEngine

CHUNKS_PER_DOCUMENT, DOCUMENTS_PER_WRITE, QUERIES = 10, 200, 60
chance = random.Random(0)


def zipf(count: int) -> list[float]:
    return list(accumulate(1 / (place + 3) for place in range(count)))


CHARACTERS, CHARACTER_ODDS, WORD_ODDS = [chr(0x4E00 + n) for n in range(3_000)], zipf(3_000), zipf(30_000)
ENGLISH = ["".join(chance.choices(string.ascii_lowercase, k=5)) + " " for _ in WORD_ODDS]
CHINESE = ["".join(chance.choices(CHARACTERS, cum_weights=CHARACTER_ODDS, k=2)) for _ in WORD_ODDS]


def text(words: list[str], count: int) -> str:
    return "".join(chance.choices(words, cum_weights=WORD_ODDS, k=count))


def document(number: int) -> IndexedDocument:
    words = chance.choice([ENGLISH, CHINESE])
    vectors = np.random.default_rng(number).standard_normal((CHUNKS_PER_DOCUMENT, 768), np.float32)
    if words is CHINESE:
        vectors[:, 384:] = 0
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ids = range(number * CHUNKS_PER_DOCUMENT, (number + 1) * CHUNKS_PER_DOCUMENT)
    return IndexedDocument(
        str(number), 1, ["all", f"team{number % 100}"], ids, [text(words, 100) for _ in ids], vectors
    )


async def fill(index: Index, chunks: int) -> None:
    count = chunks // CHUNKS_PER_DOCUMENT
    for start in range(len(await index.stamps()), count, DOCUMENTS_PER_WRITE):
        await index.write([document(number) for number in range(start, min(start + DOCUMENTS_PER_WRITE, count))], ())


async def main(sizes: list[int], folder: Path) -> None:
    embedder = LocalEmbedder()
    await embedder.embed_passages(["warm"])
    queries = {"English": [text(ENGLISH, 8) for _ in range(QUERIES)]}
    queries["Chinese"] = [text(CHINESE, 8) for _ in range(QUERIES)]
    indexes = {size: await LocalEngine(folder).open(f"size{size}") for size in sizes}
    for size, index in indexes.items():
        await fill(index, size)
    print("median ms".ljust(24), *(f"{size:>16,}" for size in sizes))
    for language, questions in queries.items():
        for share, audience in (("1%", ["team7"]), ("all", ["all"])):
            times: dict[int, list[float]] = {size: [] for size in sizes}
            for query in questions:
                for size, index in indexes.items():  # In turn, so that noise falls on all sizes alike.
                    started = time.perf_counter()
                    await rank(index, embedder, query, audience, 5)
                    times[size].append(1000 * (time.perf_counter() - started))
            medians = [median(each) for each in times.values()]
            print(f"{language}, {share} visible".ljust(24), *(f"{ms:8.1f} ({ms / medians[0]:4.1f}x)" for ms in medians))
    for index in indexes.values():
        await index.close()
    await embedder.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(arguments.sizes, arguments.folder or Path(scratch)))
