"""PDF, by page. Headings and tables are told from the layout; a page without usable text is left to OCR."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium  # type: ignore[import-untyped]

from citewell.sdk import Part, Picture, UnreadableDocument
from citewell.sdk.layout import Line, Span, lines, paragraphs, unwrap
from citewell_readers.outline import Block, Grid, Heading, Page, sections
from citewell_readers.pdf_text import PageText
from citewell_readers.tables import VALUE

REFUSALS = {
    pdfium.raw.FPDF_ERR_PASSWORD: "The PDF needs a password. Save a copy without one, and add that.",
    pdfium.raw.FPDF_ERR_SECURITY: "The PDF is locked by a certificate or by DRM. Add a copy without the lock.",
}
MAX_STAMP_CHARACTERS = 200
MAX_WATERMARK_CHARACTERS = 30
# Text that was turned into outlines takes many shapes; a rule or a frame takes few.
FEWEST_OUTLINES = 20
RENDER_PIXELS = 2000
HEADING_SCALE = 1.14
HEADING = re.compile(r"(?=.*[^\W\d]{2}).{2,100}(?<![.,;。，；])")
SECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})*")
FEWEST_TABLE_ROWS = 3
PAGE_NUMBER = re.compile(r"(?:page|第|[-–—])? ?(\d{1,4}) ?(?:页|[-–—]|(?:of|/) ?\d+)?", re.IGNORECASE)


def read(content: bytes) -> Iterator[Part]:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in REFUSALS:
            raise UnreadableDocument(REFUSALS[error.err_code]) from None
        raise
    with closing(document):
        yield from sections(_pages(document))


def _pages(document: pdfium.PdfDocument) -> Iterator[Block]:
    sizes: Counter[float] = Counter()
    seen: set[tuple[object, int]] = set()
    for number, page in enumerate(_open_pages(document), 1):
        yield Page(number)
        render = partial(_render, document, number)
        if page is None or (text := PageText(page)).is_garbled():
            yield Picture(render, number)
        elif _is_scan(page, spans := text.spans()):
            yield Picture(render, number, "\n".join(map(unwrap, paragraphs(lines(spans)))))
        elif spans:
            here: Counter[float] = Counter()
            for span in spans:
                here[span.size] += len(span.text)
            sizes += here
            body_size = max(counts.most_common(1)[0][0] for counts in (sizes, here))
            yield from _blocks(_without_running_lines(lines(spans), number, seen), body_size)


def _open_pages(document: pdfium.PdfDocument) -> Iterator[pdfium.PdfPage | None]:
    """None stands for a damaged page."""
    for index in range(len(document)):
        try:
            page = document[index]
        except pdfium.PdfiumError:
            yield None
        else:
            with closing(page):
                yield page


def _without_running_lines(page: list[Line], number: int, seen: set[tuple[object, int]]) -> list[Line]:
    """A header, a footer or a page number is kept only the first time. It stands apart, at the top or the foot."""
    if len(page) < 4:
        return page
    first, second, *_, last_but_one, last = sorted(page, key=lambda line: line[0].top)
    running = []
    for line, gap in ((first, second[0].top - first[0].bottom), (last, last[0].top - last_but_one[0].bottom)):
        text = " ".join(span.text for span in line)
        counter = PAGE_NUMBER.fullmatch(text)
        mark = int(counter[1]) - number if counter else text, round(line[0].top)
        if gap > line[0].height and len(line) == 1 and mark in seen:
            running.append(line)
        seen.add(mark)
    return [line for line in page if all(line is not each for each in running)]


def _is_scan(page: pdfium.PdfPage, spans: Sequence[Span]) -> bool:
    """A scan may carry a little real text: a stamp in the margin, or a watermark."""
    if sum(len(span.text) for span in spans) > MAX_STAMP_CHARACTERS:
        return False
    _, bottom, _, top = page.get_bbox()
    margin = (top - bottom) / 8
    inside = sum(len(span.text) for span in spans if bottom + margin < -span.top < top - margin)
    images = [each.get_bounds() for each in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
    if not spans:
        return bool(images) or sum(1 for _ in page.get_objects()) >= FEWEST_OUTLINES
    covered = sum((right - left) * (upper - lower) for left, lower, right, upper in images)
    return inside <= MAX_WATERMARK_CHARACTERS and bool(covered > page.get_width() * page.get_height() / 2)


def _render(document: pdfium.PdfDocument, number: int) -> bytes:
    from citewell_readers.image import as_file

    with closing(document[number - 1]) as page:
        return as_file(page.render(scale=RENDER_PIXELS / max(page.get_size())).to_pil())


def _blocks(page: Sequence[Line], body_size: float) -> Iterator[Block]:
    done = at = 0
    while at < len(page):
        rows = list(_table(page, at))
        if len(rows) < FEWEST_TABLE_ROWS:
            at += 1
            continue
        yield from _prose(page[done:at], body_size)
        yield Grid(rows, has_header=True)
        done = at = at + len(rows)
    yield from _prose(page[done:], body_size)


def _prose(page: Sequence[Line], body_size: float) -> Iterator[Block]:
    for paragraph in paragraphs(page):
        text, size = unwrap(paragraph), min(span.size for line in paragraph for span in line)
        words = [span for line in paragraph for span in line if not SECTION_NUMBER.fullmatch(span.text)]
        is_bold_line = len(words) == 1 and words[0].is_bold and size >= body_size
        stands_out = is_bold_line or size > body_size * HEADING_SCALE
        yield Heading(-size, text) if stands_out and HEADING.fullmatch(text.replace("\n", " ")) else text


def _table(page: Sequence[Line], start: int) -> Iterator[list[str]]:
    """A line of names, then each line whose cells all lie under names of their own."""
    header = page[start]
    if len(header) < 2 or any(VALUE.fullmatch(span.text) for span in header):
        return
    yield [span.text for span in header]
    for line in (page[at] for at in range(start + 1, len(page))):
        cells = {_column(span, header): span.text for span in line}
        if len(line) < 2 or len(cells) < len(line) or None in cells:
            return
        yield [cells.get(column, "") for column in range(len(header))]


def _column(cell: Span, header: Line) -> int | None:
    """Names may be centred over cells that are not, so the nearest will do, unless the cell lies under two."""
    gaps = [max(name.left - cell.right, cell.left - name.right) for name in header]
    return None if sum(gap < 0 for gap in gaps) > 1 else gaps.index(min(gaps))
