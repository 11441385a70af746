"""Gathers a document's headings, paragraphs and tables into sections."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from citewell.sdk import Part, Prose, Row, Table

MAX_CAPTION_CHARACTERS = 150
MAX_HEADING_CHARACTERS = 200


class Heading(NamedTuple):
    level: int
    text: str


class Grid(NamedTuple):
    """A table whose first row is its header."""

    rows: Sequence[Sequence[str]]


Block = Heading | Grid | str


def sections(blocks: Iterable[Block], page: int | None = None) -> Iterator[Part]:
    """A heading opens its section's text too, and one with nothing under it stays with what follows."""
    path: list[Heading] = []
    paragraphs: list[str] = []
    has_body = False

    def take() -> Prose:
        prose = Prose("\n\n".join(paragraphs), page, headings=[heading.text for heading in path])
        paragraphs.clear()
        return prose

    for block in blocks:
        if isinstance(block, Grid):
            rows = [row for row in block.rows if any(cell.strip() for cell in row)]
            if rows:
                before, has_body = take(), False
                caption = before.text if len(before.text) <= MAX_CAPTION_CHARACTERS else ""
                if not caption:
                    yield before
                yield Table(rows[0], map(Row, rows[1:]), caption, page, headings=before.headings)
        elif isinstance(block, Heading) and 0 < len(block.text.strip()) <= MAX_HEADING_CHARACTERS:
            if has_body:
                yield take()
            has_body = False
            path = [*(heading for heading in path if heading.level < block.level), block]
            paragraphs.append(block.text.strip())
        elif (text := block if isinstance(block, str) else block.text).strip():
            paragraphs.append(text.rstrip())
            has_body = True
    yield take()
