"""Generates files for tests, with libraries other than those that read them. Each function returns the file's bytes."""

import io
import zipfile
from datetime import date

WIDTH, HEIGHT, MARGIN = 595, 842, 50


def pdf(pages: list[str], *, password=None, copyable=True) -> bytes:
    """One page for each text, in Chinese or English. A page may also be a function that draws on the canvas."""
    from reportlab.lib.pdfencrypt import StandardEncryption
    from reportlab.pdfgen.canvas import Canvas

    locked = password or not copyable
    lock = StandardEncryption(password or "", "owner", canCopy=copyable, strength=128) if locked else None
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(WIDTH, HEIGHT), encrypt=lock, invariant=True)
    for page in pages:
        if callable(page):
            page(canvas)
        else:
            for number, line in enumerate(wrap(page, WIDTH - 2 * MARGIN)):
                write(canvas, MARGIN, HEIGHT - MARGIN - 13 * number, line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def font_for(text):
    from reportlab.pdfbase import cidfonts, pdfmetrics

    if text.isascii():
        return "Helvetica"
    if "STSong-Light" not in pdfmetrics.getRegisteredFontNames():
        pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    return "STSong-Light"


def write(canvas, x, y, text, size=10):
    canvas.setFont(font_for(text), size)
    canvas.drawString(x, y, text)


def wrap(text, width, size=10):
    from reportlab.lib.textsplit import wordSplit
    from reportlab.lib.utils import simpleSplit

    for paragraph in text.split("\n"):
        if paragraph.isascii():
            yield from simpleSplit(paragraph, "Helvetica", size, width) or [""]
        else:
            yield from (line for _, line in wordSplit(paragraph, width, font_for(paragraph), size))


def columns(*texts, title="", footer=""):
    """A page for `pdf`, drawn straight across the columns, so that the file's own order is not the reading order."""
    step = (WIDTH - 2 * MARGIN) / len(texts)

    def draw(canvas):
        write(canvas, MARGIN, HEIGHT - MARGIN, title, 16)
        lines = [(row, at, line) for at, text in enumerate(texts) for row, line in enumerate(wrap(text, step - 20))]
        for row, at, line in sorted(lines):
            write(canvas, MARGIN + at * step, HEIGHT - MARGIN - 40 - 13 * row, line)
        write(canvas, MARGIN, MARGIN, footer)

    return draw


def scan(page, stamp=""):
    """A page for `pdf` that is a picture of `page`, under a line of real text if there is a `stamp`."""
    from reportlab.lib.utils import ImageReader

    def draw(canvas):
        canvas.drawImage(ImageReader(io.BytesIO(image(page))), 0, 0, WIDTH, HEIGHT)
        write(canvas, MARGIN, 20, stamp)

    return draw


def garbled(text):
    """A page for `pdf` whose font maps its glyphs to characters that mean nothing."""
    return lambda canvas: canvas._code.append(
        f"BT /F1 10 Tf {MARGIN} {HEIGHT - MARGIN} Td <{bytes(ord(each) % 8 + 14 for each in text).hex()}> Tj ET"
    )


def image(page, format="PNG") -> bytes:
    """A picture of a page. Chinese needs a Chinese font on the system."""
    import pypdfium2

    file = io.BytesIO()
    pypdfium2.PdfDocument(pdf([page]))[0].render(scale=2, grayscale=True).to_pil().save(file, format)
    return file.getvalue()


def docx(blocks) -> bytes:
    """A text is a paragraph, or a heading after `#` signs. A list of rows is a table. A function gets the document."""
    from docx import Document

    document = Document()
    for block in blocks:
        if callable(block):
            block(document)
        elif isinstance(block, list):
            _fill(document.add_table(len(block), len(block[0])), block)
        elif block.startswith("#"):
            marks, text = block.split(" ", 1)
            document.add_heading(text, len(marks))
        else:
            document.add_paragraph(block)
    return _saved(document)


def pptx(slides) -> bytes:
    """Each slide is a dict with any of `title`, `body`, `notes`, `table` (rows) and `draw` (gets the slide)."""
    from pptx import Presentation

    deck = Presentation()
    for content in slides:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = content.get("title", "")
        slide.placeholders[1].text = content.get("body", "")
        if rows := content.get("table"):
            _fill(slide.shapes.add_table(len(rows), len(rows[0]), 0, 5_000_000, 8_000_000, 1_000_000).table, rows)
        if "notes" in content:
            slide.notes_slide.notes_text_frame.text = content["notes"]
        if "draw" in content:
            content["draw"](slide)
    return _saved(deck)


def xlsx(sheets, *, merges=(), hidden=(), **options) -> bytes:
    """`sheets` maps names to rows. A cell is a value, (value, number format), or (result, number format, formula).

    `merges` are (first row, last row, first column, last column), from 0, on every sheet.
    """
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "strings_to_urls": False, **options}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for top, bottom, left, right in merges:
                sheet.merge_range(top, left, bottom, right, "")
            for row, column, value, code, formula in _cells(rows):
                style = book.add_format({"num_format": code}) if code else None
                if formula:
                    sheet.write_formula(row, column, formula, style, value)
                else:
                    sheet.write(row, column, value, style)
    return file.getvalue()


def xls(sheets, *, merges=(), hidden=()) -> bytes:
    """Like `xlsx`, in the format of Excel 97. A formula is stored as its result."""
    import xlwt

    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name, cell_overwrite_ok=True)
        sheet.visibility = int(name in hidden)
        for merge in merges:
            sheet.merge(*merge)
        for row, column, value, code, _ in _cells(rows):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code) if code else xlwt.Style.default_style)
    return _saved(book)


def epub(chapters, extra=None) -> bytes:
    """Each chapter is the HTML of a body. They are stored in reverse, so only the spine gives their order."""
    numbers = range(len(chapters))
    items = "".join(
        f'<item id="c{n}" href="text/part%20{n}.xhtml" media-type="application/xhtml+xml"/>' for n in numbers
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    page = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
            '<rootfiles><rootfile full-path="book/content.opf"/></rootfiles></container>',
            "book/content.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
            f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
            **{f"book/text/part {n}.xhtml": page.format(chapters[n]) for n in reversed(numbers)},
            **(extra or {}),
        }
    )


def compound(stream: str) -> bytes:
    """An Office 97 container with one stream of that name: `WordDocument` makes it pass for a .doc."""

    def entry(name):
        return f"{name}\0".encode("utf-16-le").ljust(64, b"\0") + (2 * len(name) + 2).to_bytes(2, "little")

    return xls({"Sheet": [["text"]]}).replace(entry("Workbook"), entry(stream))


def archive(members) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return file.getvalue()


def members(content: bytes) -> dict[str, bytes]:
    """The opposite of `archive`, for tests that alter a file."""
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def _cells(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            value, code, formula = (*(cell if isinstance(cell, tuple) else (cell,)), None, None)[:3]
            if value is not None:
                yield row, column, value, code or ("yyyy-mm-dd" if isinstance(value, date) else None), formula


def _fill(table, rows):
    for cells, row in zip(rows, table.rows, strict=True):
        for text, cell in zip(cells, row.cells, strict=True):
            cell.text = text


def _saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
