"""Workbooks of Excel 97 to 2003."""

import io
from collections.abc import Iterator

import xlrd  # type: ignore[import-untyped]

from citewell.sdk import Part, UnreadableDocument
from citewell_readers.number_formats import BUILT_IN, formatter
from citewell_readers.tables import Merge, sheet


def read(content: bytes) -> Iterator[Part]:
    try:
        book = xlrd.open_workbook(
            file_contents=content, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise UnreadableDocument("The workbook needs a password. Save a copy without one, and add that.") from None
        raise
    # Excel stores the currency formats, 5 to 8 and 41 to 44, with the author's own currency.
    codes = BUILT_IN | {
        key: each.format_str for key, each in book.format_map.items() if not 9 <= key <= 22 and each.format_str
    }
    formats = [formatter(codes.get(style.format_key, "General"), bool(book.datemode)) for style in book.xf_list]

    def shown(cell: xlrd.sheet.Cell) -> str:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return formats[int(cell.xf_index)](float(cell.value))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        return str(xlrd.error_text_from_code[cell.value] if cell.ctype == xlrd.XL_CELL_ERROR else cell.value).strip()

    for at, grid in enumerate(book):
        rows = ((number, [*map(shown, cells)]) for number, cells in enumerate(grid.get_rows(), 1))
        merges = [Merge(top + 1, left, bottom, right - 1) for top, bottom, left, right in grid.merged_cells]
        yield from sheet(grid.name, rows, merges)
        book.unload_sheet(at)
