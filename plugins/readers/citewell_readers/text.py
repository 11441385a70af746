"""Plain text, and the decoding that every textual format shares."""

from collections.abc import Iterator
from math import inf

from charset_normalizer import CharsetMatch, from_bytes

from citewell.sdk import Part, Prose, UnreadableDocument

# What Chinese and English systems save. Where a short file fits several equally well, the earlier one wins.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "big5", "cp1252", "utf_16_le"]
MOST_NOISE = 0.5


def decode(content: bytes) -> str:
    def noise(match: CharsetMatch) -> float:
        """Neither a byte order mark nor valid UTF-8 is an accident, however many symbols follow."""
        return 0 if match.bom or (match.encoding == "utf_8" and b"\0" not in content) else match.chaos

    # Up to 4 MB is weighed, since small samples miss the few Chinese names in a long table of figures.
    matches = from_bytes(content, 4, 2**20, threshold=inf, cp_isolation=ENCODINGS, preemptive_behaviour=False)
    match = min(matches, key=lambda match: (noise(match), ENCODINGS.index(match.encoding)), default=None)
    if match is None or noise(match) > MOST_NOISE:
        raise UnreadableDocument("The file is not text in a known encoding. If it is text, save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read(content: bytes) -> Iterator[Part]:
    yield Prose(decode(content))
