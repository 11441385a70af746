"""Separated values. The separator is the one that splits the most rows alike."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from citewell.sdk import Part, Row, UnreadableDocument
from citewell_readers.tables import tables
from citewell_readers.text import decode

# On a tie the first wins: a comma is the likeliest to be part of a value.
SEPARATORS = "\t;|,，"
DECLARATION = re.compile(r"\"?sep=(.)\"?\n", re.IGNORECASE)
LINE = re.compile(r".*\n|.+")
END = "\uffff"

csv.field_size_limit(2**31 - 1)


def read(content: bytes) -> Iterator[Part]:
    text = decode(content)
    if declared := DECLARATION.match(text):
        return tables(_rows(text[declared.end() :], declared[1]))
    return tables(_rows(text, max(SEPARATORS, key=lambda separator: _fit(text[:100_000], separator))))


def _fit(sample: str, separator: str) -> tuple[int, int]:
    records = islice(csv.reader(LINE.findall(sample), delimiter=separator, skipinitialspace=True), 200)
    widths = Counter(len(cells) for cells in records if len(cells) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines = chain((match[0] for match in LINE.finditer(text)), [END])
    for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
        if cells == [END]:
            return
        if cells and cells[-1].endswith(END):
            raise UnreadableDocument(f"A quotation mark in row {number} is never closed. Close it or remove it.")
        yield Row([cell.strip() for cell in cells], number)
