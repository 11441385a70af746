"""Measures how Citewell's costs grow with the work. See docs/performance.md."""

import argparse
import dataclasses
import sys
import traceback

import uvloop

from bench.growth import chat, knowledge
from bench.growth.step import as_table
from bench.report import add_common_options, publish
from bench.rig import QUICK, Scale, note, rigged

# Each with its sizes, and its sizes at the quick scale.
ITEMS = {
    "search": (knowledge.search, (1_000, 100_000), (100, 1_000)),
    "long-answer": (chat.long_answer, (2_000, 20_000), (200, 2_000)),
    "lists": (chat.lists, (10_000, 100_000), (1_000, 2_000)),
    "pdf": (knowledge.pdf, (100, 1_000), (2, 20)),
    "sheet": (knowledge.sheet, (10_000, 100_000), (100, 1_000)),
    "import": (chat.bulk_import, (200, 2_000), (20,)),
    "commands": (knowledge.commands, (1_000, 10_000), (100, 1_000)),
    "memory": (chat.memory, (1_000, 5_000, 10_000), (20, 100, 200)),
}


def read_options():
    parser = argparse.ArgumentParser("python -m bench.growth", description=__doc__)
    add_common_options(parser, ITEMS)
    parser.add_argument("--million", action="store_true", help="also search 1,000,000 chunks")
    return parser.parse_args()


async def main(options):
    steps, failures = [], []
    async with rigged(QUICK if options.quick else Scale(), options.embedder) as rig:
        for name in options.only or ITEMS:
            measure, full, quick = ITEMS[name]
            sizes = quick if options.quick else full
            note(name)
            try:
                async for step in measure(rig, (*sizes, 1_000_000) if name == "search" and options.million else sizes):
                    steps.append(step)
                    note("  " + " · ".join(filter(None, step.cells())))
            except Exception:
                traceback.print_exc()
                failures.append(name)
    publish("growth", options, as_table(steps), {"steps": list(map(dataclasses.asdict, steps))})
    return f"Not measured: {', '.join(failures)}" if failures else None


sys.exit(uvloop.run(main(read_options())))
