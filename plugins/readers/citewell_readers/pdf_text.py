"""The text of one PDF page, with where it lies."""

import math
import re
from ctypes import create_string_buffer
from statistics import mode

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
LEADER = re.compile(r"(?:[.·…] ?){7,}")
BOLD_FONT = re.compile(rb"bold|black|heavy|-medi\b|cmbx", re.IGNORECASE)
GARBLED_SHARE = 0.4
SAMPLES = 24
# In line heights: wider than a space in justified text, narrower than the gutter between columns.
WIDE_GAP = 0.8
NARROW_GAP = 0.15


class PageText:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._load(page)
        words = (WORD.search(self._text, len(self._text) * fifth // 5) for fifth in range(5))
        self._turns = mode([self._turn(word.start()) for word in words if word] or [0])
        # PDFium orders text as the page is shown, so a landscape table must be shown upright.
        if self._text and page.get_rotation() != (upright := -self._turns % 4 * 90):
            page.set_rotation(upright)
            self._load(page)

    def _load(self, page: pdfium.PdfPage) -> None:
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
        found: list[Span] = []
        ends: list[list[int]] = []
        done = 0
        for word in WORD.finditer(self._text):
            start, end = word.span()
            left, top, right, bottom = self._edges(start)
            right = max(right, self._edges(end - 1)[2])
            last = found[-1] if found else None
            height, gap = (last.bottom - last.top, left - last.right) if last else (0, 0)
            if last and -height < gap < height * WIDE_GAP and min(last.bottom - top, bottom - last.top) > height / 4:
                # PDFium starts a new line at a superscript, whether or not there is a space.
                is_joined = gap < height * NARROW_GAP and self._text[done:start] == "\r\n"
                last.text += word[0] if is_joined else " " + word[0]
                last.right = right
                ends[-1][1] = start
            else:
                found.append(Span(word[0], left, top, right, bottom))
                ends.append([start, start])
            done = end
        for span, (first, last_word) in zip(found, ends, strict=True):
            span.text = _clean(span.text)
            span.size = self._size(first)
            span.is_bold = self._is_bold(last_word) and self._is_bold(first)
        return [span for span in found if span.text]

    def _edges(self, at: int) -> tuple[float, float, float, float]:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, at, box)
        left, top, right, bottom = box.left, -box.top, box.right, -box.bottom
        for _ in range(self._turns):
            left, top, right, bottom = top, -right, bottom, -left
        return left, top, right, bottom

    def _turn(self, at: int) -> int:
        """In quarters, clockwise."""
        raw.FPDFText_GetMatrix(self._handle, at, self._matrix)
        return round(math.atan2(-self._matrix.b, self._matrix.a) / (math.pi / 2)) % 4

    def _size(self, at: int) -> float:
        """Text that stands sideways is given none, so that a large stamp is not taken for a heading."""
        if self._turn(at) != self._turns:
            return 0
        size: float = raw.FPDFText_GetFontSize(self._handle, at) * math.hypot(self._matrix.c, self._matrix.d)
        return round(abs(size), 1)

    def _is_bold(self, at: int) -> bool:
        name = create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._handle, at, name, len(name), None)
        return BOLD_FONT.search(name.value) is not None


def _clean(text: str) -> str:
    text = LEADER.sub(" … ", text)
    if text.isascii() and text.isprintable():
        return text.strip()
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = text.replace("\ufffe", SOFT_HYPHEN).replace("\x02", SOFT_HYPHEN)
    return " ".join(UNREADABLE.sub("", SYMBOL_FONT_BULLET.sub("•", text)).split())
