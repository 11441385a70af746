"""Server-sent events, split as bytes: a text splitter would also break JSON at U+2028 and U+0085."""

from codecs import BOM_UTF8
from collections.abc import Callable

from citewell.sdk.errors import ModelError

MAX_EVENT_BYTES = 8 * 2**20


class EventSplitter:
    """Hands each event's data to `deliver`, however the bytes were cut."""

    def __init__(self, deliver: Callable[[bytes], None]) -> None:
        self._deliver = deliver
        self._line = bytearray()
        self._data = bytearray()
        self._after_cr = False

    def feed(self, chunk: bytes) -> None:
        if not (self._line or self._data) and chunk[-2:] == b"\n\n" and chunk[:7] == b"data: {":
            # Nearly every read is one whole event.
            data = chunk[6:-2]
            if 10 not in data and 13 not in data:
                self._after_cr = False
                return self._deliver(data)

        for line in chunk.splitlines(keepends=True):
            rest_of_crlf, self._after_cr = self._after_cr and line == b"\n", line.endswith(b"\r")
            if rest_of_crlf:
                continue
            self._line += line
            if len(self._line) + len(self._data) > MAX_EVENT_BYTES:
                raise ModelError("MALFORMED_RESPONSE", f"An event is longer than {MAX_EVENT_BYTES} bytes")
            if line.endswith((b"\n", b"\r")):
                self._end_line()
        return None

    def unfinished(self) -> bytes:
        """The data of an event that the body ended in."""
        if self._line:
            self._end_line()
        return bytes(self._data.strip())

    def _end_line(self) -> None:
        line, self._line = self._line.rstrip(b"\r\n").removeprefix(BOM_UTF8), bytearray()
        if line.startswith(b"data:"):
            self._data += line[5:] + b"\n"
        elif line.startswith(b"error:"):
            # Older llama.cpp has a field of its own for failures.
            self._data += b'{"error":%b}\n' % bytes(line[6:])
        elif not line:
            data, self._data = bytes(self._data.strip()), bytearray()
            if data:
                self._deliver(data)
