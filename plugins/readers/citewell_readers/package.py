"""A ZIP of XML parts: the container of DOCX, PPTX, XLSX and EPUB."""

import io
import posixpath
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from citewell.sdk import Picture, UnreadableDocument

# Real documents expand 5 to 30 times.
MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 64 * 2**20
MAX_EXPANDED_BYTES = 2**30
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")


class Link(NamedTuple):
    kind: str
    part: str


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(content))
        self._members = {member.filename.lower(): member for member in self._zip.infolist()}
        # `zipfile` never gives more than a member's declared size, so the sum can be trusted.
        limit = min(max(len(content) * MAX_EXPANSION, ALWAYS_ALLOWED_BYTES), MAX_EXPANDED_BYTES)
        if sum(member.file_size for member in self._members.values()) > limit:
            raise UnreadableDocument(f"The file is too large: it expands to over {limit // 2**20:,} MB. Split it.")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._members

    def open(self, part: str) -> IO[bytes]:
        if part not in self:
            raise UnreadableDocument(f"The file is corrupt: its part {part[:100]} is missing.")
        return self._zip.open(self._members[part.lower()])

    def read(self, part: str) -> bytes:
        return self.open(part).read()

    def xml(self, part: str) -> Element:
        """Tags lose their namespaces, which differ between the editions of one format."""
        root = fromstring(self.read(part))
        for element in root.iter():
            element.tag = local(element.tag)
        return root

    def links(self, part: str) -> dict[str, Link]:
        """What an Office part refers to, by id. What is missing, or outside the file, is left out."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {
            each.get("Id", ""): Link(posixpath.basename(each.get("Type", "")), resolve(part, each.get("Target", "")))
            for each in (self.xml(listing) if listing in self else ())
        }
        return {key: link for key, link in links.items() if link.part in self}

    def linked(self, part: str, *kinds: str) -> list[str]:
        return [link.part for link in self.links(part).values() if link.kind in kinds]

    def main_part(self) -> str:
        if parts := self.linked("", "officeDocument"):
            return parts[0]
        raise UnreadableDocument("The file is corrupt: its main part is missing.")

    def pictures(self, parts: Iterable[str], page: int | None = None) -> Iterator[Picture]:
        return (Picture(partial(self.read, part), page) for part in parts if part.lower().endswith(PICTURES))


def resolve(part: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(part), unquote(target))).lstrip("/")


@cache
def local(name: str) -> str:
    return name.rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str:
    """An attribute that has a namespace, whichever that is."""
    items = element.items() if element is not None else ()
    return next((value for key, value in items if key.endswith("}" + name)), "")
