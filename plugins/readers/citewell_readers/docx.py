"""Word documents, as they read with all tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from citewell.sdk import Part
from citewell_readers.numbering import Numbering
from citewell_readers.outline import Block, Grid, Heading, sections
from citewell_readers.package import Package, attribute
from citewell_readers.tables import SPANNED

# `Fallback` repeats a text box for old programs; `rt` is a pronunciation guide.
UNSHOWN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"}
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Without these marks, a formula's ½ would read as 12.
FORMULA = {"num": "({})/", "den": "({})", "sup": "^({})", "sub": "_({})", "rad": "√({})"}
HEADING_STYLE = re.compile(r"(?:heading|标题) ?(\d)|title", re.IGNORECASE)
BODY_LEVEL = 9
MAX_COLUMNS = 64


def read(content: bytes) -> Iterator[Part]:
    return Document(Package(content)).parts()


class Document:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.main = package.main_part()
        self.styles = {attribute(style, "styleId"): style for style in self._children("styles")}
        self.numbering = Numbering(self._children("numbering"))
        self.notes = {(note.tag, attribute(note, "id")): note for note in self._children("footnotes", "endnotes")}
        self._inherited: dict[tuple[str, str], str] = {}

    def parts(self) -> Iterator[Part]:
        body = self.package.xml(self.main)
        yield from sections(self._blocks(body))
        if not any((run.text or "").strip() for run in body.iter("t")):
            yield from self.package.pictures(self.package.linked(self.main, "image"))
        margins = (self._text(self.package.xml(part)) for part in self.package.linked(self.main, "header", "footer"))
        yield from sections(text for text in dict.fromkeys(margins) if not text.isdigit())

    def _children(self, *kinds: str) -> list[Element]:
        return [child for part in self.package.linked(self.main, *kinds) for child in self.package.xml(part)]

    def _blocks(self, parent: Element) -> Iterator[Block]:
        for element in _within(parent, "p", "tbl"):
            if element.tag == "tbl":
                yield self._grid(element)
                continue
            asides: list[Element] = []
            if text := "".join(self._runs(element, asides)).strip():
                label = self.numbering.next(*(self._setting(element, f"numPr/{name}") for name in ("numId", "ilvl")))
                text = f"{label} {text}".lstrip()
                level = int(self._setting(element, "outlineLvl") or BODY_LEVEL)
                yield Heading(level, text) if level < BODY_LEVEL else text
            for aside in asides:
                yield from self._blocks(aside)

    def _runs(self, parent: Element, asides: list[Element]) -> Iterator[str]:
        """Text boxes and notes are set aside, to follow the paragraph."""
        for element in parent:
            tag = element.tag
            if tag == "t":
                yield element.text or ""
            elif tag in CHARACTERS:
                yield CHARACTERS[tag]
            elif tag in FORMULA:
                inner = "".join(self._runs(element, asides))
                yield inner and FORMULA[tag].format(inner)
            elif tag == "txbxContent":
                asides.append(element)
            elif tag in ("footnoteReference", "endnoteReference"):
                note = self.notes.pop((tag.removesuffix("Reference"), attribute(element, "id")), None)
                asides += [] if note is None else [note]
            elif tag not in UNSHOWN:
                yield from self._runs(element, asides)

    def _grid(self, table: Element) -> Grid:
        rows: list[list[str]] = []
        for row in _within(table, "tr"):
            cells = [""] * min(int(attribute(row.find("trPr/gridBefore")) or 0), MAX_COLUMNS)
            for cell in _within(row, "tc"):
                settings = {each.tag: attribute(each) for group in cell.findall("tcPr") for each in group}
                above = rows[-1][len(cells) :] if rows and settings.get("vMerge") in ("", "continue") else []
                cells.append(self._text(cell) or (above[0] if above else ""))
                cells += [SPANNED] * (min(int(settings.get("gridSpan") or 1), MAX_COLUMNS) - 1)
            rows.append(cells)
        return Grid(rows)

    def _text(self, parent: Element) -> str:
        lines: list[str] = []
        for block in self._blocks(parent):
            if isinstance(block, Grid):
                lines += (", ".join(filter(str.strip, row)) + ";" for row in block.rows)
            elif isinstance(block, Heading | str):
                lines.append(block if isinstance(block, str) else block.text)
        return "\n".join(lines)

    def _setting(self, paragraph: Element, path: str) -> str:
        """A paragraph's own setting, or else that of its style."""
        own = paragraph.find("pPr")
        if own is None:
            return ""
        key = attribute(own.find("pStyle")), path
        if key not in self._inherited:
            self._inherited[key] = self._style_setting(*key)
        return attribute(own.find(path)) or self._inherited[key]

    def _style_setting(self, name: str, path: str) -> str:
        seen = set()
        while name not in seen and (style := self.styles.get(name)) is not None:
            seen.add(name)
            if value := attribute(style.find(f"pPr/{path}")):
                return value
            if path == "outlineLvl" and (heading := HEADING_STYLE.fullmatch(attribute(style.find("name")))):
                return str(int(heading[1] or 0) - 1)
            name = attribute(style.find("basedOn"))
        return ""


def _within(parent: Element, *tags: str) -> Iterator[Element]:
    """Looks through wrappers, such as content controls and tracked insertions."""
    for element in parent:
        if element.tag in tags:
            yield element
        elif element.tag not in UNSHOWN:
            yield from _within(element, *tags)
