"""Plain text, and the decoding that every textual format shares."""

from collections.abc import Iterator

from charset_normalizer import from_bytes

from citewell.sdk import Part, Prose, UnreadableDocument

# What Chinese and English systems save. With fewer rivals, a file of a few characters is still told right.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb18030", "big5", "cp1252"]


def decode(content: bytes) -> str:
    # Up to 4 MB is weighed, since small samples miss the few Chinese names in a long table of figures.
    match = from_bytes(
        content, steps=4, chunk_size=2**20, threshold=0.5, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UnreadableDocument("The file is not text in a known encoding. If it is text, save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read(content: bytes) -> Iterator[Part]:
    yield Prose(decode(content))
