"""Puts the text of a laid-out page back in reading order. The PDF reader and OCR share it."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")
MARKER = re.compile(
    r"(?:[-–*•●○■□◆▪·o]|\(?\w{1,2}\)|\d{1,2}(?:\.\d+)*\.)(?=\s|$)|[•●■◆▪]|[\d一二三四五六七八九十]+、|（\w{1,2}）|第\w{1,5}[章节条]\s"
)
FIGURE = re.compile(r"[-+($¥€£]*\d[-\d.,:/]*[%)]?")
SOFT_HYPHEN = "\xad"
# Distances are in line heights.
NARROWEST_COLUMN = 7
PARAGRAPH_GAP = 0.45
FEWEST_COLUMN_LINES = 3


class Span(Struct):
    """Text on one line with no wide gap in it. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float = 0
    """Of the font, if that is known."""
    is_bold: bool = False

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def is_level_with(self, other: "Span") -> bool:
        return min(self.bottom, other.bottom) - max(self.top, other.top) > min(self.height, other.height) / 2


Line = list[Span]


def lines(spans: Sequence[Span]) -> list[Line]:
    """The given order is kept, being the author's, except where it runs across columns or takes them backwards."""
    found: list[Line] = []
    for span in _untangle(spans):
        last = found[-1][-1] if found else None
        if last is None or not span.is_level_with(last) or span.right <= last.left:
            found.append([span])
        elif len(found[-1]) == 1 and MARKER.fullmatch(last.text):
            found[-1] = [replace(span, text=f"{last.text} {span.text}", left=last.left)]
        else:
            found[-1].append(span)
    return _zip_columns(found)


def paragraphs(page: Sequence[Line]) -> Iterator[list[Line]]:
    """A paragraph ends at a gap wider than the page's usual one, or at a change of font size."""
    gaps = sorted(gap for above, below in pairwise(page) if (gap := below[0].top - above[0].bottom) > -below[0].height)
    usual = gaps[len(gaps) // 3] if gaps else 0
    start = 0
    for end, ((above, *_), (below, *_)) in enumerate(pairwise(page), 1):
        # A long line that stops in mid-sentence runs on, even where the lines are spaced wider than elsewhere.
        is_long = above.width > 3 * NARROWEST_COLUMN * above.height and above.right > below.right - below.height
        runs_on = is_long and (above.text[-1].isalpha() or above.text[-1] in ",，、") and not below.text[0].isupper()
        widest = (below.height * 2 if runs_on else min(usual, below.height * 1.2)) + below.height * PARAGRAPH_GAP
        if below.top - above.bottom > widest or abs(above.size - below.size) > below.size / 8:
            yield list(page[start:end])
            start = end
    if page:
        yield list(page[start:])


def unwrap(paragraph: Sequence[Line]) -> str:
    """Joins the lines that only the margin broke, so that words and sentences are whole again."""
    texts = [" ".join(span.text for span in line) for line in paragraph]
    pieces = texts[:1]
    for at in range(1, len(paragraph)):
        above, before, after = paragraph[at - 1][-1], texts[at - 1], texts[at]
        neighbours = [line[0] for line in paragraph[max(at - 3, 0) : at + 2] if len(line) == 1]
        margin = max((span.right for span in neighbours if span.left < above.right), default=above.right)
        next_word = 2 if UNSPACED.match(after) else len(after.split()[0]) * 0.6 + 1
        is_full = above.width > NARROWEST_COLUMN * above.height and above.right + next_word * above.height > margin
        if before.endswith(SOFT_HYPHEN):
            joint = "" if after[0].islower() else "-"
        elif not is_full or len(paragraph[at - 1]) > 1 or len(paragraph[at]) > 1 or MARKER.match(after):
            joint = "\n"
        else:
            joint = "" if UNSPACED.match(before[-1]) or UNSPACED.match(after) else " "
        pieces += [joint, after]
    return "".join(pieces).replace(SOFT_HYPHEN, "")


def _zip_columns(page: list[Line]) -> list[Line]:
    """A table of figures that was drawn a column at a time gets its rows back."""
    starts = [at for at in range(1, len(page)) if page[at][0].bottom < page[at - 1][0].top]
    kept: list[Line] = []
    for start, end in pairwise([0, *starts, len(page)]):
        earlier = sorted(kept, key=lambda line: line[0].bottom) if end - start >= FEWEST_COLUMN_LINES else []
        pairs = [(line, _level_line(earlier, line[0])) for line in page[start:end]]
        for is_beside, group in groupby(pairs, lambda pair: bool(pair[1])):
            rows = list(group)
            figures = sum(any(FIGURE.fullmatch(span.text) for span in line + other) for line, other in rows)
            if (
                is_beside
                and figures >= max(FEWEST_COLUMN_LINES, len(rows) * 0.7)
                and not any(_is_prose([span for line in side for span in line]) for side in zip(*rows, strict=True))
            ):
                for line, other in rows:
                    other[:] = sorted(other + line, key=lambda span: span.left)
            else:
                kept += (line for line, _ in rows)
    return kept


def _level_line(by_bottom: Sequence[Line], span: Span) -> Line:
    at = bisect(by_bottom, span.top + span.height / 2, key=lambda line: line[0].bottom)
    return by_bottom[at] if at < len(by_bottom) and span.is_level_with(by_bottom[at][0]) else []


def _untangle(spans: Sequence[Span]) -> Sequence[Span]:
    wide = [span for span in spans if span.width > NARROWEST_COLUMN * span.height]
    edges = Counter(round(span.left) for span in wide)
    for edge, _ in edges.most_common(6):
        beside = [span.right for span in wide if span.right < edge]
        if len(beside) < FEWEST_COLUMN_LINES:
            continue
        gutter = max((median(beside) + edge) / 2, edge - wide[0].height / 2)
        for top, bottom in _clear_stretches(spans, gutter):
            band = [span for span in spans if top <= span.top < bottom]
            left = [span for span in band if span.right <= gutter]
            right = [span for span in band if span.right > gutter]
            if _is_prose(left) and _is_prose(right) and _is_tangled([span.right > gutter for span in band]):
                # A footer lies below both columns, not at the end of one.
                bottom = min(bottom, max(_foot(left), _foot(right)))
                above = [span for span in spans if span.top < top]
                below = [span for span in spans if span.top >= bottom]
                left, right = ([span for span in side if span.top < bottom] for side in (left, right))
                return [span for part in (above, left, right, below) for span in _untangle(part)]
    return spans


def _clear_stretches(spans: Iterable[Span], x: float) -> Iterator[tuple[float, float]]:
    """The vertical stretches in which no text crosses `x`."""
    top = float("-inf")
    for span in sorted((span for span in spans if span.left < x < span.right), key=lambda span: span.top):
        yield top, span.top - span.height / 2
        top = max(top, span.top + span.height / 2)
    yield top, float("inf")


def _is_prose(side: Sequence[Span]) -> bool:
    """Unlike a table's cells, most of its lines are equally long and begin in mid-sentence."""
    widths = sorted(span.width for span in side if span.width > NARROWEST_COLUMN * span.height)
    if len(widths) < FEWEST_COLUMN_LINES - 1:
        return False
    full = [span for span in side if span.width > 0.75 * widths[len(widths) * 3 // 4]]
    running = [span for span in full if span.text[0].isalpha() and not span.text[0].isupper()]
    return sum(span.width for span in full) > 0.6 * sum(span.width for span in side) and 3 * len(running) > len(full)


def _is_tangled(on_right: Sequence[bool]) -> bool:
    """Sides that take turns every few lines are a table's cells, written one after the other."""
    turns = sum(first != second for first, second in pairwise(on_right))
    shorter = min(sum(on_right), len(on_right) - sum(on_right))
    return turns > shorter or (turns <= 2 and sum(on_right[:shorter]) > shorter / 2)


def _foot(column: Sequence[Span]) -> float:
    spans = sorted(column, key=lambda span: span.top)
    for above, below in pairwise(spans[-3:]):
        if below.top - above.bottom > 2 * above.height:
            return above.bottom
    return spans[-1].bottom
