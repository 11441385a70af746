"""Finds the titles, headers and bodies in rows of cells, as people lay them out in sheets and documents."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from citewell.sdk import Row, Table

LOOKAHEAD_ROWS = 40
MAX_TITLE_ROWS = 5
MAX_TITLE_CHARACTERS = 150
MAX_HEADER_ROWS = 3
# An amount or a date. A bare year is left out, since years head columns.
VALUE = re.compile(r"(?!(?:19|20)\d\d$)[-+(（$¥￥€£ ]*\d[-\d.,:/ ]*[%)）元€]?")
GROUP_LABEL = re.compile(r"[^:：]{0,20}")

SPANNED = "\x1f"
"""Stands in a cell that is merged with the one to its left. It counts as white space, and so is never shown."""


class Merge(NamedTuple):
    """Rows count from 1 and columns from 0. Both ends are included."""

    top: int
    left: int
    bottom: int
    right: int


def sheet(name: str, rows: Iterable[tuple[int, list[str]]], merges: Iterable[Merge]) -> Iterator[Table]:
    for table in tables(_spread(rows, merges)):
        yield Table(table.header, table.rows, table.caption, anchor=name, headings=[name, *table.headings])


def tables(rows: Iterable[Row]) -> Iterator[Table]:
    """Each table's rows must be read before the next table is asked for."""
    source = _filled(rows)
    ahead: deque[tuple[Row, bool]] = deque()

    def peek(count: int) -> list[Sequence[str]]:
        ahead.extend(islice(source, max(count - len(ahead), 0)))
        return [row.cells for row, _ in islice(ahead, count)]

    def body() -> Iterator[Row]:
        last: Sequence[str] = ()
        while ahead or peek(LOOKAHEAD_ROWS):
            row, after_gap = ahead[0]
            if after_gap and last and _starts_anew(last, peek(MAX_TITLE_ROWS + 2)):
                return
            ahead.popleft()
            last = row.cells if _count(row.cells) > 1 else last
            yield row

    while opening := peek(LOOKAHEAD_ROWS):
        start = _first_full_row(opening)
        if start and not ahead[start][1] and (groups := _as_groups(opening[start - 1], opening[start])):
            start -= 1
            opening[start] = groups
        header, height = _header(opening[start:])
        titles = [" ".join(filter(str.strip, cells)) for cells in opening[:start]]
        for _ in range(start + height):
            ahead.popleft()
        yield Table(
            header, body(), "\n".join(titles), headings=[" ".join(titles)[:MAX_TITLE_CHARACTERS]] if titles else []
        )


def _filled(rows: Iterable[Row]) -> Iterator[tuple[Row, bool]]:
    """The rows that hold something, each with whether an empty one came before it."""
    expected = None
    for row in rows:
        end = len(row.cells)
        while end and not row.cells[end - 1]:
            end -= 1
        if "".join(row.cells).strip():
            yield Row(row.cells[:end], row.number), row.number != expected
            expected = row.number and row.number + 1


def _spread(rows: Iterable[tuple[int, list[str]]], merges: Iterable[Merge]) -> Iterator[Row]:
    """A cell merged downwards is repeated in each of its rows, which may be cited alone."""
    waiting = sorted(merges, reverse=True)
    current: list[tuple[Merge, str]] = []
    for number, cells in rows:
        while waiting and waiting[-1].top <= number:
            merge = waiting.pop()
            if merge.top == number and merge.left < len(cells):
                current.append((merge, cells[merge.left]))
        if current:
            current = [(merge, text) for merge, text in current if merge.bottom >= number]
            for (_, left, _, right), text in current if any(cells) else ():
                cells += [""] * (right + 1 - len(cells))
                cells[left : right + 1] = [text, *[SPANNED] * (right - left)]
        yield Row(cells, number)


def _first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    counts = [_count(cells) for cells in rows]
    wide = sorted(count for count in counts if count > 1) or [1]
    usual = wide[len(wide) * 3 // 4]
    for at, (cells, count) in enumerate(zip(rows, counts, strict=True)):
        lacks_corner = count == usual - 1 and not cells[0] and all(row[0] for row in rows[at + 1 : at + 3])
        covered = count + cells.count(SPANNED) if count > 1 and _has_subheads(cells, rows[at + 1 : at + 2]) else count
        is_header_of_wider_rows = count > usual / 2 and count > 1 and all(map(_has_values, rows[at + 1 : at + 2]))
        if covered >= usual * 0.75 or lacks_corner or (is_header_of_wider_rows and not _has_values(cells)):
            return at
    return 0


def _as_groups(cells: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """Short labels spaced out above the header name groups of its columns, though no merge says so."""
    if _count(cells) < 2 or SPANNED in cells or not all(map(GROUP_LABEL.fullmatch, cells)) or _has_values(cells):
        return None
    if any(all(trio) for trio in zip(cells, cells[1:], names, strict=False)):
        return None
    first = next(at for at, cell in enumerate(cells) if cell)
    return [cell or SPANNED * (at > first) for at, (cell, _) in enumerate(zip_longest(cells, names, fillvalue=""))]


def _header(rows: Sequence[Sequence[str]]) -> tuple[list[str], int]:
    """The columns' names, and how many rows they take up: none, if the table starts with its data."""
    if _is_value(rows[0][0]) and sum(map(_is_value, rows[0])) * 2 > _count(rows[0]):
        return [], 0
    height = 1
    while height < MAX_HEADER_ROWS and _has_subheads(rows[height - 1], rows[height : height + 1]):
        height += 1
    levels = [list(cells) for cells in rows[:height]]
    for cells in levels:
        for at in range(1, len(cells)):
            cells[at] = cells[at - 1] if cells[at] == SPANNED else cells[at]
    columns = zip_longest(*levels, fillvalue="")
    return [" / ".join(dict.fromkeys(filter(str.strip, names))) for names in columns], height


def _has_subheads(cells: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    """Whether the next row names the columns under a merged cell of this one."""
    return any(
        not _has_values(below)
        and any(cell == SPANNED and name.strip() for cell, name in zip(cells, below, strict=False))
        and len(set(filter(str.strip, below)) - set(cells)) > 1
        and not (below[0] and _labels_anew(cells, below))
        for below in following
    )


def _labels_anew(cells: Sequence[str], below: Sequence[str]) -> bool:
    """A header cell that is not merged sideways has nothing else under it, until the data begins."""
    alone = [at for at, cell in enumerate(cells) if cell.strip() and SPANNED not in cells[at + 1 : at + 2]]
    return bool(alone) and all(at < len(below) and below[at] not in ("", cells[at]) for at in alone)


def _starts_anew(last: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """After an empty row, a row of names between rows of values is the header of another table."""
    wide = [cells for cells in rows if _count(cells) > 1]
    while len(wide) > 2 and _count(wide[0]) * 2 <= _count(wide[1]) and not _has_values(wide[0]):
        del wide[0]
    if len(wide) < 2 or not _has_values(last) or _has_values(wide[0]) or not _has_values(wide[1]):
        return False
    # A row that merely lacks its values leaves their columns empty, or puts a dash or "N/A" in them.
    names = [name for name, value in zip(wide[0], wide[1], strict=False) if _is_value(value)]
    return bool(names) and all(len(name.strip()) > 1 and name.upper() not in ("N/A", "NA", "--") for name in names)


def _count(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _is_value(cell: str) -> bool:
    return VALUE.fullmatch(cell.strip()) is not None


def _has_values(cells: Iterable[str]) -> bool:
    return any(map(_is_value, cells))
