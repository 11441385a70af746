"""File formats. Readers and recognizers run in a worker process, so their functions must be picklable."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct


class Prose(Struct, frozen=True):
    text: str
    page: int | None = None
    anchor: str | None = None
    headings: Sequence[str] = ()


class Picture(Struct, frozen=True):
    """A page that holds no readable text. `render` gives it as an image file, if there is OCR to read it."""

    render: Callable[[], bytes]
    page: int | None = None


Part = Prose | Picture


class Reader(Struct, frozen=True):
    name: str
    suffixes: Sequence[str]
    """In lower case, with the dot."""
    read: Callable[[bytes], Iterable[Part]]


class Recognizer(Struct, frozen=True):
    name: str
    recognize: Callable[[bytes], str]
