"""The text of one PDF page, with where it lies."""

import math
import re
from ctypes import byref

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from citewell.sdk.layout import SOFT_HYPHEN, Span

# PDFium marks a hyphen at the end of a line with U+FFFE or U+0002, and starts no new line there.
WORD = re.compile(r"[^\s\ufffe\x02]+[\ufffe\x02]?")
UNMAPPED = r"\x00\x01\x03-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd"
# Chinese that is read as Latin-1 comes out as accented letters.
JUNK = re.compile(rf"[{UNMAPPED}\xa1-\xb6\xb8-\xff]")
UNREADABLE = re.compile(rf"[{UNMAPPED}]")
SYMBOL_FONT_BULLET = re.compile(r"[\uf000-\uf0ff]")
GARBLED_SHARE = 0.4
SAMPLES = 24
# In line heights: wider than a space in justified text, narrower than the gutter between columns.
WIDE_GAP = 0.8


class PageText:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page.get_textpage()
        self._handle = self._page.raw
        self._text: str = self._page.get_text_range(errors="replace")
        count = self._page.count_chars()
        if len(self._text) != count:  # Positions are looked up by index, so the two must agree.
            self._text = "".join(chr(min(raw.FPDFText_GetUnicode(self._handle, at), 0x10FFFF)) for at in range(count))

    def is_garbled(self) -> bool:
        """Whether the fonts fail to say which characters their glyphs are."""
        text = self._text
        visible = len(text) - sum(map(text.count, " \r\n"))
        if len(JUNK.findall(text)) > visible * GARBLED_SHARE:
            return True
        sample = [at for at in range(0, len(text), len(text) // SAMPLES + 1) if text[at] not in " \r\n"]
        unmapped = [text[at] for at in sample if raw.FPDFText_HasUnicodeMapError(self._handle, at) == 1]
        # The glyph's number then stands in, which in old TeX fonts is the right letter.
        letters = sum("a" <= character <= "z" for character in unmapped)
        return len(unmapped) > len(sample) * GARBLED_SHARE and letters < len(unmapped) / 2

    def spans(self) -> list[Span]:
        text, handle, box = self._text, self._handle, raw.FS_RECTF()
        pointer, get_box = byref(box), raw.FPDFText_GetLooseCharBox
        turns = self._turns()

        def edges(at: int) -> tuple[float, float, float, float]:
            get_box(handle, at, pointer)
            left, top, right, bottom = box.left, -box.top, box.right, -box.bottom
            for _ in range(turns):
                left, top, right, bottom = top, -right, bottom, -left
            return left, top, right, bottom

        found: list[tuple[Span, int, int]] = []
        for word in WORD.finditer(text):
            start, end = word.span()
            left, top, right, bottom = edges(start)
            right = max(right, edges(end - 1)[2])
            if found:
                span, first, _ = found[-1]
                height = span.bottom - span.top
                if (
                    -height < left - span.right < height * WIDE_GAP
                    and top < span.bottom - height / 4
                    and bottom > span.top + height / 4
                ):
                    span.right = right
                    found[-1] = span, first, end
                    continue
            found.append((Span("", left, top, right, bottom), start, end))
        for span, start, end in found:
            span.text = _clean(text[start:end])
            span.size = self._size(start + len(text[start:end].rsplit(None, 1)[0]) // 2)
        return [span for span, _, _ in found if span.text]

    def _turns(self) -> int:
        """Quarter turns clockwise of most of the text, as on a landscape page."""
        angles = sorted(raw.FPDFText_GetCharAngle(self._handle, word.start()) for word in self._some_words())
        return round(angles[len(angles) // 2] / (math.pi / 2)) % 4 if angles else 0

    def _some_words(self) -> list[re.Match[str]]:
        return [word for fifth in range(5) if (word := WORD.search(self._text, len(self._text) * fifth // 5))]

    def _size(self, near: int) -> float:
        at = word.start() if (word := WORD.search(self._text, near)) else near
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self._handle, at, matrix)
        size: float = raw.FPDFText_GetFontSize(self._handle, at) * math.hypot(matrix.c, matrix.d)
        return round(size, 1)


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = text.replace("\r\n", "").replace("\ufffe", SOFT_HYPHEN).replace("\x02", SOFT_HYPHEN)
    return " ".join(UNREADABLE.sub("", SYMBOL_FONT_BULLET.sub("•", text)).split())
