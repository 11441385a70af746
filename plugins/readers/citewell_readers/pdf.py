"""PDF, by page."""

import io
from collections.abc import Iterator
from functools import partial

import pypdfium2 as pdfium

from citewell.sdk import Part, Picture, Prose, UnreadableDocument


def read(content: bytes) -> Iterator[Part]:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise UnreadableDocument("The PDF needs a password. Save a copy without one, and add that.") from None
        raise
    for number, page in enumerate(document, 1):
        text = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "")
        yield Prose(text, number) if text.strip() else Picture(partial(_render, page), number)


def _render(page: pdfium.PdfPage) -> bytes:
    image = io.BytesIO()
    page.render(scale=2000 / max(page.get_size())).to_pil().save(image, "BMP")
    return image.getvalue()
