"""File formats. Readers and recognizers run in a worker process, so their functions must be picklable."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct


class Prose(Struct, frozen=True):
    """Running text, with blank lines between paragraphs. With neither page nor anchor, it is cited by its headings."""

    text: str
    page: int | None = None
    anchor: str | None = None
    headings: Sequence[str] = ()


class Row(Struct, frozen=True):
    cells: Sequence[str]
    number: int | None = None
    """As a spreadsheet program shows it. A citation adds it to the table's anchor."""


class Table(Struct, frozen=True):
    """Every chunk repeats the header; the first also shows the caption. `rows` is read once, so it may be lazy."""

    header: Sequence[str]
    rows: Iterable[Row]
    caption: str = ""
    page: int | None = None
    anchor: str | None = None
    headings: Sequence[str] = ()


class Picture(Struct, frozen=True):
    """A page that takes OCR to read. `render` gives it as an image file, and is called before the next part is read."""

    render: Callable[[], bytes]
    page: int | None = None
    text: str = ""
    """What little can be read without OCR, such as a stamp on a scan."""


Part = Prose | Table | Picture


class Reader(Struct, frozen=True):
    name: str
    suffixes: Sequence[str]
    """With the dot. They match in any letter case."""
    read: Callable[[bytes], Iterable[Part]]
    """Raises `UnreadableDocument` to name a cause. Yield as you go: a reader that stays silent is taken for hung."""


class Recognizer(Struct, frozen=True):
    name: str
    recognize: Callable[[bytes], str]
    """The text in an image file, in reading order, which `citewell.sdk.layout` can work out from its boxes."""
