"""Gathers a document's headings, paragraphs and tables into sections."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from citewell.sdk import Part, Picture, Prose, Row, Table
from citewell_readers.tables import tables

MAX_CAPTION_CHARACTERS = 150
MAX_HEADING_CHARACTERS = 200


class Heading(NamedTuple):
    level: float
    text: str


class Grid(NamedTuple):
    rows: Sequence[Sequence[str]]
    has_header: bool = False
    """The first row is known to be the header. Otherwise the header is looked for."""


class Page(NamedTuple):
    """What follows is on this page."""

    number: int


Block = Heading | Grid | Page | Picture | str


def sections(blocks: Iterable[Block]) -> Iterator[Part]:
    """A heading opens its section's text too, and one with nothing under it stays with what follows."""
    path: list[Heading] = []
    paragraphs: list[str] = []
    page: int | None = None
    has_body = False

    def take() -> Prose:
        nonlocal has_body
        prose = Prose("\n\n".join(paragraphs), page, headings=[heading.text for heading in path])
        paragraphs.clear()
        has_body = False
        return prose

    for block in blocks:
        if isinstance(block, Picture):
            yield block
        elif isinstance(block, Page):
            yield take()
            page = block.number
        elif isinstance(block, Grid):
            for table in _tables(block):
                before = take()
                caption = before.text if len(before.text) <= MAX_CAPTION_CHARACTERS else ""
                if not caption:
                    yield before
                caption = f"{caption}\n{table.caption}".strip()
                yield Table(table.header, table.rows, caption, page, headings=before.headings)
        elif isinstance(block, Heading) and 0 < len(block.text.strip()) <= MAX_HEADING_CHARACTERS:
            if has_body:
                yield take()
            path = [*(heading for heading in path if heading.level < block.level), block]
            paragraphs.append(block.text.strip())
        elif (text := block if isinstance(block, str) else block.text).strip():
            paragraphs.append(text.rstrip())
            has_body = True
    yield take()


def _tables(grid: Grid) -> Iterable[Table]:
    if grid.has_header:
        return [Table(grid.rows[0], map(Row, grid.rows[1:]))]
    # One column is a frame around some text, whose first paragraph is no header.
    if all(len(row) <= 1 for row in grid.rows):
        return [Table((), (), "\n\n".join(cell for row in grid.rows for cell in row))]
    return tables(map(Row, grid.rows))
