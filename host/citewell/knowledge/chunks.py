"""Cuts what a reader yields into passages that can be indexed, embedded and cited."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import Struct

from citewell.sdk import Prose, Row, Table

# Counted in UTF-8, which weighs the two languages as an embedder does: 1,000 English characters or 333 Chinese.
MAX_BYTES = 1_000
MAX_LABEL_BYTES = MAX_BYTES // 5
MAX_PATH_CHARACTERS = 400

UNSTORABLE = re.compile("[\0\ud800-\udfff]")

# Where to cut, best first, each with the share of a chunk that it must fill. A sentence outranks a line, because
# lines are often wrapped by hand; a full stop before a small letter or after a list's number ends no sentence.
BREAKS = [
    (re.compile(r"\n[ \t]*\n"), 0.5),
    (re.compile(r"(?:[。！？]|(?<=[\u4e00-\u9fff])[!?])[。！？”’」』）]*|[.!?][\"'”’)\]]*(?=\n[^a-z])"), 0.6),
    (
        re.compile(r"(?<!\n\d)[.!?][\"'”’)\]]*(?=\s+[^\sa-z])|[。！？]+[”’」』）]*|\n(?=\s*(?:[-*•|\n]|\d+[.、)]))"),
        0.15,
    ),
    (re.compile(r"\n"), 0.3),
    (re.compile(r"[;；]"), 0.3),
    (re.compile(r"[，、：]|[,:](?!\d)"), 0.3),
    (re.compile(r"\s"), 0.1),
]


class Chunk(Struct):
    text: str
    """The excerpt, in its original characters."""
    page: int | None
    anchor: str | None
    context: str
    """The headings above it, which are indexed with it but not shown."""


def chunk(part: Prose | Table) -> Iterator[Chunk]:
    """No chunk spans two parts, and so none crosses a page or a heading."""
    context = " › ".join(map(_one_line, part.headings))[-MAX_PATH_CHARACTERS:]
    place = _one_line(part.anchor or ("" if part.page else context))[:MAX_PATH_CHARACTERS]
    pieces = _table(part) if isinstance(part, Table) else ((text, "") for text in _split(part.text))
    for text, rows in pieces:
        yield Chunk(text, part.page, ", ".join(filter(None, [place, rows])) or None, context)


def _split(text: str, limit: int = MAX_BYTES) -> Iterator[str]:
    text = UNSTORABLE.sub("", text).strip()
    start = 0
    while start < len(text):
        end = start + len(_clip(text[start : start + limit], limit))
        if end < len(text):
            end = _best_break(text, start, end)
        if piece := text[start:end].strip():
            yield piece
        start = end


def _best_break(text: str, start: int, end: int) -> int:
    for pattern, share in BREAKS:
        # The patterns look a little ahead, past what fits.
        matches = pattern.finditer(text, start + int((end - start) * share), end + 8)
        if cut := max((match.end() for match in matches if match.end() <= end), default=0):
            return cut
    return end


def _table(table: Table) -> Iterator[tuple[str, str]]:
    """Each text with the rows that it holds."""
    names = [_cell(name) for name in table.header]
    header = [_line(names)] if any(names) else []
    opening = [*_split(table.caption), *header]
    room = MAX_BYTES - _size(header)
    batch: list[Row] = []
    lines: list[str] = []
    used = 0

    def flush() -> Iterator[tuple[str, str]]:
        if batch:
            yield "\n".join([*(opening or header), *lines]), _span(batch)
        else:
            yield from ((text, "") for text in _split("\n".join(opening)))
        for held in (opening, batch, lines):
            held.clear()

    for row in table.rows:
        cells = [_cell(cell) for cell in row.cells]
        if not any(cells):
            continue
        line = _line(cells) + "  |" * (len(names) - len(cells))
        size = _size([line])
        if _size(opening or header) + used + size > MAX_BYTES:
            if opening == header and not batch:  # What follows names the columns itself.
                opening.clear()
            yield from flush()
            used = 0
        if size > room:
            yield from ((text, _span([row])) for text in _record(names, cells))
        else:
            batch.append(row)
            lines.append(line)
            used += size
    yield from flush()


def _record(names: Sequence[str], cells: Sequence[str]) -> Iterator[str]:
    """A row that does not fit under its header, as `name: value` lines. Each piece begins with the row's key."""
    fields = [
        (f"{_clip(name, MAX_LABEL_BYTES)}: " if name else "", cell)
        for name, cell in zip_longest(names[: len(cells)], cells, fillvalue="")
        if cell
    ]
    key = ["".join(fields.pop(0))] if _size(fields[0]) <= MAX_LABEL_BYTES else []
    lines: list[str] = []
    for label, cell in fields:
        for piece in _split(cell, MAX_BYTES - _size([*key, label])):
            if lines and _size([*key, *lines, label + piece]) > MAX_BYTES:
                yield "\n".join([*key, *lines])
                lines = []
            lines.append(label + piece)
    yield "\n".join([*key, *lines])


def _span(rows: Sequence[Row]) -> str:
    first, last = rows[0].number, rows[-1].number
    if first is None:
        return ""
    return f"row {first}" if first == last else f"rows {first}–{last}"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(text: str) -> str:
    return _one_line(text).replace("|", "\\|")


def _one_line(text: str) -> str:
    return " ".join(UNSTORABLE.sub("", text).split())


def _clip(text: str, limit: int) -> str:
    return text.encode()[:limit].decode(errors="ignore")


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
