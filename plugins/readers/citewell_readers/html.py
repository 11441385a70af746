"""Web pages, without their scripts and menus."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from citewell.sdk import Part, UnreadableDocument
from citewell_readers.outline import Block, Grid, Heading, sections
from citewell_readers.tables import SPANNED
from citewell_readers.text import decode

UNREAD = (
    "script, style, template, noscript, iframe, svg, select, rt, rp, annotation, "
    "nav, [role=navigation], [role=search], li:has(> a[hreflang]:only-child)"
)
HEADINGS = {f"h{level}": level for level in range(1, 7)}
PARAGRAPHS = {
    "p",
    "ul",
    "ol",
    "dl",
    "blockquote",
    "section",
    "article",
    "main",
    "aside",
    "header",
    "footer",
    "figure",
    "hr",
}
LINES = {"br", "div", "li", "dt", "dd", "tr", "td", "th", "caption", "figcaption", "summary", "address", "center"}
BREAKS = dict.fromkeys(LINES, "\n") | dict.fromkeys([*PARAGRAPHS, *HEADINGS, "table", "pre"], "\n\n")
# XHTML may close these at once, which an HTML parser takes for opening them around the rest of the page.
SELF_CLOSED = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>", re.IGNORECASE)
WRAPPED_CHINESE = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef])\n[ \t]*(?=[\u3000-\u9fff\uff00-\uffef])")
SPACES = re.compile(r"\s+")
MAX_SPAN = 100
MAX_COLUMNS = 16_384


def read(content: bytes) -> Iterator[Part]:
    page = parse(content)
    title = page.css_first("head > title")
    opening = [Heading(0, title.text())] if title and not page.css_first("h1") else []
    return sections([*opening, *blocks(page)])


def parse(content: bytes) -> LexborHTMLParser:
    page = LexborHTMLParser(SELF_CLOSED.sub("", decode(content)))
    for node in reversed(page.css(UNREAD)):
        node.decompose()
    return page


def blocks(page: LexborHTMLParser) -> Iterator[Block]:
    pieces: list[str] = []
    for item in _walk(page.body, whole=True) if page.body else ():
        if isinstance(item, str):
            pieces.append(item)
            continue
        yield _tidy(pieces)
        pieces = []
        if item.tag == "table":
            yield from (_text(child) for child in item.iter() if child.tag == "caption")
            yield _grid(item)
        elif item.tag == "pre":
            yield "".join(each.text_content or "\n" * (each.tag == "br") for each in item.traverse(include_text=True))
        else:
            yield Heading(HEADINGS[item.tag or ""], " ".join(_text(item).split()).rstrip(" ¶"))
    yield _tidy(pieces)


def _walk(root: LexborNode, *, whole: bool = False) -> Iterator[str | LexborNode]:
    """Text and line breaks; with `whole`, headings, code and tables come as nodes. Unclosed tags nest without end."""
    stack = [(root.iter(include_text=True), "")]
    while stack:
        node = next(stack[-1][0], None)
        if node is None:
            yield stack.pop()[1]
        elif (tag := node.tag or "") == "-text":
            yield SPACES.sub(" ", WRAPPED_CHINESE.sub("", node.text_content or ""))
        elif whole and (tag in HEADINGS or tag == "pre" or (tag == "table" and _holds_data(node))):
            yield node
        elif tag == "img":
            yield f" {node.attrs.get('alt') or ''} "
        else:
            gap = BREAKS.get(tag, "")
            yield "\n- " if tag == "li" else gap
            stack.append((node.iter(include_text=True), "" if tag in ("br", "li") else gap))


def _tidy(pieces: list[str]) -> str:
    text = "\n".join(" ".join(line.split()) for line in "".join(pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"^-\n+(?:-\n+)*(?:- )?", "- ", text, flags=re.MULTILINE)).strip()


def _text(node: LexborNode) -> str:
    return _tidy([piece for piece in _walk(node) if isinstance(piece, str)])


def _holds_data(table: LexborNode) -> bool:
    """Otherwise it only lays out the page."""
    nests = any(part.css_first("table, h1, h2, h3") for part in table.iter() if part.tag == "tbody")
    return table.attrs.get("role") != "presentation" and not nests


def _grid(table: LexborNode) -> Grid:
    rows: list[list[str]] = []
    hanging: dict[int, tuple[str, int]] = {}  # By column: a cell from above, and the row that it reaches.
    for number, row in enumerate(table.css("tr")):
        cells = {column: text for column, (text, last) in hanging.items() if last >= number}
        column = 0
        for cell in (child for child in row.iter() if child.tag in ("td", "th")):
            while column in cells:
                column += 1
            if column > MAX_COLUMNS:
                raise UnreadableDocument(f"A table in the file is too wide: it has over {MAX_COLUMNS:,} columns.")
            last = number + _span(cell, "rowspan") - 1
            for text in [_text(cell), *[SPANNED] * (min(_span(cell, "colspan"), MAX_SPAN) - 1)]:
                cells[column] = text
                hanging[column] = text, last
                column += 1
        rows.append([cells.get(column, "") for column in range(max(cells, default=-1) + 1)])
    return Grid(rows)


def _span(cell: LexborNode, name: str) -> int:
    value = (cell.attrs.get(name) or "").strip()[:6]
    return int(value) if value.isdecimal() else 1
