"""Excel workbooks, a row at a time. The XML is read directly, since the fast libraries drop number formats."""

import re
from collections.abc import Iterator
from functools import cache
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from citewell.sdk import Part
from citewell_readers.number_formats import BUILT_IN, formatter
from citewell_readers.package import Package, attribute, local
from citewell_readers.tables import Merge, sheet

MERGE = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)[\"']")
ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
MAX_COLUMNS = 16_384


def read(content: bytes) -> Iterator[Part]:
    return Workbook(Package(content)).parts()


class Workbook:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.main = package.main_part()
        self.book = package.xml(self.main)
        from_1904 = any(each.get("date1904") in ("1", "true") for each in self.book.iter("workbookPr"))
        self.formats = {str(at): formatter(code, from_1904) for at, code in enumerate(self._format_codes())}
        self.strings = [
            _string(item) for part in package.linked(self.main, "sharedStrings") for item in self._each(part, "si")
        ]

    def parts(self) -> Iterator[Part]:
        links = self.package.links(self.main)
        for entry in self.book.iter("sheet"):
            if key := attribute(entry, "id"):  # Macro modules are listed too, without a part.
                part = links[key].part
                yield from sheet(entry.get("name", ""), self._rows(part), _merges(self.package.open(part)))

    def _format_codes(self) -> Iterator[str]:
        for styles in map(self.package.xml, self.package.linked(self.main, "styles")):
            own = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("numFmts/numFmt")}
            for style in styles.iterfind("cellXfs/xf"):
                key = style.get("numFmtId", "0")
                yield own.get(key) or BUILT_IN.get(int(key), "General")

    def _each(self, part: str, tag: str) -> Iterator[Element]:
        suffix = "}" + tag
        for _, element in iterparse(self.package.open(part)):
            if element.tag.endswith(suffix):
                yield element
                element.clear()

    def _rows(self, part: str) -> Iterator[tuple[int, list[str]]]:
        number = 0
        for row in self._each(part, "row"):
            number = int(row.get("r") or number + 1)
            namespace = row.tag.removesuffix("row")
            cells: list[str] = []
            column = -1
            for cell in row:
                place = cell.get("r")
                column = _column(place.rstrip("0123456789")) if place else column + 1
                if len(cell) and (text := self._shown(cell, namespace)):
                    if column > len(cells):
                        cells += [""] * (column - len(cells))
                    cells.append(text)
            yield number, cells

    def _shown(self, cell: Element, namespace: str) -> str:
        kind, value = cell.get("t", "n"), cell.findtext(namespace + "v")
        if kind == "inlineStr":
            return "".join(map(_string, cell.iterfind(namespace + "is")))
        if not value:
            # A program that writes formulas without working them out leaves no result.
            formula = cell.findtext(namespace + "f")
            return f"={formula}" if formula and kind == "n" else ""
        if kind == "s":
            return self.strings[int(value)]
        if kind == "n":
            return (self.formats.get(cell.get("s", "0")) or formatter("General"))(float(value))
        return ("FALSE" if value == "0" else "TRUE") if kind == "b" else value


def _string(item: Element) -> str:
    # `rPh` holds a pronunciation guide.
    text = "".join(
        run.text or "" for child in item if local(child.tag) != "rPh" for run in child.iter() if not len(run)
    )
    return (ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text).strip()


def _merges(part: IO[bytes]) -> set[Merge]:
    """They follow the rows that they apply to, so the sheet is skimmed for them first."""
    merges: set[Merge] = set()
    tail = b""
    while block := part.read(2**20):
        for left, top, right, bottom in MERGE.findall(tail + block):
            merges.add(Merge(int(top), _column(left.decode()), int(bottom), _column(right.decode())))
        tail = block[-100:]
    return merges


@cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return min(number, MAX_COLUMNS) - 1
