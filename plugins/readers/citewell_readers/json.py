"""JSON and JSON Lines, as `key: value` lines. A record stays together, and is cited by its path."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from citewell.sdk import Part, Prose, UnreadableDocument
from citewell_readers.text import decode

# Under a chunk's size, so that a batch of small records is not cut again.
BATCH_BYTES = 900
# Numbers stay as they were written.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
CONTENT = re.compile(r"\S")


def read(content: bytes) -> Iterator[Part]:
    values = list(_values(decode(content)))
    fields = _fields(values[0] if len(values) == 1 else values, "", "$", "$")
    batch: list[str] = []
    anchor, size = "", 0
    for path, group in groupby(fields, lambda field: field[0]):
        record = "\n".join(line for _, line in group)
        length = len(record.encode(errors="replace")) + 2
        if batch and size + length > BATCH_BYTES:
            yield Prose("\n\n".join(batch), anchor=anchor)
            batch, size = [], 0
        anchor = anchor if batch else path
        batch.append(record)
        size += length
    yield Prose("\n\n".join(batch), anchor=anchor)


def _values(text: str) -> Iterator[object]:
    end = 0
    while start := CONTENT.search(text, end):
        try:
            value, end = DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UnreadableDocument(
                f"The JSON is invalid at line {error.lineno}, column {error.colno} ({error.msg}). "
                "Mend it, or rename the file to .txt."
            ) from None
        yield value


def _fields(value: object, label: str, path: str, record: str) -> Iterator[tuple[str, str]]:
    """Each line, after the path of the object that it belongs to."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(item, f"{label}.{key}" if label else key, f"{path}.{key}", path)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for at, item in enumerate(value):
            yield from _fields(item, label, f"{path}[{at}]", f"{path}[{at}]")
    else:
        items = value if isinstance(value, list) else [value]
        if text := ", ".join(item if isinstance(item, str) else json.dumps(item) for item in items):
            yield record, f"{label}: {text}" if label else text
