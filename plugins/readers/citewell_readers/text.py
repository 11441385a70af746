"""Plain text, and the decoding that every textual format shares."""

import re
from collections.abc import Iterator

import chardet

from citewell.sdk import Part, Prose, UnreadableDocument

# What Chinese and English systems save. With fewer rivals, a file of a few characters is still told right.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5hkscs", "cp1252"]


def decode(content: bytes) -> str:
    encoding = chardet.detect(content, max_bytes=len(content), include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise UnreadableDocument("The file holds binary data, not text. If it is text, save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", content.decode(encoding, errors="replace"))


def read(content: bytes) -> Iterator[Part]:
    yield Prose(decode(content))
