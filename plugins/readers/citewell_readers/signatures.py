"""Tells what a file really is, since people rename files and programs export web pages as `.xls`."""

import io
import re

from citewell.sdk import UnreadableDocument

IMAGE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|II\*\0|MM\0\*|RIFF....WEBP", re.DOTALL)
WEB_PAGE = re.compile(rb"<(?:!doctype html|html|table)\b", re.IGNORECASE)
FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx", "META-INF/container.xml": "epub"}


def real_format(content: bytes, claimed: str) -> str:
    """The module that reads it. A format that none reads is refused by its name."""
    if content.startswith(b"%PDF-"):
        return "pdf"
    if content.startswith(b"PK\3\4"):
        return _zipped(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return _compound(content)
    if IMAGE.match(content):
        return "image"
    if content.startswith(b"{\\rtf"):
        raise _refusal("Rich Text (.rtf)", ".docx")
    if claimed in ("docx", "xlsx", "xls"):
        if b"urn:schemas-microsoft-com:office:spreadsheet" in content[:1024]:
            raise _refusal("an Excel 2003 XML spreadsheet", ".xlsx")
        if content.startswith(b"MIME-Version:"):
            raise _refusal("a web archive (.mht)", f".{claimed}")
        if WEB_PAGE.search(content, 0, 1024):
            return "html"
    if claimed == "xls" and not content.startswith(b"\x09"):  # Excel 4 and older have no container.
        return "csv"
    return claimed


def _zipped(content: bytes) -> str:
    from zipfile import ZipFile

    names = ZipFile(io.BytesIO(content)).namelist()
    if "xl/workbook.bin" in names:
        raise _refusal("a binary Excel workbook (.xlsb)", ".xlsx")
    for folder, module in FOLDERS.items():
        if any(name.startswith(folder) for name in names):
            return module
    if "content.xml" in names:
        raise _refusal("an OpenDocument file", ".docx, .xlsx or .pptx")
    raise UnreadableDocument("The file is really a ZIP archive. Unpack it, and add the files in it.")


def _compound(content: bytes) -> str:
    from xlrd.compdoc import CompDoc  # type: ignore[import-untyped]

    try:
        entries = CompDoc(content, logfile=io.StringIO()).dirlist
        streams = {entries[child].name.lower() for child in entries[0].children}
    except Exception:
        streams = set()
    if "encryptedpackage" in streams:
        raise UnreadableDocument("The file needs a password. Save a copy without one, and add that.")
    if streams & {"workbook", "book"}:
        return "xls"
    if "worddocument" in streams:
        raise _refusal("an old Word document (.doc)", ".docx")
    if "powerpoint document" in streams:
        raise _refusal("an old PowerPoint presentation (.ppt)", ".pptx")
    raise _refusal("an Office 97–2003 file (.doc, .xls or .ppt), perhaps a damaged one", ".docx, .xlsx or .pptx")


def _refusal(real: str, remedy: str) -> UnreadableDocument:
    return UnreadableDocument(f"The file is really {real}. Open it and save it as {remedy}; renaming is not enough.")
