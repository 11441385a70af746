"""Times the readers on generated files of two sizes. On Linux: `python -m plugins.readers.tests.measure`."""

import asyncio
import random
import re
from datetime import date, timedelta
from pathlib import Path

import psutil

from citewell.knowledge.parsing import Parser
from citewell_readers import READERS
from tests.support import files

chance = random.Random(1)
WORDS = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(5000)]


def page():
    return " ".join(" ".join(chance.choices(WORDS, k=14)).capitalize() + "." for _ in range(40))


def row(number):
    day, amount, share = date(2020, 1, 1) + timedelta(number % 900), chance.random() * 1e4, chance.random()
    return [number, f"K-{number}", day, round(amount, 2), round(share, 3), *chance.choices(WORDS, k=5)]


def samples():
    yield "one line", "a.txt", b"Hello."
    for count in (100, 1000):
        pages = [page() for _ in range(count)]
        yield f"{count:,} pages", "a.pdf", files.pdf(pages)
        yield f"{count:,} pages", "a.docx", files.docx(pages)
    for count in (10_000, 100_000):
        rows = [list("abcdefghij"), *map(row, range(count))]
        yield f"{count:,} rows", "a.xlsx", files.xlsx({"Sheet": rows})
        yield f"{count:,} rows", "a.csv", "\n".join(",".join(map(str, cells)) for cells in rows).encode()


async def main():
    for size, name, content in samples():
        parser = Parser()
        parsed = await parser.parse(content, name, READERS, None)
        (worker,) = psutil.Process().children()
        peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1]) // 1024
        print(f"{name[2:]}, {size}: {len(parsed.chunks):,} passages, {sum(worker.cpu_times()[:2]):.2f} s, {peak} MB")
        await parser.close()


if __name__ == "__main__":
    asyncio.run(main())
