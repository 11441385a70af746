"""The file formats that Citewell reads out of the box."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module

from citewell.sdk import Part, Reader, hookimpl

# Name, module, suffixes.
FORMATS = [
    ("text", "text", ".txt .text .log .rst"),
    ("Markdown", "markdown", ".md .markdown .mdx"),
    ("PDF", "pdf", ".pdf"),
]


def read(module: str, content: bytes) -> Iterable[Part]:
    # Imported here, so that only the worker process pays for a format's library, and only on meeting the format.
    parts: Iterable[Part] = import_module(f"{__name__}.{module}").read(content)
    return parts


READERS = [Reader(name, tuple(suffixes.split()), partial(read, module)) for name, module, suffixes in FORMATS]


@hookimpl
def document_readers() -> list[Reader]:
    return READERS
