"""The file formats that Citewell reads out of the box."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module

from citewell.sdk import Part, Reader, hookimpl

# Name, module, suffixes.
FORMATS = [
    ("PDF", "pdf", ".pdf"),
    ("DOCX", "docx", ".docx .docm .dotx"),
    ("PPTX", "pptx", ".pptx .pptm .ppsx"),
    ("XLSX", "xlsx", ".xlsx .xlsm"),
    ("XLS", "xls", ".xls"),
    ("CSV", "csv", ".csv .tsv"),
    ("HTML", "html", ".html .htm .xhtml"),
    ("EPUB", "epub", ".epub"),
    ("Markdown", "markdown", ".md .markdown .mdx"),
    ("JSON", "json", ".json .jsonl .ndjson"),
    ("text", "text", ".txt .text .log .rst"),
    ("an image", "image", ".png .jpg .jpeg .webp .bmp .tif .tiff"),
]


def read(claimed: str, content: bytes) -> Iterable[Part]:
    # Imported here, so that only the worker process pays for a format's library, and only on meeting the format.
    from citewell_readers.signatures import real_format

    parts: Iterable[Part] = import_module(f"{__name__}.{real_format(content, claimed)}").read(content)
    return parts


READERS = [Reader(name, tuple(suffixes.split()), partial(read, module)) for name, module, suffixes in FORMATS]


@hookimpl
def document_readers() -> list[Reader]:
    return READERS
