"""PowerPoint decks. A slide is a page, with its tables, charts, diagrams and speaker's notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from citewell.sdk import Part
from citewell_readers.number_formats import formatter
from citewell_readers.outline import Block, Grid, Heading, Page, sections
from citewell_readers.package import Package, attribute
from citewell_readers.tables import SPANNED

FURNITURE = {"sldNum", "dt", "ftr", "hdr", "sldImg"}


def read(content: bytes) -> Iterator[Part]:
    package = Package(content)
    deck = package.main_part()
    links = package.links(deck)
    for number, entry in enumerate(package.xml(deck).iterfind("sldIdLst/sldId"), 1):
        slide = links[attribute(entry, "id")].part
        blocks = sorted(_blocks(package, slide), key=lambda block: not isinstance(block, Heading))
        if not blocks:
            yield from package.pictures(package.linked(slide, "image"), number)
        for notes in package.linked(slide, "notesSlide"):
            blocks += (f"Notes: {block}" for block in _blocks(package, notes) if isinstance(block, str))
        yield from sections([Page(number), *blocks])


def _blocks(package: Package, part: str) -> Iterator[Block]:
    yield from _shapes(package.xml(part))
    for kind, linked in package.links(part).values():
        if kind == "chart":
            yield from _chart(package.xml(linked))
        elif kind == "diagramData":
            yield _text(package.xml(linked))


def _shapes(parent: Element) -> Iterator[Block]:
    for element in parent:
        if element.tag == "tbl":
            yield _grid(element)
        elif element.tag == "sp":
            role = next((placeholder.get("type") for placeholder in element.iter("ph")), None)
            if role not in FURNITURE and (text := _text(element)):
                yield Heading(1, text) if role in ("title", "ctrTitle") else text
        elif element.tag != "Fallback":
            yield from _shapes(element)


def _text(shape: Element) -> str:
    lines = (
        "".join(run.text or "" if run.tag == "t" else "\n" for run in paragraph.iter() if run.tag in ("t", "br"))
        for paragraph in shape.iter("p")
    )
    return "\n".join(filter(str.strip, lines))


def _grid(table: Element) -> Grid:
    rows: list[list[str]] = []
    for row in table.iterfind("tr"):
        cells: list[str] = []
        for at, cell in enumerate(row.iterfind("tc")):
            if cell.get("hMerge") in ("1", "true"):
                cells.append(SPANNED)
            else:
                cells.append(rows[-1][at] if rows and cell.get("vMerge") in ("1", "true") else _text(cell))
        rows.append(cells)
    return Grid(rows)


def _chart(chart: Element) -> Iterator[Block]:
    """The values that the chart shows: a row for each category, and a column for each series."""
    yield _text(chart)
    series = list(chart.iter("ser"))
    if series:
        columns = [_points(series[0], "cat", "xVal"), *(_points(each, "val", "yVal") for each in series)]
        header = ["", *(each.findtext("tx//v", "") for each in series)]
        places = sorted({at for column in columns for at in column})
        yield Grid([header, *([column.get(at, "") for column in columns] for at in places)], has_header=True)


def _points(series: Element, *tags: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for data in (child for child in series if child.tag in tags):
        code = data.findtext(".//formatCode")
        for point in data.iter("pt"):
            text = point.findtext("v", "")
            is_number = text.lstrip("-").replace(".", "", 1).isdecimal()
            points.setdefault(int(point.get("idx", 0)), formatter(code)(float(text)) if code and is_number else text)
    return points
